"""Tells the terminal what became of a port's folder."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from pathlib import PurePath

from ms_port.transpiler.output import Kept, Outcome
from ms_port.transpiler.output.plan import NEEDS_MERGING
from ms_port.transpiler.output.support_files import package_of
from ms_port.transpiler.pipeline.conversion import Conversion
from ms_port.transpiler.report.terminal import MOST_NAMES, listed, located
from ms_port.transpiler.source.file_kinds import MANIFEST
from ms_port.transpiler.source.files import shown
from ms_port.transpiler.wording import count_of

_MOST_KEPT = 50  # for each reason


_WHY_KEPT = {
    Kept.SUPPORT_OUTDATED: "edited, but the port needs a newer one and may fail without it",
    Kept.SOURCE_CHANGED: "edited, and its source has changed too",
    Kept.PORT_CHANGED: "edited, and its source now converts differently",
    Kept.LIBRARY_CHANGED: "edited, and its library now converts differently; make the edit a patch",
    Kept.UNRECORDED: "differs, and there is no record that ms-port wrote it",
    Kept.OTHER_SOURCE: "converted from another source folder",
    Kept.LINK_IN_THE_WAY: "a link, so nothing was written through it",
    Kept.FOLDER_IN_THE_WAY: "a folder with files of its own; move it to get a link to the source's",
    Kept.SOURCE_GONE: "its source is gone, but it may hold edits; delete it if you do not need it",
    Kept.OWN_DATA: "the port's own data; delete it to get the source's",
    Kept.EDITED: "edited",
}


_NEVER_FORCED = {Kept.FOLDER_IN_THE_WAY, Kept.SOURCE_GONE, Kept.OWN_DATA}


def port_summary(outcome: Outcome, source: PurePath, port: PurePath) -> Iterator[str]:
    """What became of the port's folder."""
    if not outcome.is_new:
        counts = Counter(action for name, action in outcome.changes.items() if name != MANIFEST)
        done = ", ".join(
            f"{count_of(counts[action], 'file')} {action}" for action in sorted(counts)
        )
        yield f"In the port: {done or 'no file changed'}."
    if names := outcome.ignored_sources:
        yield f"Left out {count_of(len(names), 'Python file')} that git ignores:"
        yield from listed((str(source / name) for name in names), MOST_NAMES)
    if names := outcome.linked:
        yield "Linked, not copied, so writing there can change the original:"
        yield from listed((str(port / name) for name in names), MOST_NAMES)
    if not outcome.can_link:
        yield f"Links are not allowed in {port}, so everything was copied, however large."
    if names := outcome.lost_links:
        yield f"Left out {count_of(len(names), 'link')} that no copy can stand for:"
        yield from listed((str(source / name) for name in names), MOST_NAMES)
    if package := outcome.support_not_copied:
        yield f"{source / package} was not copied: {port / package} is written anew."
        yield "If you edited the first, make those edits in the second too."
    yield from _kept(outcome, port)
    yield from _merged(outcome, port)


def _merged(outcome: Outcome, port: PurePath) -> Iterator[str]:
    if outcome.saved:
        yield f"Merged {count_of(len(outcome.saved), 'file')}:"
    for name, copy in outcome.saved.items():
        yield f"  {port / name}: as it was before, it is in {shown(copy)}"
    places = [
        f"{port / name}:{line}" for name, lines in outcome.conflicts.items() for line in lines
    ]
    if places:
        yield f"{count_of(len(places), 'conflict')} to resolve, between <<<<<<< and >>>>>>>:"
        yield from listed(places, _MOST_KEPT)


def sync_summary(
    conversion: Conversion, source: PurePath, port: PurePath, outcome: Outcome
) -> Iterator[str]:
    yield from (f"saved {port / name} as {copy}" for name, copy in outcome.saved.items())
    yield from (f"{action} {port / name}" for name, action in outcome.changes.items())
    yield from _kept(outcome, port)
    yield from (located(finding, source) for finding in conversion.failures)
    if outcome.changes:
        yield f"The port has changed. Review it, run `git add {port}`, and commit again."
    else:
        yield f"The port in {port} is up to date."


def _kept(outcome: Outcome, port: PurePath) -> Iterator[str]:
    reasons = set(outcome.kept.values())
    if reasons:
        yield f"Kept {count_of(len(outcome.kept), 'file')}:"
    for reason, why in _WHY_KEPT.items():
        kept = (name for name, each in outcome.kept.items() if each is reason)
        yield from listed((f"{port / name}: {why}" for name in kept), _MOST_KEPT)
    if outcome.changes.get(MANIFEST) == "added" and Kept.UNRECORDED in reasons:
        yield "Earlier versions of ms-port kept no record, so these may be just out of date."
    unrecorded = (name for name, reason in outcome.kept.items() if reason is Kept.UNRECORDED)
    for package in sorted(set(filter(None, map(package_of, unrecorded)))):
        yield f"Newly converted files may fail until {port / package} is renewed."
        yield "If you did not edit that folder, delete it and convert again."
    outdated = {name for name, reason in outcome.kept.items() if reason in NEEDS_MERGING}
    if outdated.difference(outcome.without_base, outcome.conflicts):
        yield "To bring the changes into edited files, add --merge."
    if names := outcome.without_base:
        yield f"{count_of(len(names), 'file')} cannot be merged, for want of a stored base:"
        yield from listed((str(port / name) for name in names), _MOST_KEPT)
        yield "ms-port 0.1.0 stored none. To merge by hand, convert with another --out and compare."
    if reasons - _NEVER_FORCED:
        yield "To overwrite, add --force. To renew one file, delete it and convert again."

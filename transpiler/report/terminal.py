"""What the commands say in a terminal while they work and when they are done."""

from __future__ import annotations

import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath

from ms_port.transpiler.analysis.training.plan import TrainingPlan
from ms_port.transpiler.findings import SEVERITIES, Finding
from ms_port.transpiler.output import Kept, Outcome
from ms_port.transpiler.output.plan import NEEDS_MERGING
from ms_port.transpiler.output.support_files import package_of
from ms_port.transpiler.pipeline.conversion import Conversion
from ms_port.transpiler.pipeline.libraries import PortedLibrary
from ms_port.transpiler.source.file_kinds import MANIFEST
from ms_port.transpiler.source.files import shown
from ms_port.transpiler.wording import count_of

_MOST_FINDINGS = 20  # past this, they are counted by code
_MOST_UNCOMMENTED = 50
_MOST_KEPT = 50  # for each reason
_MOST_NAMES = 10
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


def summary(conversion: Conversion, source: PurePath, port: PurePath | None) -> Iterator[str]:
    """`source` is the input's root, as the user would spell it."""
    files, findings = conversion.files, conversion.findings
    uses = sum(sum(file.converted.values()) for file in files)
    changed = sum(file.changed for file in files)
    where = f", written to {port}{os.sep}" if port else ""
    among = f"{changed} of {count_of(len(files), 'file')}"
    yield f"Converted {count_of(uses, 'use')} of torch in {among}{where}."
    if packages := conversion.packages_needed:
        yield f"Besides MindSpore, the port needs: pip install {' '.join(packages)}"
    if findings:
        places = len({finding.path for finding in findings})
        verb = "needs" if len(findings) == 1 else "need"
        yield f"{count_of(len(findings), 'place')} in {count_of(places, 'file')} {verb} a person:"
        yield from _findings(conversion, source)
    else:
        yield f"Nothing{' in your code' * bool(conversion.libraries)} needs a person."
    yield from library_summary(conversion.libraries)
    plan = conversion.training
    yield from _gradient_style(plan, source)
    yield from filter(None, [conversion.book.caveat])
    if conversion.options.mode == "graph" and changed:
        yield "The port runs in PyNative mode. For GRAPH mode, start your program with:"
        yield "  import mindspore as ms; ms.set_context(mode=ms.GRAPH_MODE)"


def library_summary(libraries: Sequence[PortedLibrary]) -> Iterator[str]:
    """Few programs run much of a library, so its findings are only counted."""
    for library in libraries:
        counts = Counter(finding.explanation.severity for finding in library.findings)
        kinds = [
            f"{SEVERITIES[key].label.lower()}: {counts[key]:,}" for key in SEVERITIES if counts[key]
        ]
        found = f"{count_of(len(library.findings), 'finding')} ({', '.join(kinds)})"
        files = count_of(len(library.files), "file")
        yield f"With {library.label}: {files}, {found if kinds else 'no finding'}."
        yield from (f"  Warning: {warning}." for warning in library.warnings)
    if any(library.findings for library in libraries):
        yield "Those lines raise or warn if your program reaches them. --report lists them."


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
        yield from _listed((str(source / name) for name in names), _MOST_NAMES)
    if names := outcome.linked:
        yield "Linked, not copied, so writing there can change the original:"
        yield from _listed((str(port / name) for name in names), _MOST_NAMES)
    if not outcome.can_link:
        yield f"Links are not allowed in {port}, so everything was copied, however large."
    if names := outcome.lost_links:
        yield f"Left out {count_of(len(names), 'link')} that no copy can stand for:"
        yield from _listed((str(source / name) for name in names), _MOST_NAMES)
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
        yield from _listed(places, _MOST_KEPT)


def unreached_by_baseline(count: int) -> Iterator[str]:
    findings = count_of(count, "finding")
    yield f"Passed over {findings} that the ms-port which wrote the baseline did not look for."
    yield "Run with --update-baseline to record them; after that, new ones fail the check."


def check_summary(files: int, new: int, accepted: int) -> str:
    found = count_of(new, "new finding" if accepted else "finding") if new else "nothing to report"
    rest = f", and {accepted:,} in the baseline" if accepted else ""
    return f"Checked {count_of(files, 'file')}: {found}{rest}."


def sync_summary(
    conversion: Conversion, source: PurePath, port: PurePath, outcome: Outcome
) -> Iterator[str]:
    yield from (f"saved {port / name} as {copy}" for name, copy in outcome.saved.items())
    yield from (f"{action} {port / name}" for name, action in outcome.changes.items())
    yield from _kept(outcome, port)
    yield from (_located(finding, source) for finding in conversion.failures)
    if outcome.changes:
        yield f"The port has changed. Review it, run `git add {port}`, and commit again."
    else:
        yield f"The port in {port} is up to date."


def progress_line(done: int, total: int) -> None:
    text = f"Converting {done * 100 // total:3}%"
    sys.stderr.write(f"\r{text}" if done < total else f"\r{' ' * len(text)}\r")
    sys.stderr.flush()


def _findings(conversion: Conversion, source: PurePath) -> Iterator[str]:
    """Those that have no comment in the port come first, since a search would not find them."""
    marked = {file.path for file in conversion.files} - {each.path for each in conversion.failures}
    findings = conversion.findings
    uncommented = [finding for finding in findings if finding.path not in marked]
    commented = [finding for finding in findings if finding.path in marked]
    yield from _listed((_located(finding, source) for finding in uncommented), _MOST_UNCOMMENTED)
    if len(commented) <= _MOST_FINDINGS:
        yield from (f"  {_located(finding, source)}" for finding in commented)
        return
    for code, count in Counter(finding.code for finding in commented).most_common():
        first = next(finding for finding in commented if finding.code == code)
        yield f"  {_located(first, source)}"
        if count > 1:
            yield f"    and {count - 1:,} more of {code}: {first.explanation.title}"
    yield 'To see them all, search the port for "# ms-port:", or run `ms-port check`.'


def _located(finding: Finding, source: PurePath) -> str:
    return f"{source / finding.path}:{finding.line}:{finding.column}: {finding.text}"


def _kept(outcome: Outcome, port: PurePath) -> Iterator[str]:
    reasons = set(outcome.kept.values())
    if reasons:
        yield f"Kept {count_of(len(outcome.kept), 'file')}:"
    for reason, why in _WHY_KEPT.items():
        kept = (name for name, each in outcome.kept.items() if each is reason)
        yield from _listed((f"{port / name}: {why}" for name in kept), _MOST_KEPT)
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
        yield from _listed((str(port / name) for name in names), _MOST_KEPT)
        yield "ms-port 0.1.0 stored none. To merge by hand, convert with another --out and compare."
    if reasons - _NEVER_FORCED:
        yield "To overwrite, add --force. To renew one file, delete it and convert again."


def _listed(lines: Iterable[str], most: int) -> Iterator[str]:
    listed = [f"  {line}" for line in lines]
    yield from listed[:most]
    if len(listed) > most:
        yield f"  and {len(listed) - most:,} more"


def _gradient_style(plan: TrainingPlan, source: PurePath) -> Iterator[str]:
    if plan.steps:
        paths = sorted(str(source / steps[0].path) for steps in plan.steps.values())
        where = f" in {', '.join(paths)}" if plan.tapes else ""
        yield f"Gradients{where} use value_and_grad: each forward pass fits in one function."
    if plan.tapes:
        which = "Other gradients" if plan.steps else "Gradients"
        yield f"{which} use the tape, around models that GRAPH mode compiles, because:"
    reasons = dict.fromkeys(plan.tapes.values())
    yield from _listed((f"{source / r.path}:{r.line}: {r.text}" for r in reasons), _MOST_NAMES)

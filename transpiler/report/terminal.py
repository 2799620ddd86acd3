"""What the commands say in a terminal while they work and when they are done."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import PurePath

from ms_port.transpiler.analysis.training.plan import TrainingPlan
from ms_port.transpiler.conversion import Conversion
from ms_port.transpiler.output import Kept, Outcome
from ms_port.transpiler.project.file_kinds import MANIFEST

_MOST_FINDINGS = 50
_MOST_KEPT = 50  # for each reason
_MOST_DATA = 10
_WHY_KEPT = {
    Kept.SUPPORT_OUTDATED: "edited, but the port needs a newer one and may fail without it",
    Kept.SOURCE_CHANGED: "edited, and its source has changed too",
    Kept.PORT_CHANGED: "edited, and its source now converts differently",
    Kept.UNRECORDED: "differs, and there is no record that ms-port wrote it",
    Kept.OTHER_SOURCE: "converted from another source folder",
    Kept.LINK_IN_THE_WAY: "a link, so nothing was written through it",
    Kept.FOLDER_IN_THE_WAY: "a folder with files of its own; move it to get a link to the source's",
    Kept.SOURCE_GONE: "its source is gone, but it may hold edits; delete it if you do not need it",
    Kept.OWN_DATA: "the port's own data; delete it to get the source's",
    Kept.EDITED: "edited",
}
_NEVER_FORCED = {Kept.FOLDER_IN_THE_WAY, Kept.SOURCE_GONE, Kept.OWN_DATA}
_NEEDS_MERGING = {Kept.SUPPORT_OUTDATED, Kept.SOURCE_CHANGED, Kept.PORT_CHANGED}


def summary(conversion: Conversion, source: PurePath, destination: str | None) -> Iterator[str]:
    """`source` is the input's root, as the user would spell it."""
    files, findings = conversion.files, conversion.findings
    uses = sum(sum(file.converted.values()) for file in files)
    changed = sum(file.changed for file in files)
    where = f", written to {destination}" if destination else ""
    among = f"{changed} of {count_of(len(files), 'file')}"
    yield f"Converted {count_of(uses, 'use')} of torch in {among}{where}."
    if findings:
        places = len({finding.path for finding in findings})
        verb = "needs" if len(findings) == 1 else "need"
        yield f"{count_of(len(findings), 'place')} in {count_of(places, 'file')} {verb} a person:"
        # Those that have no comment in the port come first.
        commented = {file.path for file in files} - {each.path for each in conversion.failures}
        shown = sorted(findings, key=lambda finding: finding.path in commented)
        for finding in shown[:_MOST_FINDINGS]:
            yield f"  {source / finding.path}:{finding.line}:{finding.column}: {finding.text}"
        if len(findings) > _MOST_FINDINGS:
            yield f'  and {len(findings) - _MOST_FINDINGS} more: search the port for "# ms-port:"'
    else:
        yield "Nothing needs a person."
    plan = conversion.training
    yield from _gradient_style(plan, source)
    if conversion.options.mode == "graph" and changed and (plan.steps or not plan.tapes):
        yield "The port runs in PyNative mode. For GRAPH mode, start your program with:"
        yield "  import mindspore as ms; ms.set_context(mode=ms.GRAPH_MODE)"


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
        yield from _listed((str(source / name) for name in names), _MOST_DATA)
    if names := outcome.linked:
        yield "Linked, not copied, so writing there can change the original:"
        yield from _listed((str(port / name) for name in names), _MOST_DATA)
    if not outcome.can_link:
        yield f"Links are not allowed in {port}, so everything was copied, however large."
    if names := outcome.lost_links:
        yield f"Left out {count_of(len(names), 'link')} that no copy can stand for:"
        yield from _listed((str(source / name) for name in names), _MOST_DATA)
    yield from _kept(outcome, port)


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
    for finding in conversion.failures:
        yield f"{source / finding.path}:{finding.line}:{finding.column}: {finding.text}"
    if outcome.changes:
        yield f"The port has changed. Review it, run `git add {port}`, and commit again."
    else:
        yield f"The port in {port} is up to date."


def progress_line(done: int, total: int) -> None:
    text = f"Converting {done * 100 // total:3}%"
    sys.stderr.write(f"\r{text}" if done < total else f"\r{' ' * len(text)}\r")
    sys.stderr.flush()


def _kept(outcome: Outcome, port: PurePath) -> Iterator[str]:
    reasons = set(outcome.kept.values())
    if reasons:
        yield f"Kept {count_of(len(outcome.kept), 'file')}:"
    for reason, why in _WHY_KEPT.items():
        names = (name for name, each in outcome.kept.items() if each is reason)
        yield from _listed((f"{port / name}: {why}" for name in names), _MOST_KEPT)
    if outcome.changes.get(MANIFEST) == "added" and Kept.UNRECORDED in reasons:
        yield "Earlier versions of ms-port kept no record, so these may be just out of date."
    if reasons & _NEEDS_MERGING:
        yield "To merge by hand, convert with another --out and compare."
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
        yield f"Gradients{where} use ms.value_and_grad: each forward pass fits in one function."
    if plan.tapes:
        which = "Other gradients" if plan.steps else "Gradients"
        yield f"{which} use the tape, which works in PyNative mode only, because:"
    for reason in dict.fromkeys(plan.tapes.values()):
        yield f"  {source / reason.path}:{reason.line}: {reason.text}"


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"

"""What the commands say in a terminal while they work and when they are done."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from ms_port.transpiler.analysis.training.plan import TrainingPlan
from ms_port.transpiler.conversion import Conversion

_MOST_FINDINGS = 50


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
        shown = sorted(findings, key=lambda finding: finding not in conversion.failures)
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


def check_summary(files: int, new: int, accepted: int) -> str:
    found = count_of(new, "new finding" if accepted else "finding") if new else "nothing to report"
    rest = f", and {accepted:,} in the baseline" if accepted else ""
    return f"Checked {count_of(files, 'file')}: {found}{rest}."


def sync_summary(
    conversion: Conversion, source: PurePath, port: PurePath, changes: Sequence[tuple[str, str]]
) -> Iterator[str]:
    yield from (f"{action} {port / name}" for action, name in changes)
    for finding in conversion.failures:
        yield f"{source / finding.path}:{finding.line}:{finding.column}: {finding.text}"
    if changes:
        yield f"The port has changed. Review it, run `git add {port}`, and commit again."
    else:
        yield f"The port in {port} is up to date."


def progress_line(done: int, total: int) -> None:
    text = f"Converting {done * 100 // total:3}%"
    sys.stderr.write(f"\r{text}" if done < total else f"\r{' ' * len(text)}\r")
    sys.stderr.flush()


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

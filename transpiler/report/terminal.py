"""The closing summary of `ms-port convert`."""

from __future__ import annotations

from collections.abc import Iterator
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
    yield f"Converted {_count(uses, 'use')} of torch in {changed} of {_count(len(files), 'file')}{where}."
    if findings:
        places = len({finding.path for finding in findings})
        verb = "needs" if len(findings) == 1 else "need"
        yield f"{_count(len(findings), 'place')} in {_count(places, 'file')} {verb} a person:"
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


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"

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
    yield from _gradient_style(conversion.training, source)
    if conversion.options.mode == "graph" and changed and not conversion.training.tape:
        yield "The port runs in PyNative mode. For GRAPH mode, start your program with:"
        yield "  import mindspore as ms; ms.set_context(mode=ms.GRAPH_MODE)"


def _gradient_style(plan: TrainingPlan, source: PurePath) -> Iterator[str]:
    if plan.tape:
        yield "Gradients use the tape, which works in PyNative mode only, because at"
        yield f"  {source / plan.tape.path}:{plan.tape.line} {plan.tape.text}."
    elif plan.steps:
        yield "Gradients use ms.value_and_grad, because each forward pass fits in one function."


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"

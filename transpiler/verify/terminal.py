"""What `verify` says in a terminal."""

from __future__ import annotations

import re
import shutil
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePath

from ms_port.transpiler.verification import (
    MODE_NAMES,
    STAGE_NAMES,
    Check,
    Culprit,
    Failure,
    Location,
    Measure,
    ModelResult,
    ModeResult,
    Verification,
)
from ms_port.transpiler.wording import count_of

_VERDICTS = {
    "match": "matches",
    "partial": "matches in part",
    "differ": "DIFFERS",
    "crash": "CRASHES",
    "error": "could not be compared",
}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def show_progress(text: str) -> None:
    width = shutil.get_terminal_size().columns - 1
    sys.stderr.write(f"\r{_CONTROL.sub(' ', text)[:width]:{width}}\r")
    sys.stderr.flush()


def model_lines(model: ModelResult, source: str | None, port: str | None) -> Iterator[str]:
    """Names and lines come from recordings too, so they must not steer the terminal."""
    return (_CONTROL.sub(" ", line) for line in _model(model, source, port))


def _model(model: ModelResult, source: str | None, port: str | None) -> Iterator[str]:
    yield model.name
    if model.failure:
        yield from _indented(_failure(model.failure, source))
    shown: list[Culprit] = []
    for mode in model.modes:
        extent = f" ({count_of(len(mode.steps), model.unit)} compared)" if model.unit else ""
        yield f"  {MODE_NAMES[mode.mode]} mode {_VERDICTS[mode.status]}{extent}"
        yield from _indented(_indented(_mode(mode, source, port, shown, model.unit)))
    for note in dict.fromkeys((*model.notes, *(n for mode in model.modes for n in mode.notes))):
        yield f"  Note: {note}"


def _indented(lines: Iterator[str]) -> Iterator[str]:
    return (f"  {line}" for line in lines)


def _mode(
    mode: ModeResult, source: str | None, port: str | None, shown: list[Culprit], unit: str | None
) -> Iterator[str]:
    width = max((len(check.name) for check in mode.checks), default=0)
    for check in mode.checks:
        if check.differing or check.name not in ("weights", "initial values"):
            yield f"{check.name:{width}}  {_check(check)}"
    losses = [loss for step in mode.steps for loss in step.losses]
    if losses and not (mode.culprit or mode.failure):
        first, last = (
            f"{loss.port:.4g}" if loss.port is not None else "nan"
            for loss in (losses[0], losses[-1])
        )
        yield f"The first loss is {first}, and the last {last}."
    if mode.failure:
        yield from _failure(mode.failure, port)
    if mode.culprit in shown:
        yield "The cause is the same."
    elif mode.culprit:
        shown.append(mode.culprit)
        yield from _culprit(mode.culprit, source, port, unit)


def _check(check: Check) -> str:
    assert check.worst
    if check.differing:
        verb = "differs" if check.differing == 1 else "differ"
        return f"{check.differing} of {check.compared} {verb}: {_measure(check.worst)}"
    counted, worst = f"{count_of(check.compared, 'value'):12}", check.worst
    if not worst.error:
        return f"{counted} exact"
    return f"{counted} error {worst.error:.1e}, allowed {worst.threshold:.1e}"


def _measure(measure: Measure) -> str:
    if measure.error is None:
        return f"{measure.name} {measure.problem}"
    return f"{measure.name} has error {measure.error:.1e}, allowed {measure.threshold:.1e}"


def _culprit(
    culprit: Culprit, source: str | None, port: str | None, unit: str | None
) -> Iterator[str]:
    name = f"{culprit.path or 'The model itself'}{f' ({culprit.kind})' if culprit.kind else ''}"
    if culprit.stage:
        name = f"In {unit} {culprit.step} {STAGE_NAMES[culprit.stage]} is at fault: {name}"
    yield f"{name} {culprit.reason}{f' in {culprit.phase} mode' if culprit.phase else ''}."
    if measure := culprit.measure:
        own = (
            ""
            if measure.rounding is None
            else f"; PyTorch's own rounding is {measure.rounding:.1e}"
        )
        yield f"  {_measure(measure)}{own}"
    for label, folder, location in (
        ("source", source, culprit.source),
        ("port", port, culprit.port),
    ):
        if location:
            yield f"  {label:7} {_location(location, folder)}"
    for edit in culprit.edits:
        removal = "" if edit.location.text else "(removed)"
        yield f"  edited  {_location(edit.location, port)}{removal}"
        if edit.was:
            yield f"     was  {edit.was}"
    yield from (f"  warning {warning}" for warning in culprit.warnings)
    if culprit.hint:
        yield f"  {culprit.hint}"


def _failure(failure: Failure, folder: str | None) -> Iterator[str]:
    yield failure.cause
    if failure.location:
        yield f"  at {_location(failure.location, folder)}"
    if failure.advice:
        yield f"  {failure.advice}"


def _location(location: Location, folder: str | None) -> str:
    return f"{PurePath(folder or '', location.path)}:{location.line}: {location.text}"


def conclusion(verification: Verification) -> str:
    if all(model.status == "error" for model in verification.models):
        has_steps = any(mode.steps for model in verification.models for mode in model.modes)
        return "The comparison is incomplete." if has_steps else "Nothing was compared."
    where = f"The port in {verification.port}"
    if not verification.port:
        where = "No port was found on disk; --port names one.\nA temporary port"
    counts = Counter(model.status for model in verification.models)
    versions = {"torch": "PyTorch", "mindspore": "MindSpore"}
    used = [f"{versions[name]} {version}" for name, version in verification.versions.items()]
    setting = f"({', '.join([*used, verification.device])})"
    if len(verification.models) == 1:
        return f"{where} {_VERDICTS[verification.status].lower()} {setting}."
    noun = "check" if any(model.unit for model in verification.models) else "model"
    tally = "; ".join(f"{_VERDICTS[s].lower()} for {count_of(n, noun)}" for s, n in counts.items())
    return f"{where} {tally} {setting}."

"""Lays out a program's loss curves, and its errors by step and layer. Positions are percentages."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ms_port.transpiler.report.error_plot import Label
from ms_port.transpiler.verification import STEP_ROWS, Measure, ModeResult, StepResult

_MOST_COLUMNS, _MOST_ROWS = 40, 150
_MOST_TICKS, _MOST_NAMES = 5, 10
_MARGIN = 4.0


class LossPoint(NamedTuple):
    x: float
    y: float | None  # of the port's loss
    step: StepResult
    source: float | None
    port: float | None


@dataclass(frozen=True)
class Curve:
    trains: str
    points: list[LossPoint]
    source: str  # SVG paths
    port: str
    ticks: list[Label]
    names: list[Label]
    blame: Label | None


class Cell(NamedTuple):
    step: int
    measure: Measure
    shade: str  # "exact", "far", "near", "past", or "harmless" if the step matches all the same


@dataclass(frozen=True)
class Grid:
    columns: list[str]  # the first step of each, or nothing where that would crowd
    rows: dict[str, list[Cell | None]]
    steps_per_column: int
    left_out: int
    blamed: str | None  # the row that has the culprit's value


def curves(mode: ModeResult) -> list[Curve]:
    """One for each model that is trained."""
    steps = [step for step in mode.steps if step.losses]
    return [
        _curve(trains, [step for step in steps if step.trains == trains], mode)
        for trains in dict.fromkeys(step.trains for step in steps)
    ]


def _curve(trains: str, steps: list[StepResult], mode: ModeResult) -> Curve:
    source = [_mean(loss.source for loss in step.losses) for step in steps]
    port = [_mean(loss.port for loss in step.losses) for step in steps]
    levels = _levels([value for value in (*source, *port) if value is not None] or [0.0])

    def x(number: int) -> float:
        return round(100 * (number - 0.5) / mode.steps[-1].number, 3)

    def y(value: float) -> float:
        share = (value - levels[0]) / (levels[-1] - levels[0])
        return round(100 - _MARGIN - share * (100 - 2 * _MARGIN), 2)

    def path(values: list[float | None]) -> str:
        starts = [None, *values]
        return "".join(
            f"{'M' if before is None else 'L'}{x(step.number)} {y(value)}"
            for step, before, value in zip(steps, starts, values)
            if value is not None
        )

    blamed = mode.culprit.step if mode.culprit else None
    return Curve(
        trains,
        [
            LossPoint(x(step.number), None if got is None else y(got), step, want, got)
            for step, want, got in zip(steps, source, port)
        ],
        path(source),
        path(port),
        [Label(y(level), f"{level:.5g}") for level in levels],
        [Label(x(s.number), str(s.number)) for s in steps[:: math.ceil(len(steps) / _MOST_NAMES)]],
        Label(min(x(blamed), 100), f"step {blamed}") if blamed else None,
    )


def _mean(values: Iterable[float | None]) -> float | None:
    listed = list(values)
    return None if None in listed else statistics.fmean(x or 0 for x in listed)


def _levels(values: list[float]) -> list[float]:
    """Round numbers, from below the least to above the greatest."""
    low, high = min(values), max(values)
    rough = max(high - low, abs(high) * 1e-3, 1e-30 if high else 1) / (_MOST_TICKS - 1)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(size * power for size in (1, 2, 5, 10, 20) if size * power >= rough)
    first = math.floor(low / step)
    return [n * step for n in range(first, max(math.ceil(high / step), first + 1) + 1)]


def grid(mode: ModeResult) -> Grid:
    """A column that stands for several steps shows the worst."""
    width = math.ceil(len(mode.steps) / _MOST_COLUMNS)
    groups = [mode.steps[start : start + width] for start in range(0, len(mode.steps), width)]
    found = dict.fromkeys(name for step in mode.steps for name in step.layers)
    names = sorted(found, key=lambda name: STEP_ROWS.index(name) if name in STEP_ROWS else 9)
    rows = {name: [_cell(name, group) for group in groups] for name in names}

    def urgency(name: str) -> tuple[bool, float, float]:
        cells = [cell for cell in rows[name] if cell]
        first = min((cell.step for cell in cells if cell.shade == "past"), default=math.inf)
        return name not in STEP_ROWS, first, -max(cell.measure.excess for cell in cells)

    kept = set(sorted(names, key=urgency)[:_MOST_ROWS])
    stride = math.ceil(len(groups) / _MOST_NAMES)
    return Grid(
        ["" if n % stride else str(group[0].number) for n, group in enumerate(groups)],
        {name: cells for name, cells in rows.items() if name in kept},
        width,
        len(names) - len(kept),
        _blamed_row(mode),
    )


def _blamed_row(mode: ModeResult) -> str | None:
    culprit = mode.culprit
    if culprit is None:
        return None
    rows = next((step.layers for step in mode.steps if step.number == culprit.step), {})
    if culprit.path in rows:
        return culprit.path
    return next((name for name, measure in rows.items() if measure == culprit.measure), None)


def _cell(name: str, steps: Sequence[StepResult]) -> Cell | None:
    having = (step for step in steps if name in step.layers)
    step = max(having, key=lambda step: step.layers[name].excess, default=None)
    if step is None:
        return None
    measure = step.layers[name]
    if measure.differs:
        return Cell(step.number, measure, "past" if step.differs else "harmless")
    shade = "near" if measure.excess > 0.1 else "far" if measure.error else "exact"
    return Cell(step.number, measure, shade)

"""Lays out the plot of error by layer. Positions are percentages, from the left and the top."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ms_port.transpiler.verification import Culprit, Layer, ModeResult

# A log scale has no place for an exact match, nor for a wrong shape. Each gets a row of its own.
_ZERO_ROW, _PROBLEM_ROW = 96.0, 4.0
_LOWEST, _HIGHEST = 82.0, 16.0
_MOST_TICKS, _MOST_NAMES = 6, 7
_LONGEST_NAME = 18


class Label(NamedTuple):
    at: float
    text: str


class Point(NamedTuple):
    x: float
    y: float
    layer: Layer


@dataclass(frozen=True)
class Plot:
    phase: str
    points: list[Point]
    culprit: Point | None
    ticks: list[Label]
    names: list[Label]
    threshold: str  # SVG paths, with one step for each layer
    rounding: str

    @property
    def differing(self) -> list[Layer]:
        return [point.layer for point in self.points if point.layer.output.differs]

    @property
    def radius(self) -> float:
        return 4.5 if len(self.points) <= 40 else 3 if len(self.points) <= 150 else 2


def plots(mode: ModeResult) -> list[Plot]:
    """One for each phase, all on one scale."""
    scale = _Scale(mode.layers)
    return [
        _plot([layer for layer in mode.layers if layer.phase == phase], scale, mode.culprit)
        for phase in dict.fromkeys(layer.phase for layer in mode.layers)
    ]


def layer_name(layer: Layer | Culprit) -> str:
    repeat = f" (call {layer.call + 1})" if isinstance(layer, Layer) and layer.call else ""
    return (layer.path or "the model") + repeat


def _plot(layers: Sequence[Layer], scale: _Scale, culprit: Culprit | None) -> Plot:
    width = 100 / len(layers)
    points = [
        Point(round((number + 0.5) * width, 3), scale.y(layer.output.error), layer)
        for number, layer in enumerate(layers)
    ]
    blamed = [
        point
        for point in points
        if culprit and point.layer.path == culprit.path and point.layer.output.differs
    ]
    stride = math.ceil(len(points) / _MOST_NAMES)
    # A name is centred on its point, and needs half a stride of room on either side.
    named = points[stride // 2 : len(points) - (stride - 1) // 2 : stride]
    return Plot(
        layers[0].phase,
        points,
        max(blamed, key=lambda point: point.layer.inputs_match, default=None),
        scale.ticks(),
        [Label(point.x, _shortened(layer_name(point.layer))) for point in named],
        _steps((layer.output.threshold for layer in layers), scale, width),
        _steps((layer.output.rounding for layer in layers), scale, width),
    )


class _Scale:
    def __init__(self, layers: Sequence[Layer]) -> None:
        measures = [layer.output for layer in layers]
        values = (value for m in measures for value in (m.error, m.rounding, m.threshold))
        powers = [math.log10(value) for value in values if value] or [-6.0]
        self._low = math.floor(min(powers))
        span = max(math.ceil(max(powers)) - self._low, 1)
        self._step = math.ceil(span / _MOST_TICKS)
        self._span = math.ceil(span / self._step) * self._step
        self._has_problems = any(measure.error is None for measure in measures)

    def y(self, value: float | None) -> float:
        if value is None:
            return _PROBLEM_ROW
        return self._at_power(math.log10(value)) if value else _ZERO_ROW

    def ticks(self) -> list[Label]:
        powers = range(self._low, self._low + self._span + 1, self._step)
        ticks = [Label(self._at_power(power), f"1e{power}" if power else "1") for power in powers]
        problems = [Label(_PROBLEM_ROW, "problem")] if self._has_problems else []
        return [Label(_ZERO_ROW, "exact"), *ticks, *problems]

    def _at_power(self, power: float) -> float:
        return round(_LOWEST + (_HIGHEST - _LOWEST) * (power - self._low) / self._span, 2)


def _steps(values: Iterable[float | None], scale: _Scale, width: float) -> str:
    commands, is_joined = [], False
    for number, value in enumerate(values):
        if value is not None:
            start = "V" if is_joined else f"M{number * width:.3f} "
            commands.append(f"{start}{scale.y(value)}H{(number + 1) * width:.3f}")
        is_joined = value is not None
    return "".join(commands)


def _shortened(name: str) -> str:
    """The start of a name says where in the model it is."""
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"

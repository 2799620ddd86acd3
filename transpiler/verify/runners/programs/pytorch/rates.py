"""Notes the line that last set each learning rate. A group is a plain dict, so lines are traced."""

from __future__ import annotations

import sys
from types import FrameType
from typing import Any

from ...schema import Site
from ...tracing import Project


class RateWatch:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._optimizers: list[tuple[Any, Site | None]] = []  # each with the line that made it
        self._rates: dict[int, tuple[Any, Site | None]] = {}  # by the group's id
        self._last_line = "", 0

    @property
    def has_optimizers(self) -> bool:
        return bool(self._optimizers)

    def start(self) -> None:
        sys.settrace(self._on_call)

    def built(self, optimizer: Any) -> None:
        self._optimizers.append((optimizer, self.project.caller(sys._getframe(), optimizer)))

    def site(self, group: dict[str, Any], option: str) -> Site | None:
        self._look()
        holders = (site for x, site in self._optimizers if any(g is group for g in x.param_groups))
        return (option == "lr" and self._rates.get(id(group), (0, None))[1]) or next(holders, None)

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        code = frame.f_code
        if self.project.owns(code.co_filename):
            if "step" in code.co_names or "param_groups" in code.co_names:
                return self._on_line
        return None

    def _on_line(self, frame: FrameType, event: str, argument: Any) -> Any:
        self._look()
        self._last_line = frame.f_code.co_filename, frame.f_lineno
        return self._on_line

    def _look(self) -> None:
        for optimizer, _ in self._optimizers:
            for group in vars(optimizer).get("param_groups", ()):
                rate = group.get("lr")
                known = self._rates.setdefault(id(group), (rate, None))[0]
                if rate is not known:
                    self._rates[id(group)] = rate, self.project.site(*self._last_line)

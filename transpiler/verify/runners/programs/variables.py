"""The variables of the running program, which a port has under the same names."""

from __future__ import annotations

import collections
import itertools
import sys
from collections.abc import Iterator, Mapping
from types import FrameType
from typing import Any

from ..tracing import Project

_DEEPEST = 3
_MOST_ITEMS = 64  # of one container
_MOST_VALUES = 5000


class Variables:
    def __init__(self, project: Project, innermost_first: bool) -> None:
        """Of two with one name, the batch is the inner one, and the model the outer."""
        self.project = project
        frames: list[FrameType] = []
        frame: FrameType | None = sys._getframe()
        while frame:
            frames += [frame] if project.owns(frame.f_code.co_filename) else []
            frame = frame.f_back
        scopes = [frame.f_locals for frame in (frames if innermost_first else frames[::-1])]
        self.names: dict[str, Any] = {}
        for scope in (*scopes, *(frame.f_globals for frame in frames[:1])):
            self.names = {**self.names, **{n: scope[n] for n in list(scope) if n not in self.names}}

    def reachable(self) -> Iterator[tuple[str, Any]]:
        """Each value once, by its shortest path through containers and the project's objects."""
        waiting = collections.deque((n, x, 0) for n, x in self.names.items() if n[:2] != "__")
        seen: set[int] = set()
        while waiting and len(seen) < _MOST_VALUES:
            path, value, depth = waiting.popleft()
            if id(value) not in seen:
                seen.add(id(value))
                yield path, value
                if depth < _DEEPEST:
                    waiting += [(f"{path}.{n}", x, depth + 1) for n, x in self._parts(value)]

    def _parts(self, value: Any) -> list[tuple[Any, Any]]:
        module = sys.modules.get(type(value).__module__)
        is_own = self.project.owns(getattr(module, "__file__", None) or "")
        items = vars(value).items() if is_own and hasattr(value, "__dict__") else items_of(value)
        first = itertools.islice(items, _MOST_ITEMS)
        return [(n, x) for n, x in first if "." not in str(n) and not str(n).startswith("_")]


def items_of(value: Any) -> Any:
    # type(), since isinstance() would wake a lazy proxy.
    if issubclass(type(value), dict):
        plain: Mapping[Any, Any] = value
        return (item for item in plain.items() if type(item[0]) in (str, int))
    return enumerate(value) if type(value) in (list, tuple) else ()

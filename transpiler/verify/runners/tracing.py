"""Watches where submodules are made, and what each call of one gets and gives."""

from __future__ import annotations

import functools
import inspect
import linecache
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType
from typing import Any

from .importing import FOREIGN_FOLDERS
from .nested_values import Value, input_leaves, value_of, values_in
from .schema import Arguments, Place, Site

MOST_CALLS = 16  # of one submodule; a recurrent cell may be called thousands of times


@contextmanager
def patched(owner: Any, name: str, replacement: Any) -> Iterator[None]:
    was_own, original = name in vars(owner), getattr(owner, name)
    setattr(owner, name, replacement)
    try:
        yield
    finally:
        if was_own:
            setattr(owner, name, original)
        else:
            delattr(owner, name)


class Project:
    """The user's own code under one root, apart from the support package and libraries' files."""

    def __init__(self, root: str, libraries: Iterable[str] = ()) -> None:
        self.root, self.libraries = Path(root), frozenset(libraries)
        self._made: dict[int, Site | None] = {}
        self._relative = functools.cache(self._find_relative)
        self._body = functools.cache(self._find_body)

    def owns(self, file: str) -> bool:
        return self._relative(file) is not None

    def imported_files(self) -> list[str]:
        """All under the root, from there."""
        found = (getattr(x, "__dict__", {}).get("__file__") for x in list(sys.modules.values()))
        inside = f"{self.root}{os.sep}"
        near = (x for x in found if isinstance(x, str) and (x.startswith(inside) or ".." in x))
        return [x[len(inside) :] for x in map(os.path.normpath, near) if x.startswith(inside)]

    def site(self, file: str, line: int) -> Site | None:
        path = self._relative(file)
        if path is None:
            return None
        return {"path": path, "line": line, "text": linecache.getline(file, line).strip()}

    def caller(self, frame: FrameType | None, apart_from: Any = None) -> Site | None:
        """The innermost frame of the project that is not a method of `apart_from`."""
        while frame:
            site = self.site(frame.f_code.co_filename, frame.f_lineno)
            if site and (apart_from is None or frame.f_locals.get("self") is not apart_from):
                return site
            frame = frame.f_back
        return None

    @contextmanager
    def noting_origins(self, base: Any) -> Iterator[None]:
        original = base.__init__

        @functools.wraps(original)
        def initialise(module: Any, *args: Any, **kwargs: Any) -> None:
            self.note_origin(module)
            original(module, *args, **kwargs)

        self._made.clear()
        with patched(base, "__init__", initialise):
            yield

    def note_origin(self, module: Any) -> None:
        self._made[id(module)] = self.caller(sys._getframe(1), module)

    def place(self, module: Any, method: str) -> Place:
        body, last_line = self._body(getattr(type(module), method, None))
        made = self._made.get(id(module))
        return {"kind": type(module).__name__, "made": made, "body": body, "last_line": last_line}

    def _find_relative(self, file: str) -> str | None:
        path = Path(os.path.normpath(file))
        if self.root not in path.parents:
            return None
        relative = path.relative_to(self.root)
        is_foreign = FOREIGN_FOLDERS & set(relative.parts) or relative.as_posix() in self.libraries
        return None if is_foreign else relative.as_posix()

    def _find_body(self, function: Any) -> tuple[Site | None, int]:
        code = getattr(inspect.unwrap(function), "__code__", None)
        site = self.site(code.co_filename, code.co_firstlineno) if code else None
        if not (site and code):
            return None, 0
        body = inspect.getblock(linecache.getlines(code.co_filename)[site["line"] - 1 :])
        return site, site["line"] + len(body) - 1


@dataclass(eq=False)
class TracedCall:
    path: str
    number: int
    parent: TracedCall | None
    site: Site | None
    inputs: dict[str, Value]
    outputs: dict[str, Value] = field(default_factory=dict)
    inputs_after: dict[str, Value] = field(default_factory=dict)
    is_random: bool = False
    arguments: Arguments | None = None

    @property
    def key(self) -> tuple[str, int]:
        return self.path, self.number


class Tracer:
    """It wraps the base class's `__call__`, since hooks change how some layers run."""

    def __init__(self, base: Any, modules: Mapping[str, Any], project: Project) -> None:
        self.base, self.project = base, project
        self.paths = {id(module): path for path, module in reversed(list(modules.items()))}
        self.calls: list[TracedCall] = []
        self.unfinished: list[TracedCall] = []  # those that raised, innermost first
        self._open: list[TracedCall] = []
        self._counts: Counter[str] = Counter()

    @contextmanager
    def watching(self) -> Iterator[None]:
        original = self.base.__call__

        def call(module: Any, /, *args: Any, **kwargs: Any) -> Any:
            run = functools.partial(original, module, *args, **kwargs)
            path = self.paths.get(id(module))
            if path is None:
                return run()
            self._counts[path] += 1
            return (
                run() if self._counts[path] > MOST_CALLS else self._trace(path, run, args, kwargs)
            )

        with patched(self.base, "__call__", call):
            yield

    def around(self, call: TracedCall, run: Callable[[], Any], args: Any, kwargs: Any) -> Any:
        """Runs the call. Each side adds what else it needs to know of it."""
        return run()

    def _trace(self, path: str, run: Callable[[], Any], args: Any, kwargs: Any) -> Any:
        tensors = input_leaves(args, kwargs)
        call = TracedCall(
            path,
            self._counts[path] - 1,
            self._open[-1] if self._open else None,
            self.project.caller(sys._getframe()),
            {name: value_of(tensor, sampled=True) for name, tensor in tensors.items()},
        )
        self._open.append(call)
        try:
            output = self.around(call, run, args, kwargs)
        except BaseException:
            self.unfinished.append(call)
            raise
        finally:
            self._open.pop()
        call.outputs = values_in(output, "output", sampled=True)
        # A layer that works in place returns its input, and its port rightly returns a new tensor.
        call.inputs_after = {
            name: value_of(tensor, sampled=True)
            for name, tensor in tensors.items()
            if tensor is not output
        }
        self.calls.append(call)
        return output

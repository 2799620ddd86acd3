"""Ways to get between a program and a library, without a change to either's files."""

from __future__ import annotations

import functools
import importlib.util
import re
import sys
from collections.abc import Callable, Iterable
from importlib.machinery import ModuleSpec
from typing import Any


def wrapped(function: Callable[..., Any], wrapper: Callable[..., Any]) -> Any:
    """`wrapper` gets a function that makes the call, and then the call's arguments."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        return wrapper(lambda: function(*args, **kwargs), *args, **kwargs)

    call.wrapper = wrapper  # type: ignore[attr-defined]
    return call


def around(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    if getattr(getattr(owner, name), "wrapper", None) is not wrapper:
        setattr(owner, name, wrapped(getattr(owner, name), wrapper))


def after(owner: Any, name: str, follow: Callable[..., Any]) -> None:
    """`follow` gets the first argument."""

    def wrapper(run: Callable[[], Any], *args: Any, **kwargs: Any) -> Any:
        result = run()
        follow(*args[:1])
        return result

    around(owner, name, wrapper)


def around_steps(base: Any, wrapper: Callable[[Callable[[], Any], Any, bool], Any]) -> None:
    """For the class of each optimizer that is made. `wrapper` is told if there is a closure."""

    def step(run: Callable[[], Any], optimizer: Any, /, *args: Any, **kwargs: Any) -> Any:
        return wrapper(run, optimizer, any(map(callable, (*args, *kwargs.values()))))

    after(base, "__init__", lambda optimizer: around(type(optimizer), "step", step))


def rebind(modules: Iterable[Any], replacements: Iterable[tuple[Any, Any]]) -> None:
    """Replaces each function wherever these modules have it, under whatever name."""
    pairs = {id(old): (old, new) for old, new in replacements}
    for module in list(modules):
        names = getattr(module, "__dict__", {})
        for name in [name for name, value in list(names.items()) if id(value) in pairs]:
            names[name] = pairs[id(names[name])][1]


def after_import(pattern: str, follow: Callable[[Any], None]) -> None:
    """`follow` gets each module whose name matches, as soon as it has been imported."""
    finder = _Finder(re.compile(pattern), follow)
    for name in filter(finder.pattern.fullmatch, list(sys.modules)):
        follow(sys.modules[name])
    sys.meta_path.insert(0, finder)


class _Finder:
    def __init__(self, pattern: re.Pattern[str], follow: Callable[[Any], None]) -> None:
        self.pattern, self.follow, self.is_asking = pattern, follow, False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if self.is_asking or not self.pattern.fullmatch(name):
            return None
        self.is_asking = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.is_asking = False
        if spec and spec.origin:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_follow(module: Any) -> None:
                execute(module)
                self.follow(module)

            loader.exec_module = execute_and_follow
        return spec

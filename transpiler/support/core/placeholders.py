"""Stand-ins for what could not be converted, so that the rest of the file still imports."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

__all__ = ["deferred", "unsupported"]


class _Unsupported(type):
    """A class, so that it serves as a base, an annotation or a test in `isinstance`."""

    unported_name: str

    def __call__(cls, *args: Any, **kwargs: Any) -> NoReturn:
        cls.refuse()

    def __getattr__(cls, member: str) -> Any:
        if member.startswith("_"):
            raise AttributeError(member)
        return unsupported(f"{cls.unported_name}.{member}")

    def __getitem__(cls, _: Any) -> Any:
        return cls

    def __bool__(cls) -> NoReturn:
        cls.refuse()

    def refuse(cls) -> NoReturn:
        raise NotImplementedError(f"{cls.unported_name} has not been ported to MindSpore")

    def decorate(cls, _: Any) -> Callable[..., NoReturn]:
        return cls


def unsupported(name: str) -> Any:
    """Something that raises an error naming `name` when it is used, and not before."""
    return _Unsupported("Unsupported", (), {"unported_name": name})


def deferred(name: str) -> Callable[..., Any]:
    """For a call that runs at import: the error waits until its result is used."""
    return lambda *args, **kwargs: unsupported(name)

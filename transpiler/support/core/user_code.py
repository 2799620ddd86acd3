"""Warnings that name the line of the program, and not one of this package or of MindSpore."""

from __future__ import annotations

import sys
import warnings
from types import FrameType
from typing import Any, NamedTuple

from .package import is_support_module

_said: set[Any] = set()


class Place(NamedTuple):
    path: str
    line: int

    def warn(self, message: str) -> None:
        """Once for each line. Many programs ignore all warnings, which must not hide these."""
        if (self, message) not in _said:
            _said.add((self, message))
            with warnings.catch_warnings():
                warnings.filters = [
                    f for f in warnings.filters if f[:3] != ("ignore", None, Warning)
                ]
                warnings.warn_explicit(message, RuntimeWarning, self.path, self.line)


def user_place() -> Place:
    frame: FrameType = sys._getframe()
    while frame.f_back:
        module = frame.f_globals.get("__name__", "")
        if not (module.startswith(("mindspore.", "contextlib")) or is_support_module(module)):
            break
        frame = frame.f_back
    return Place(frame.f_code.co_filename, frame.f_lineno)

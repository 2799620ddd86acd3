"""Warnings that name the line of the program, and not one of this package or of MindSpore."""

from __future__ import annotations

import sys
import warnings
from types import FrameType
from typing import Any, NamedTuple

from .package import is_support_module


class Place(NamedTuple):
    path: str
    line: int
    module: dict[str, Any]

    def warn(self, message: str) -> None:
        """Python shows it once for each line."""
        seen = self.module.setdefault("__warningregistry__", {})
        warnings.warn_explicit(message, RuntimeWarning, self.path, self.line, registry=seen)


def user_place() -> Place:
    frame: FrameType = sys._getframe()
    while frame.f_back:
        module = frame.f_globals.get("__name__", "")
        if not (module.startswith(("mindspore.", "contextlib")) or is_support_module(module)):
            break
        frame = frame.f_back
    return Place(frame.f_code.co_filename, frame.f_lineno, frame.f_globals)

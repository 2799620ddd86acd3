"""Errors whose message is meant for the user."""

from __future__ import annotations


class PortError(Exception):
    """The conversion cannot run."""


class RuleError(PortError):
    """A rule file is invalid. The message names the file and the rule."""


class SourceError(PortError):
    """One file cannot be read as Python."""

    def __init__(self, cause: str, line: int = 1) -> None:
        super().__init__(cause)
        self.line = line


class LimitError(SourceError):
    """One file may be valid Python, but is too large or too deep."""

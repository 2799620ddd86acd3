"""Tells this package's own modules from others, wherever a port has put it."""

from __future__ import annotations

# `ms_support`, with the name of the user's package in front if it lies inside one
PACKAGE = __name__[: __name__.rindex("support.")] + "support"


def is_support_module(name: str) -> bool:
    return f"{name}.".startswith(f"{PACKAGE}.")

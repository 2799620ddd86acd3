"""Stands in for `compiled_models` in a port that was converted for PyNative mode alone."""

from __future__ import annotations


def compile_every_model() -> None:
    raise RuntimeError("this port runs in PyNative mode only; convert it again with --mode graph")

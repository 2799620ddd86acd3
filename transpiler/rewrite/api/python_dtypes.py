"""PyTorch takes Python's `int`, `float` and `bool` as dtypes, and MindSpore does not."""

from __future__ import annotations

import ast

from ms_port.transpiler.analysis.facts import Use
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rulebook.traits import Trait


def rewrite_python_dtypes(draft: Draft) -> None:
    for use in draft.facts.uses.values():
        for argument in _dtype_arguments(draft, use):
            name = argument.id if isinstance(argument, ast.Name) else ""
            if f"python_{name}" in draft.idiom and name not in draft.libraries.bindings:
                draft.edits.replace(argument, draft.idiom(f"python_{name}"))


def _dtype_arguments(draft: Draft, use: Use) -> list[ast.expr]:
    """An array's methods take these classes too, and arrays have no `to`."""
    if use.match is None or not (use.certain or use.has(Trait.MOVES)):
        return []
    names = draft.book.names.dtype_parameters
    return [value for name, value in use.match.bound.arguments.items() if name in names]

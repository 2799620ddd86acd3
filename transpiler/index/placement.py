"""Signs that a file uses the meta device or another default dtype."""

from __future__ import annotations

import ast
from collections.abc import Mapping

from ms_port.transpiler.rulebook.names import Names
from ms_port.transpiler.syntax import Function, dotted, literal


def is_meta_device(text: ast.Constant, parents: Mapping[ast.AST, ast.AST], names: Names) -> bool:
    """Records have such a key too, so the same statement must speak of a device."""
    if text.value != names.meta_device or isinstance(parents[text], ast.Subscript):
        return False
    around: ast.AST = text
    while not isinstance(above := parents[around], ast.stmt):
        around = above
    if not (isinstance(above, Function) or hasattr(above, "body")):
        around = above
    words = (getattr(n, key, None) for n in ast.walk(around) for key in ("id", "attr", "arg"))
    return any(word and names.device_words.search(word) for word in words)


def changes_placement(call: ast.Call, names: Names) -> bool:
    name = getattr(call.func, "attr", None) or getattr(call.func, "id", None)
    if name not in names.placing_calls:
        return False
    given = (dotted(call.args[0]) or str(literal(call.args[0]))) if call.args else ""
    return not names.usual_default.search(given)

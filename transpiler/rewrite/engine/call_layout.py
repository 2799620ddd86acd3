"""Gives a rewritten call the line breaks and comments of the call that it replaces."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable

from ms_port.transpiler.source.python_file import Source
from ms_port.transpiler.syntax import walk

_COMMENT = re.compile(r"[ \t]*#[^\r\n]*")
_BLANK_LINES = re.compile(r"(\r?\n)(?:[ \t]*\r?\n)+")


def borrow_layout(
    source: Source,
    old: ast.Call,
    new: ast.Call,
    function: str,
    arguments: list[str],
    text_between: Callable[[int, int], str],
) -> str:
    """The text of `new`, from that of its function and of each argument."""
    function = _with_chain_break(source, old, new, text_between) or function
    values = sorted([*old.args, *(keyword.value for keyword in old.keywords)], key=source.span)
    gaps = _gaps(source, old, values, text_between) if values and arguments else None
    if gaps is None:
        return f"{function}({', '.join(arguments)})"
    opening, *after = gaps
    closing = after.pop()
    is_exploded = "\n" in opening and all("\n" in gap for gap in after)
    spare = "," + _BLANK_LINES.sub(r"\1", _COMMENT.sub("", opening)) if is_exploded else ", "
    unused = dict(zip(values, after))
    pieces = [opening]
    new_values = [*new.args, *(keyword.value for keyword in new.keywords)]
    for position, (argument, value) in enumerate(zip(arguments, new_values), start=1):
        origin = next((node for node in walk(value) if node in unused), None)
        gap = spare if origin is None else unused.pop(origin)
        pieces += [argument, closing if position == len(new_values) else gap]
    return f"{function}({''.join(pieces)})"


def _with_chain_break(
    source: Source, old: ast.Call, new: ast.Call, text_between: Callable[[int, int], str]
) -> str | None:
    """In a chain of methods with one to a line, the renamed method stays on its line."""
    if not (isinstance(old.func, ast.Attribute) and isinstance(new.func, ast.Attribute)):
        return None
    if new.func.value is not old.func.value or old.func.end_lineno == old.func.value.end_lineno:
        return None
    start, end = source.span(old.func)
    return text_between(start, end - len(old.func.attr)) + new.func.attr


def _gaps(
    source: Source, old: ast.Call, values: list[ast.expr], text_between: Callable[[int, int], str]
) -> list[str] | None:
    """What stands before the first argument and after each; None if that is only commas."""
    edges = [source.span(old.func)[1], *(e for v in values for e in source.span(v))]
    edges.append(source.span(old)[1])
    gaps = [text_between(start, end) for start, end in zip(edges[::2], edges[1::2])]
    if not any("\n" in gap for gap in gaps):
        return None
    import libcst as cst  # slow to import, and many files have no such call

    try:
        # libcst forgets the kind of line end that it meets first, and writes it as LF.
        parsed = cst.parse_expression(f"(\n_{'_'.join(gaps)})")
    except cst.ParserSyntaxError:
        return None  # the function or a lone generator argument has brackets of its own
    if not (isinstance(parsed, cst.Call) and len(parsed.args) == len(values)):
        return None
    code = cst.Module(body=[]).code_for_node
    commas = [code(arg.comma) if isinstance(arg.comma, cst.Comma) else "" for arg in parsed.args]
    after = [comma + code(arg.whitespace_after_arg) for comma, arg in zip(commas, parsed.args)]
    return [code(parsed.whitespace_before_args), *after]


def realign(source: Source, old: ast.Call, text: str) -> str:
    """Keep continuation lines under the first argument when the name before it changes length."""
    arguments: list[ast.expr | ast.keyword] = [*old.args, *old.keywords]
    first = min(arguments, key=source.span, default=None)
    if (
        first is None
        or first.lineno != old.lineno
        or "(" not in text
        or "'''" in text
        or '"""' in text
    ):
        return text
    old_width = source.span(first)[0] - source.span(old)[0]
    if source.segment(old).index("(") + 1 != old_width:
        return text
    column = source.span(first)[0] - source.line_starts[old.lineno - 1]
    shift = text.index("(") + 1 - old_width
    return re.sub(rf"(?<=\n) {{{column}}}", " " * (column + shift), text) if shift else text

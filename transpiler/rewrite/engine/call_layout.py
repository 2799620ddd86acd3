"""Gives a rewritten call the line breaks and comments of the call that it replaces."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable

import libcst as cst

from ms_port.transpiler.rewrite.engine.printer import Verbatim, code
from ms_port.transpiler.source.python_file import Source
from ms_port.transpiler.syntax import walk

_COMMENT = re.compile(r"[ \t]*#[^\r\n]*")
_BLANK_LINES = re.compile(r"(\r?\n)(?:[ \t]*\r?\n)+")


def borrow_layout(
    source: Source,
    old: ast.Call,
    new: ast.Call,
    built: cst.Call,
    text_between: Callable[[int, int], str],
) -> cst.Call:
    """`built` is `new` on one line."""
    built = _keep_chain_break(source, old, new, built, text_between)
    values = sorted([*old.args, *(keyword.value for keyword in old.keywords)], key=source.span)
    skeleton = _skeleton(source, old, values, text_between) if values and built.args else None
    if skeleton is None:
        return built
    opening = code(skeleton.whitespace_before_args)
    after = [_separator(arg) for arg in skeleton.args]
    closing = after.pop()
    is_exploded = "\n" in opening and all("\n" in gap for gap in after)
    spare = "," + _BLANK_LINES.sub(r"\1", _COMMENT.sub("", opening)) if is_exploded else ", "
    unused = dict(zip(values, after))
    pieces = [opening]
    new_values = [*new.args, *(keyword.value for keyword in new.keywords)]
    for position, (arg, value) in enumerate(zip(built.args, new_values), start=1):
        origin = next((node for node in walk(value) if node in unused), None)
        gap = spare if origin is None else unused.pop(origin)
        pieces += [code(arg), closing if position == len(new_values) else gap]
    return built.with_changes(args=[cst.Arg(Verbatim("".join(pieces)))])


def _keep_chain_break(
    source: Source,
    old: ast.Call,
    new: ast.Call,
    built: cst.Call,
    text_between: Callable[[int, int], str],
) -> cst.Call:
    """In a chain of methods with one to a line, the renamed method stays on its line."""
    if not (isinstance(old.func, ast.Attribute) and isinstance(new.func, ast.Attribute)):
        return built
    if new.func.value is not old.func.value or old.func.end_lineno == old.func.value.end_lineno:
        return built
    start, end = source.span(old.func)
    receiver = text_between(start, end - len(old.func.attr))
    return built.with_changes(func=Verbatim(receiver + new.func.attr))


def _skeleton(
    source: Source, old: ast.Call, values: list[ast.expr], text_between: Callable[[int, int], str]
) -> cst.Call | None:
    """The call with `_` for each argument; None if nothing but commas lies between them."""
    edges = [source.span(old.func)[1], *(e for v in values for e in source.span(v))]
    edges.append(source.span(old)[1])
    gaps = [text_between(start, end) for start, end in zip(edges[::2], edges[1::2])]
    if not any("\n" in gap for gap in gaps):
        return None
    try:
        # libcst forgets the kind of line end that it meets first, and `code` writes it as LF.
        parsed = cst.parse_expression(f"(\n_{'_'.join(gaps)})")
    except cst.ParserSyntaxError:
        return None  # the function or a lone generator argument has brackets of its own
    return parsed if isinstance(parsed, cst.Call) and len(parsed.args) == len(values) else None


def _separator(arg: cst.Arg) -> str:
    comma = code(arg.comma) if isinstance(arg.comma, cst.Comma) else ""
    return comma + code(arg.whitespace_after_arg)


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

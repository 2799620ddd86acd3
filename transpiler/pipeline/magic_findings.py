"""Warns of the torch code and the torch packages that a notebook's magics name."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.findings import Finding
from ms_port.transpiler.flow.scopes import bound_name
from ms_port.transpiler.source.magics import PLACEHOLDER, Magic, MaskedCell
from ms_port.transpiler.source.python_file import parse
from ms_port.transpiler.source.requirements import installed_by, requirement_finding
from ms_port.transpiler.syntax import walk

_PROSE = re.compile(r"%%(?:markdown|html|HTML|latex|svg|SVG|javascript|js)\b")
_TAKES_PYTHON = re.compile(r"%%?(?:time|timeit|prun|[lm]prun|memit|debug|pinfo|pdef)\b|.*\?")
TORCH_IN_MAGIC = "MP606"


def magic_findings(
    path: str, masked: MaskedCell, port: str, facts: Facts
) -> Iterator[tuple[Magic, Finding]]:
    """With lines and columns of the cell."""
    aliases = [binding for binding in facts.torch_bindings if isinstance(binding, ast.alias)]
    bound = {*map(bound_name, aliases)} - {"*"}
    known = facts.context.book.names
    names = "|".join(sorted({*known.assumed_imports, *bound}))
    roots = "|".join(map(re.escape, sorted(known.roots)))
    torch_code = rf"\b(?:import|from) +(?:{roots})\b|(?<![\w./-])(?:{roots})\.\w+[.(]"
    for number, magic in enumerate(masked.magics):
        if _PROSE.match(magic.text):
            continue
        is_python = _TAKES_PYTHON.match(magic.text)
        use = rf"(?<![\w.])(?:{names})(?:\.\w|\(|\?|$)" if is_python else rf"[{{$](?:{names})\."
        has_warned = False
        for offset, text in enumerate(magic.text.split("\n")):
            line, column = magic.line + offset, 1 + (0 if offset else magic.column)
            for package in installed_by(text):
                at = column + package.start("name")
                yield magic, requirement_finding(path, line, at, package["name"])
            if not has_warned and re.search(f"{torch_code}|{use}", text):
                has_warned = True
                message = "this magic holds torch code, which is not converted"
                remedy = "move it to plain lines of a cell, or port it by hand"
                yield magic, Finding(path, line, column, TORCH_IN_MAGIC, message, remedy)
        if _loses_a_change(magic, number, masked, port):
            message = "a change in place is now an assignment, which timeit keeps to itself"
            remedy = "time a function that makes the change"
            column = magic.column + 1
            yield magic, Finding(path, magic.line, column, TORCH_IN_MAGIC, message, remedy)


def _loses_a_change(magic: Magic, number: int, masked: MaskedCell, port: str) -> bool:
    """Whether the port assigns, under timeit, to a name that the source only read."""
    original = masked.python or ""
    if not re.match(r"%%?timeit\b", magic.text) or masked.error or port == original:
        return False
    before, after = (_run_by(magic, number, code) for code in (original, port))
    only_read = _names(before, ast.Load) - _names(before, ast.Store)
    return bool(_names(after, ast.Store) & only_read)


def _run_by(magic: Magic, number: int, code: str) -> str:
    if not magic.is_in_body:
        return code
    found = next(m for m in PLACEHOLDER.finditer(code) if int(m[1]) == number)
    return code[found.end() :].partition("\n")[0]


def _names(code: str, context: type[ast.expr_context]) -> set[str]:
    nodes = walk(parse(code))
    return {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, context)}

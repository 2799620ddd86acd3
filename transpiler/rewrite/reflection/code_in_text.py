"""Converts the code that is written out in the text given to `exec` or `eval`."""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping

from ms_port.transpiler.analysis.types.inference import analyse
from ms_port.transpiler.errors import SourceError
from ms_port.transpiler.rewrite.api.calls import rewrite_calls
from ms_port.transpiler.rewrite.api.references import rewrite_values
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rewrite.engine.edits import Place, Position
from ms_port.transpiler.rewrite.engine.printer import Text
from ms_port.transpiler.rewrite.engine.rendering import Renderer
from ms_port.transpiler.rewrite.mutation.changes import rewrite_mutations
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.source.python_file import Source
from ms_port.transpiler.syntax import names_in

_HOLE = re.compile(r"_ms_port_hole_(\d+)_")
_PLANNED_PER_PROJECT = (Trait.DIFFERENTIATES, Trait.SEEDS, Trait.OPTIMIZES, Trait.SPARSE)

_Part = str | ast.FormattedValue


def convert_code(draft: Draft, text: ast.expr, aliases: Mapping[str, str]) -> bool:
    """Whether all of it was understood. A field may only end a name, as in `f"self.bias_{i}"`."""
    parts = _parts(text)
    if parts is None:
        return False
    code = "".join(p if isinstance(p, str) else f"_ms_port_hole_{i}_" for i, p in enumerate(parts))
    if any(not re.search(r"\w$", code[: hole.start()]) for hole in _HOLE.finditer(code)):
        return False
    ported = _ported(draft, code, aliases)
    if ported is not None and ported != code:
        draft.edits.replace(text, _as_text(ported, parts))
    return ported is not None


def _parts(text: ast.expr) -> list[_Part] | None:
    if isinstance(text, ast.Constant):
        return [text.value] if isinstance(text.value, str) else None
    if isinstance(text, ast.FormattedValue):
        return [text] if isinstance(text.value, ast.Name) and not text.format_spec else None
    if isinstance(text, ast.BinOp) and isinstance(text.op, ast.Add):
        pieces = [_parts(text.left), _parts(text.right)]
    elif isinstance(text, ast.JoinedStr):
        pieces = [_parts(value) for value in text.values]
    else:
        return None
    return None if None in pieces else [part for piece in pieces for part in piece or ()]


def _ported(draft: Draft, code: str, aliases: Mapping[str, str]) -> str | None:
    imports = "".join(f"import {name} as {alias}\n" for alias, name in aliases.items())
    try:
        source = Source((imports + code).encode())
    except SourceError:
        return None
    body = source.tree.body[len(aliases) :]
    stars = draft.project.summaries[draft.facts.module].stars
    has_open_name = any(_HOLE.search(name) for line in body for name in names_in(line))
    if len(body) != 1 or (has_open_name and any(map(draft.book.covers, stars))):
        return None
    inner = Draft(facts := analyse(draft.facts.context, source, draft.facts.module))
    if any(use.has(trait) for use in facts.uses.values() for trait in _PLANNED_PER_PROJECT):
        return None
    inner.renderer = Renderer(facts, inner.edits, draft.libraries.spell)
    for run in (rewrite_calls, rewrite_values, rewrite_mutations):
        run(inner)
    if inner.findings:
        return None
    _, ported = inner.renderer.render(Position(len(imports), Place.IMPORTS))
    is_same_sort = [type(line) for line in ast.parse(ported).body] == [type(body[0])]
    if not is_same_sort:
        return None
    draft.renderer.support_used |= inner.renderer.support_used
    draft.converted += inner.converted
    return ported


def _as_text(code: str, parts: list[_Part]) -> ast.expr:
    pieces = _HOLE.split(code)
    if len(pieces) == 1:
        return ast.Constant(code)
    values: list[ast.expr] = []
    for position, piece in enumerate(pieces):
        field = parts[int(piece)] if position % 2 else None
        values.append(field if isinstance(field, ast.FormattedValue) else ast.Constant(piece))
    return Text(ast.unparse(ast.JoinedStr(values)))

"""Under `--random pytorch`, tells the port what only the source shows of memory layouts."""

from __future__ import annotations

import ast

from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rulebook.model import FORMAT_ARGUMENT


def rewrite_layouts(draft: Draft) -> None:
    if draft.options.random != "pytorch":
        return
    for node, use in draft.facts.uses.items():
        given = [k.value for k in getattr(node, "keywords", ()) if k.arg == FORMAT_ARGUMENT]
        if given and use.match and not use.is_in_place and use.match.returns != "bool":
            holes = {"value": draft.edits.current(node), "format": given[0]}
            draft.edits.replace(node, draft.idiom("in_format", **holes))
        if use.member in draft.book.names.reordering_members and draft.facts.is_compiled(node):
            if not isinstance(getattr(draft.facts.parents[node], "op", None), ast.MatMult):
                draft.bundle("for_transposed_matrices")

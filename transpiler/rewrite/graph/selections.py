"""Flags a weight that a graph applies to a selection, which may turn out empty.

PyNative's tape can be led past an empty tensor. A graph's backward pass cannot, and its CPU kernels
leave a sum over no rows unwritten.
"""

from __future__ import annotations

import ast

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.index.signs import looks_like_mask
from ms_port.transpiler.kinds import Kind
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.syntax import walk


def warn_of_weights_on_selections(draft: Draft) -> None:
    facts = draft.facts
    devices = draft.book.names.empty_sums_unwritten_on
    if devices.isdisjoint(draft.options.devices) or not facts.compiled_functions:
        return
    for node in facts.all(ast.Call, ast.BinOp):
        assert isinstance(node, ast.Call | ast.BinOp)
        operands = node.args if isinstance(node, ast.Call) else [node.left, node.right]
        if _applies_weight(draft, node, operands) and facts.is_compiled(node):
            if any(_is_selection(facts, o) for o in operands) and not facts.no_grad_around(node):
                draft.warn(
                    node,
                    "MP203",
                    "on CPU, a graph gives this weight a wrong gradient if nothing is selected",
                    "apply the weight first and select afterwards, or train in PyNative mode",
                )


def _applies_weight(draft: Draft, node: ast.Call | ast.BinOp, operands: list[ast.expr]) -> bool:
    facts = draft.facts
    layer = facts.type_of(node.func) if isinstance(node, ast.Call) else kinds.UNKNOWN
    if layer.kind is Kind.MODULE:
        book = draft.book
        return layer.cls not in book.rules or bool(book.names.weighted_layers.search(layer.cls))
    is_operation = isinstance(node, ast.BinOp) or node in facts.uses
    return is_operation and any(facts.type_of(operand).state for operand in operands)


def _is_selection(facts: Facts, value: ast.expr) -> bool:
    """By a mask or by its nonzero places, so that only a run can tell its length."""
    if kinds.may_be(facts.type_of(value), "masked"):
        return True
    names, origins = facts.context.book.names, facts.hazards.origins
    indices = [made.slice for made in origins(value) if isinstance(made, ast.Subscript)]
    return any(
        looks_like_mask(index, names)
        or any(
            getattr(part, "attr", "") in names.selecting_calls
            for made in origins(index)
            for part in walk(made)
        )
        for index in indices
    )

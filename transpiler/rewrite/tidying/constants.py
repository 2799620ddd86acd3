"""Folds the conditions that a rule made constant, as in `if not torch.jit.is_scripting():`.

The user's own constants stay: an `if False:` is there on purpose.
"""

from __future__ import annotations

import ast

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.evaluation_order import has_effects
from ms_port.transpiler.kinds import Kind
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rewrite.tidying.branches import settle_branches
from ms_port.transpiler.rulebook.templates import expression
from ms_port.transpiler.syntax import is_original

_FLAGS = kinds.UNDECIDED | {Kind.BOOL, Kind.OBJECT}


def fold_constants(draft: Draft) -> None:
    facts = draft.facts
    pending = [node for node in draft.edits.replaced if _truth(draft, node) is not None]
    around = {above for node in pending for above in facts.ancestors(node)}
    outcomes: dict[ast.If, bool] = {}
    # Parts come after their whole in `parents`, so this folds from the inside out.
    for node in reversed([node for node in facts.parents if node in around] if around else []):
        if draft.edits.is_replaced(node):
            continue
        if isinstance(node, ast.BoolOp):
            _fold_operands(draft, node)
        elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            if (truth := _truth(draft, node.operand)) is not None:
                draft.edits.replace(node, ast.Constant(not truth))
        elif isinstance(node, ast.IfExp | ast.If | ast.Assert):
            truth = _truth(draft, node.test)
            if truth is not None and isinstance(node, ast.If):
                outcomes[node] = truth
            elif truth is not None and isinstance(node, ast.IfExp):
                draft.edits.replace(node, node.body if truth else node.orelse)
                draft.dead.append(draft.source.span(node.orelse if truth else node.body))
            elif truth and isinstance(node, ast.Assert):
                draft.edits.replace_statement(node, [])
    settle_branches(draft, outcomes)


def _truth(draft: Draft, node: ast.expr) -> bool | None:
    left = draft.edits.what_is_left(node)
    value = left.value if isinstance(left, ast.Constant) and not is_original(left) else None
    return value if isinstance(value, bool) else None


def _fold_operands(draft: Draft, node: ast.BoolOp) -> None:
    facts, decisive = draft.facts, isinstance(node.op, ast.Or)
    truths = [_truth(draft, value) for value in node.values]
    if set(truths) == {None}:
        return
    stop = truths.index(decisive) if decisive in truths else len(truths)
    kept = [value for value, truth in zip(node.values[:stop], truths) if truth is None]
    draft.dead += map(draft.source.span, node.values[stop + 1 :])
    # `a and b` is one of its operands, which matters unless only its truth is used.
    is_truth = _is_test(draft, node) or all(facts.type_of(v).kind is Kind.BOOL for v in kept)
    is_flag = not decisive and all(facts.type_of(v).kind in _FLAGS for v in kept)
    if stop < len(truths):
        if (is_truth or is_flag) and not any(has_effects(facts, value) for value in kept):
            draft.dead += map(draft.source.span, kept)
            kept = []
        kept.append(ast.Constant(decisive))
    elif not kept or (truths[-1] is not None and not (is_truth or is_flag)):
        kept.append(ast.Constant(not decisive))
    elif truths[-1] is not None and not is_truth:
        kept[-1] = expression("bool(flag)", flag=kept[-1])
    draft.edits.replace(node, ast.BoolOp(node.op, kept) if kept[1:] else kept[0])


def _is_test(draft: Draft, node: ast.expr) -> bool:
    above = draft.facts.parents[node]
    if isinstance(above, ast.BoolOp):
        return _is_test(draft, above)
    if isinstance(above, ast.UnaryOp):
        return isinstance(above.op, ast.Not)
    return getattr(above, "test", None) is node or node in getattr(above, "ifs", ())

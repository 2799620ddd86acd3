"""Sends an operator to the support package where MindSpore's own may give another result."""

from __future__ import annotations

import ast

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.index.signs import NUMPY_INDICES, looks_like_mask
from ms_port.transpiler.kinds import Kind, Sort
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rewrite.engine.edits import assignment


def rewrite_inexact_operators(draft: Draft) -> None:
    """All but the binary ones, which ask for `operation` themselves."""
    facts = draft.facts
    for unary in facts.all(ast.UnaryOp):
        if isinstance(unary.op, ast.Invert) and _may_invert_integers(facts, unary):
            draft.edits.replace(unary, draft.idiom("exact_Invert", a=unary.operand))
    for test in facts.all(ast.Compare):
        idiom, right = f"exact_{type(test.ops[0]).__name__}", test.comparators[0]
        if len(test.ops) > 1 or idiom not in draft.idiom:
            continue
        if _narrows_a_float(facts, test.left, right) or _may_meet_numpy(facts, test):
            draft.edits.replace(test, draft.idiom(idiom, a=test.left, b=right))
    for update in facts.all(ast.AugAssign):
        # The mutation pass replaces this again, unless no other name sees the change.
        target = update.target
        if isinstance(target, ast.Name) and facts.type_of(target).kind is Kind.TENSOR:
            if differs(facts, update.op, target, update.value):
                value = operation(draft, update, target, update.value)
                draft.edits.replace_statement(update, [assignment(value, target)])
        elif isinstance(target, ast.Name) and isinstance(update.op, ast.LShift | ast.RShift):
            if differs(facts, update.op, target, update.value):
                value = draft.idiom(
                    f"in_place_{type(update.op).__name__}", x=target, y=update.value
                )
                draft.edits.replace_statement(update, [assignment(value, target)])


def operation(
    draft: Draft, node: ast.BinOp | ast.AugAssign, left: ast.expr, right: ast.expr
) -> ast.expr:
    """The node's operator, on what stands for its operands."""
    operands = (node.left, node.right) if isinstance(node, ast.BinOp) else (node.target, node.value)
    if differs(draft.facts, node.op, *operands):
        return draft.idiom(f"exact_{type(node.op).__name__}", a=left, b=right)
    return ast.BinOp(left, node.op, right)


def differs(facts: Facts, op: ast.operator, left: ast.expr, right: ast.expr) -> bool:
    hazards, types = facts.hazards, [facts.type_of(left), facts.type_of(right)]
    if not all(known.kind in kinds.MAY_BE_TENSOR or kinds.is_number(known) for known in types):
        return False
    if not any(_may_be_tensor(facts, operand) for operand in (left, right)):
        return False
    is_likely = any(known.kind in kinds.TENSOR_LIKE for known in types)
    if isinstance(op, ast.LShift | ast.RShift):  # which MindSpore's tensors lack
        return is_likely or not kinds.is_number(types[0])
    if isinstance(op, ast.MatMult):
        return not hazards.seldom_empty(left, right)
    if not is_likely:
        return isinstance(op, ast.Pow) and all(known.kind is Kind.UNKNOWN for known in types)
    if isinstance(op, ast.Pow):
        return not hazards.plain_power(left, right)
    if isinstance(op, ast.FloorDiv | ast.Mod):
        is_open = types[1].kind is Kind.UNKNOWN and not kinds.is_integral(types[0])
        is_open &= types[0].kind is Kind.TENSOR and isinstance(op, ast.FloorDiv)
        if is_open or not (hazards.modest(left, right) and hazards.finite(right)):
            return True
    if isinstance(op, ast.Div) and not hazards.plain_quotient(right):
        return True
    # Products and quotients of floats have PyTorch's dtype already.
    are_floats = any(known.dtype in ("half", "float", "double") for known in types)
    is_product = isinstance(op, ast.Div) or (isinstance(op, ast.Mult) and are_floats)
    return not (is_product or hazards.alike(left, right))


def _may_be_tensor(facts: Facts, node: ast.expr) -> bool:
    """A value of unknown type counts in a file that names torch."""
    kind = facts.type_of(node).kind
    return kind in kinds.TENSOR_LIKE or (kind is Kind.UNKNOWN and bool(facts.references))


def _narrows_a_float(facts: Facts, left: ast.expr, right: ast.expr) -> bool:
    """PyTorch compares in the dtype of the operand with axes, which rounds the other."""
    is_likely = {facts.type_of(left).kind, facts.type_of(right).kind} & kinds.TENSOR_LIKE
    return bool(is_likely) and not facts.hazards.alike(left, right)


def _may_meet_numpy(facts: Facts, test: ast.Compare) -> bool:
    """A tensor never equals a NumPy value, and one on the left makes the result an array."""
    left, right = test.left, test.comparators[0]
    pairs = [(right, left)] * (facts.type_of(right).kind in kinds.TENSOR_LIKE)
    if isinstance(test.ops[0], ast.Eq | ast.NotEq):
        pairs = [(left, right), (right, left)]
    return any(_is_numpy_beside(facts, *pair) for pair in pairs)


def _is_numpy_beside(facts: Facts, tensor: ast.expr, other: ast.expr) -> bool:
    first, second = facts.type_of(tensor), facts.type_of(other)
    if first.kind in kinds.TENSOR_LIKE and second.kind is Kind.UNKNOWN:
        if NUMPY_INDICES in facts.context.project.usage.signs:
            return True
    is_open = first.sort is not Sort.NO_TENSOR and not kinds.may_be(first, "numpy")
    return is_open and _may_be_tensor(facts, tensor) and kinds.may_be(second, "numpy")


def _may_invert_integers(facts: Facts, node: ast.UnaryOp) -> bool:
    """MindSpore's `~` is a logical not for every dtype."""
    known, above = facts.type_of(node.operand), facts.parents[node]
    if known.dtype or not _may_be_tensor(facts, node.operand):
        return known.kind is Kind.TENSOR and known.dtype in ("int", "short")
    is_index = isinstance(above, ast.Subscript) and above.slice is node
    names = facts.context.book.names
    inner = node.operand
    while isinstance(inner, ast.Subscript | ast.Call):  # `mask[:, 0]`, `mask.any(1)`
        inner = (
            inner.value
            if isinstance(inner, ast.Subscript)
            else getattr(inner.func, "value", inner.func)
        )
    return not (is_index or looks_like_mask(inner, names))

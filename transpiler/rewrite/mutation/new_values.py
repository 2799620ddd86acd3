"""The value that a tensor has after an in-place change, as a functional expression."""

from __future__ import annotations

import ast

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.mutation.planning import Plan
from ms_port.transpiler.analysis.mutation.sites import Change
from ms_port.transpiler.kinds import Kind, Type
from ms_port.transpiler.rewrite.api.calls import translate
from ms_port.transpiler.rewrite.api.inexact_operators import operation
from ms_port.transpiler.rewrite.api.subscripts import read_before_update
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import is_in_place_name

_RESULTS_OF_THEIR_OWN_DTYPE = ("bool tensor", "short tensor", "int tensor")


def new_value(
    draft: Draft, plan: Plan, is_stored: bool = False, is_overwritten: bool = False
) -> ast.expr:
    """`is_overwritten`: the receiver's memory is about to be written to, with gradients on."""
    site, facts = plan.site, draft.facts
    node, receiver = site.node, site.receiver
    if (
        isinstance(receiver, ast.Attribute)
        and receiver.attr == draft.book.names.data_member
        and is_stored
    ):
        receiver = receiver.value  # the store keeps it from autograd
    kept = draft.idiom("copy", t=receiver) if is_overwritten else receiver
    if isinstance(node, ast.Assign):
        return node.value
    if isinstance(node, ast.AugAssign):
        old = receiver if isinstance(node.op, ast.Add | ast.Sub) else kept
        is_tensor = facts.type_of(receiver).kind is Kind.TENSOR
        if is_tensor and not is_overwritten:
            old = read_before_update(draft, old)
        value = (
            operation(draft, node, old, node.value)
            if is_tensor
            else ast.BinOp(old, node.op, node.value)
        )
        widens = _may_widen(facts.type_of(receiver), [facts.type_of(node.value)])
        return draft.idiom("as_dtype_of", value=value, receiver=receiver) if widens else value
    assert isinstance(node, ast.Call)
    if site.change is Change.LAYER:
        needs_no_copy = draft.book.has(facts.type_of(node.func).cls, Trait.GRADIENT_NEEDS_NO_INPUT)
        return ast.Call(
            node.func, [receiver if needs_no_copy else kept, *node.args[1:]], list(node.keywords)
        )
    if site.change in (Change.OUT, Change.HELPER):
        return draft.edits.current(node)
    return _chain(draft, plan, receiver, kept)


def _chain(draft: Draft, plan: Plan, receiver: ast.expr, kept: ast.expr) -> ast.expr:
    facts, value = draft.facts, receiver
    for link in plan.links:
        use = facts.uses[link]
        assert use.match is not None
        is_own_rule = is_in_place_name(use.match.rule.name)
        if value is receiver and not (is_own_rule or use.has(Trait.GRADIENT_NEEDS_NO_INPUT)):
            value = kept
        value = translate(draft, link, use, subject=value) or value
        operands = [
            facts.type_of(v) for v in use.match.bound.arguments.values() if v is not use.subject
        ]
        changes_dtype = use.match.returns in _RESULTS_OF_THEIR_OWN_DTYPE
        if not (is_own_rule or plan.site.reshapes):
            if changes_dtype or _may_widen(facts.type_of(receiver), operands):
                value = draft.idiom("as_dtype_of", value=value, receiver=receiver)
    return value


def _may_widen(receiver: Type, operands: list[Type]) -> bool:
    """Whether the source shows a dtype other than the usual ones on either side."""
    tensors = [operand for operand in operands if operand.kind in kinds.MAY_BE_TENSOR]
    if receiver.kind is Kind.TENSOR and receiver.dtype in kinds.NARROW_FAMILIES:
        return bool(tensors)
    return receiver.dtype != "double" and any(operand.dtype == "double" for operand in tensors)

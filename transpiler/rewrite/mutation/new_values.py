"""The value that a tensor has after an in-place change, as a functional expression."""

from __future__ import annotations

import ast

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.mutation.planning import Plan
from ms_port.transpiler.analysis.mutation.sites import Change
from ms_port.transpiler.kinds import Kind, Type
from ms_port.transpiler.rewrite.api.calls import translate
from ms_port.transpiler.rewrite.api.operators import operation
from ms_port.transpiler.rewrite.engine.draft import Port
from ms_port.transpiler.rulebook.templates import expression
from ms_port.transpiler.syntax import is_in_place_name

# Their gradients do not need the old value, so it may be overwritten without a copy.
_NEEDS_NO_OLD_VALUE = frozenset(
    "add sub subtract neg relu masked_fill index_fill index_add scatter scatter_add addcmul".split()
)
_RESULTS_OF_THEIR_OWN_DTYPE = ("bool tensor", "int tensor")


def new_value(
    port: Port, plan: Plan, is_stored: bool = False, is_overwritten: bool = False
) -> ast.expr:
    """`is_overwritten`: the receiver's memory is about to be written to, with gradients on."""
    site, facts = plan.site, port.facts
    node, receiver = site.node, site.receiver
    if isinstance(receiver, ast.Attribute) and receiver.attr == "data" and is_stored:
        receiver = receiver.value  # the store keeps it from autograd
    kept = expression("ops.deepcopy(t)", t=receiver) if is_overwritten else receiver
    if isinstance(node, ast.Assign):
        return node.value
    if isinstance(node, ast.AugAssign):
        old = receiver if isinstance(node.op, ast.Add | ast.Sub) else kept
        is_tensor = facts.type_of(receiver).kind is Kind.TENSOR
        value = (
            operation(port, node, old, node.value)
            if is_tensor
            else ast.BinOp(old, node.op, node.value)
        )
        widens = _may_widen(facts.type_of(receiver), [facts.type_of(node.value)])
        return _as_dtype_of(value, receiver) if widens else value
    assert isinstance(node, ast.Call)
    if site.change is Change.LAYER:
        is_relu = facts.type_of(node.func).name == "torch.nn.ReLU"
        return ast.Call(
            node.func, [receiver if is_relu else kept, *node.args[1:]], list(node.keywords)
        )
    if site.change in (Change.OUT, Change.HELPER):
        return port.edits.current(node)
    return _chain(port, plan, receiver, kept)


def _chain(port: Port, plan: Plan, receiver: ast.expr, kept: ast.expr) -> ast.expr:
    facts, value = port.facts, receiver
    for link in plan.links:
        use = facts.uses[link]
        assert use.match is not None
        is_own_rule = is_in_place_name(use.match.rule.name)
        if value is receiver and not (is_own_rule or use.member.rstrip("_") in _NEEDS_NO_OLD_VALUE):
            value = kept
        value = translate(port, link, use, subject=value) or value
        operands = [
            facts.type_of(v) for v in use.match.bound.arguments.values() if v is not use.subject
        ]
        changes_dtype = use.match.returns in _RESULTS_OF_THEIR_OWN_DTYPE
        if not (is_own_rule or plan.site.reshapes):
            if changes_dtype or _may_widen(facts.type_of(receiver), operands):
                value = _as_dtype_of(value, receiver)
    return value


def _may_widen(receiver: Type, operands: list[Type]) -> bool:
    """Whether the source shows a dtype other than the usual ones on either side."""
    tensors = [operand for operand in operands if operand.kind in kinds.MAY_BE_TENSOR]
    if receiver.kind is Kind.TENSOR and receiver.name in kinds.NARROW_FAMILIES:
        return bool(tensors)
    return receiver.name != "double" and any(operand.name == "double" for operand in tensors)


def _as_dtype_of(value: ast.expr, receiver: ast.expr) -> ast.expr:
    return expression("value.astype(receiver.dtype)", value=value, receiver=receiver)

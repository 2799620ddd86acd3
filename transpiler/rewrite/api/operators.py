"""Rewrites the few operators, shape members and named results that differ in MindSpore."""

from __future__ import annotations

import ast
import re

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.evaluation_order import has_effects
from ms_port.transpiler.kinds import Kind, Sort
from ms_port.transpiler.rewrite.api.inexact_operators import (
    differs,
    operation,
    rewrite_inexact_operators,
)
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rulebook.templates import expression
from ms_port.transpiler.syntax import dotted, literal, walk

_BITWISE = (ast.BitAnd, ast.BitOr, ast.BitXor)
_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow)
_MATRICES = re.compile(r"(?i)sparse|\bsp\.|mat(rix)?\b|\badj")


def rewrite_operators(draft: Draft) -> None:
    facts = draft.facts
    for node in facts.all(ast.BinOp):
        if new := _binary(draft, node):
            draft.edits.replace(node, new)
    rewrite_inexact_operators(draft)
    for operated in facts.all(ast.BinOp, ast.AugAssign):
        _foreign_operand(draft, operated)
    for attribute in facts.all(ast.Attribute):
        _member(draft, attribute)
    for call in facts.all(ast.Call):
        if new := _foreign_function(draft, call):
            draft.edits.replace(call, new)


def _foreign_function(draft: Draft, call: ast.Call) -> ast.expr | None:
    """Python's and NumPy's functions of one tensor, which PyTorch answers itself."""
    if len(call.args) != 1 or call.keywords:
        return None
    name, tensor = draft.facts.type_of(call.func).name, call.args[0]
    known = draft.facts.type_of(tensor)
    if name == "abs" and kinds.is_complex(known):
        return draft.idiom("complex_abs", x=tensor)
    if name in draft.book.names.numpy_twins and known.kind is Kind.TENSOR:
        value = draft.idiom("as_double", x=tensor) if kinds.is_integral(known) else tensor
        return expression(draft.book.names.numpy_twins[name], x=value)
    return None


def _foreign_operand(draft: Draft, node: ast.AST) -> None:
    """PyTorch lets an array follow a tensor, and a tensor repeat a list."""
    assert isinstance(node, ast.BinOp | ast.AugAssign)
    facts, edits = draft.facts, draft.edits
    left, right = (
        (node.left, node.right) if isinstance(node, ast.BinOp) else (node.target, node.value)
    )
    if facts.type_of(left).kind in kinds.TENSOR_LIKE and _has_axes(draft, right):
        edits.replace(right, draft.idiom("array_operand", value=edits.current(right)))
    for items, count in ((left, right), (right, left)) if isinstance(node.op, ast.Mult) else ():
        is_repeated = facts.type_of(items).kind in kinds.SEQUENCES | {Kind.STR}
        is_read = count is right or isinstance(node, ast.BinOp)
        if is_repeated and is_read and facts.type_of(count).kind is Kind.TENSOR:
            edits.replace(count, expression("int(count)", count=edits.current(count)))


def _has_axes(draft: Draft, value: ast.expr) -> bool:
    """Most NumPy values beside a tensor are scalars, such as `np.sqrt(width)`."""
    facts = draft.facts
    if facts.type_of(value).kind is not Kind.ARRAY:
        return False
    parts = (part for origin in {value, *facts.hazards.origins(value)} for part in walk(origin))
    made = (
        p for p in parts if isinstance(p, ast.expr) and facts.type_of(p).sort is Sort.CONTIGUOUS
    )
    draws = tuple(draft.book.names.random_libraries)
    return any(not facts.type_of(getattr(p, "func", p)).name.startswith(draws) for p in made)


def _binary(draft: Draft, node: ast.BinOp) -> ast.expr | None:
    left, right = draft.facts.type_of(node.left), draft.facts.type_of(node.right)
    on_complex = f"complex_{type(node.op).__name__}"
    if on_complex in draft.idiom and _may_be_complex_tensor(draft, node):
        return draft.idiom(on_complex, a=node.left, b=node.right)
    if differs(draft.facts, node.op, node.left, node.right):
        return operation(draft, node, node.left, node.right)
    divides_integers = isinstance(node.op, ast.Div) and kinds.is_integral(left)
    if divides_integers and right.dtype not in ("double", "half") and draft.facts.is_compiled(node):
        # A graph gives an integer dividend a float gradient, which it then cannot add up.
        return ast.BinOp(draft.idiom("as_float", x=node.left), node.op, node.right)
    from_numpy = left.kind is Kind.ARRAY or "numpy" in left.suspected
    if from_numpy and left.kind not in kinds.TENSOR_LIKE and right.kind in kinds.TENSOR_LIKE:
        # A NumPy scalar on the left would turn the tensor into an array.
        is_sure = left.kind is Kind.ARRAY
        commutes = isinstance(node.op, ast.Mult) or (is_sure and isinstance(node.op, ast.Add))
        if commutes and not _both_have_effects(draft, node):
            return ast.BinOp(node.right, node.op, node.left)
        if is_sure and (right.kind is Kind.TENSOR or isinstance(node.op, ast.Div)):
            return ast.BinOp(expression("float(scalar)", scalar=node.left), node.op, node.right)
    if (
        left.kind is Kind.ARRAY
        and isinstance(node.op, _ARITHMETIC)
        and _may_be_a_tensor(draft, node.right)
    ):
        if new := _beside_numpy(draft, node):
            return new
    if isinstance(node.op, _BITWISE) and left.kind in kinds.NUMBERS and right.kind is Kind.TENSOR:
        return ast.BinOp(node.right, node.op, node.left)
    masks = [side.kind in kinds.TENSOR_LIKE and side.dtype == "bool" for side in (left, right)]
    if isinstance(node.op, ast.Add) and all(masks) and Kind.TENSOR in (left.kind, right.kind):
        return ast.BinOp(node.left, ast.BitOr(), node.right)
    if isinstance(node.op, ast.Mult) and draft.facts.is_compiled(node):
        # A graph drops `* 1`, and with it the cast.
        for is_mask, mask, factor in zip(masks, (node.left, node.right), (node.right, node.left)):
            if is_mask and type(literal(factor)) is int and literal(factor) == 1:
                return expression("mask + 0", mask=mask)
    return None


def _may_be_complex_tensor(draft: Draft, node: ast.BinOp) -> bool:
    types = [draft.facts.type_of(side) for side in (node.left, node.right)]
    if kinds.COMPLEX_NUMBER not in types:
        return any(map(kinds.is_complex, types))
    if any(known.kind is Kind.TENSOR for known in types):
        return True
    is_open = any(known.kind is Kind.DATA for known in types)
    is_open |= _may_be_a_tensor(draft, node.left) or _may_be_a_tensor(draft, node.right)
    return is_open and isinstance(node.op, ast.Add | ast.Mult)  # whose functions take any value


def _may_be_a_tensor(draft: Draft, node: ast.expr) -> bool:
    known = draft.facts.type_of(node)
    is_open = known.kind is Kind.UNKNOWN and known.sort is not Sort.NO_TENSOR
    return is_open and not kinds.may_be(known, "numpy") and bool(draft.facts.references)


def _beside_numpy(draft: Draft, node: ast.BinOp) -> ast.expr | None:
    """For a right operand of any type. The product of two matrices does not commute."""
    facts = draft.facts
    scope = facts.scope_of(node)
    has_matrices = _MATRICES.search(draft.source.text)
    if isinstance(node.op, ast.Add) or (isinstance(node.op, ast.Mult) and not has_matrices):
        if not _both_have_effects(draft, node):
            return ast.BinOp(node.right, node.op, node.left)
    uses = (facts.uses[part] for part in walk(scope) if part in facts.uses)
    if dotted(node.right) and scope in facts.names and any(use.certain for use in uses):
        operand = draft.idiom("operand_for", value=node.left, other=node.right)
        return ast.BinOp(operand, node.op, node.right)
    return None


def _both_have_effects(draft: Draft, node: ast.BinOp) -> bool:
    is_random = "random" in draft.source.segment(node.left)
    return is_random and has_effects(draft.facts, node.right)


def _member(draft: Draft, node: ast.Attribute) -> None:
    owner, parent = draft.facts.type_of(node.value), draft.facts.parents[node]
    is_called = isinstance(parent, ast.Call) and parent.func is node
    if node.attr in owner.fields and owner.kind is Kind.TUPLE:
        position = ast.Constant(owner.fields.index(node.attr))
        draft.edits.replace(
            node, expression("result[position]", result=node.value, position=position)
        )
    elif node.attr in owner.fields or (_may_be_pair(draft, node) and not is_called):
        index = (
            owner.fields.index(node.attr)
            if owner.fields
            else draft.book.names.pair_fields.index(node.attr)
        )
        holes = {
            "result": node.value,
            "name": ast.Constant(node.attr),
            "index": ast.Constant(index),
        }
        draft.edits.replace(node, draft.idiom("field", **holes))
    elif owner.sort is Sort.SHAPE and is_called and f"shape_{node.attr}" in draft.idiom:
        assert isinstance(parent, ast.Call)
        draft.edits.replace(parent, draft.idiom(f"shape_{node.attr}", x=node.value))
    elif is_called and f"any_{node.attr}" in draft.idiom and _may_be_shape(draft, node.value):
        assert isinstance(parent, ast.Call)
        draft.edits.replace(parent, draft.idiom(f"any_{node.attr}", x=node.value))
    elif owner.kind is Kind.DTYPE and f"dtype_{node.attr}" in draft.idiom:
        draft.edits.replace(node, draft.idiom(f"dtype_{node.attr}", x=node.value))


def _may_be_shape(draft: Draft, node: ast.expr) -> bool:
    """By its name. MindSpore's shapes are tuples, so a wrong no stops the port on that line."""
    named = dotted(node.value if isinstance(node, ast.Subscript) else node) or ""
    is_open = draft.facts.type_of(node).kind in kinds.MAY_BE_TENSOR  # which `numel` itself suggests
    return is_open and bool(draft.book.names.shape_like.search(named))


def _may_be_pair(draft: Draft, node: ast.Attribute) -> bool:
    """The result of `max` or `sort`, handed over by a call that the analysis did not follow."""
    is_data = draft.facts.type_of(node.value).kind is Kind.DATA and isinstance(node.ctx, ast.Load)
    is_result = (
        node.value in draft.facts.callees and draft.facts.type_of(node.value).kind is Kind.UNKNOWN
    )
    if node.attr not in draft.book.names.pair_fields:
        return False
    return is_data or is_result or _may_be_stored_pair(draft, node)


def _may_be_stored_pair(draft: Draft, node: ast.Attribute) -> bool:
    usage, names = draft.project.usage, draft.book.names
    is_unknown = draft.facts.type_of(node.value).kind is Kind.UNKNOWN
    if not (is_unknown and isinstance(node.ctx, ast.Load) and usage.uses_torch):
        return False
    classes = draft.project.classes
    is_own = node.attr in classes.other_members or node.attr in classes.cell_members
    return not is_own and usage.imported_names.isdisjoint(names.table_libraries)

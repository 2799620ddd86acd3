"""Recognises the expressions whose result shares memory with an operand."""

from __future__ import annotations

import ast
import sys
from enum import Enum, auto
from typing import NamedTuple

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.flow.scopes import bound
from ms_port.transpiler.kinds import Kind
from ms_port.transpiler.rulebook.model import IN_PLACE_ARGUMENT
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import dotted, literal


class Sharing(Enum):
    SAME = auto()  # the very object
    ITEM = auto()  # a basic subscript
    RESHAPE = auto()
    SWAP = auto()  # of two axes
    UNTRACKED = auto()  # `.data` and `detach()`
    VIEW = auto()  # any other
    ONE_WAY = auto()  # a view that cannot be written back
    CAST = auto()  # a copy, unless there was nothing to do
    PIECES = auto()  # a tuple of views that do not overlap


REVERSIBLE = frozenset(
    {Sharing.SAME, Sharing.ITEM, Sharing.RESHAPE, Sharing.SWAP, Sharing.VIEW, Sharing.UNTRACKED}
)
_WITH_AXES = (Kind.TENSOR, Kind.ARRAY)


class Step(NamedTuple):
    base: ast.expr
    sharing: Sharing


def step_of(facts: Facts, node: ast.expr) -> Step | None:
    if isinstance(node, ast.Subscript):
        if not is_tensor_subscript(facts, node):
            return None
        is_basic = is_basic_index(facts, node.slice)
        return Step(node.value, Sharing.ITEM) if is_basic is not False else None
    use = facts.uses.get(node)
    if use is None or use.match is None or use.subject is None or use.is_modules:
        return None
    match, subject = use.match, use.subject
    if use.is_in_place or match.rule.writes:
        return Step(subject, Sharing.SAME) if match.flag(IN_PLACE_ARGUMENT) is not None else None
    if use.has(Trait.UNTRACKED):
        return Step(subject, Sharing.UNTRACKED)
    if use.has(Trait.ONE_WAY_VIEW):
        return Step(subject, Sharing.ONE_WAY)
    if match.returns == "view" and not use.has(Trait.CAST):
        if use.has(Trait.RESHAPES):
            return Step(subject, Sharing.RESHAPE)
        return Step(subject, Sharing.SWAP if use.has(Trait.SWAPS_AXES) else Sharing.VIEW)
    if match.returns == "views":
        return Step(subject, Sharing.PIECES)
    if match.returns == "self" and match.form and (dotted(match.form.to) or match.form.returns):
        return Step(subject, Sharing.SAME)
    if match.returns == "self" or use.has(Trait.CAST):
        before, after = facts.type_of(subject), facts.type_of(node)
        is_copy = before.dtype and after.dtype and before.dtype != after.dtype
        return None if is_copy or before.kind in kinds.CONTAINERS else Step(subject, Sharing.CAST)
    return None


def is_tensor_subscript(facts: Facts, node: ast.Subscript) -> bool:
    """Whether it may index a tensor. One that may index a list instead is `is_ambiguous` too."""
    kind = facts.type_of(node.value).kind
    if kind is Kind.DATA:
        return not facts.has_text(node.slice)
    return kind is Kind.TENSOR or (kind is Kind.UNKNOWN and _needs_tensor(facts, node.slice))


def is_ambiguous(facts: Facts, node: ast.Subscript) -> bool:
    return facts.type_of(node.value).kind is not Kind.TENSOR and not _needs_tensor(
        facts, node.slice
    )


def _needs_tensor(facts: Facts, index: ast.expr) -> bool:
    known = facts.type_of(index)
    is_key = known.state or _is_loop_variable(facts, index)  # Weights are keys of dicts.
    is_index = known.kind is Kind.TENSOR and not is_key
    return facts.has_axes(index) or is_index or known.dtype == "bool"


def _is_loop_variable(facts: Facts, node: ast.expr) -> bool:
    loops = (above for above in facts.ancestors(node) if isinstance(above, ast.For))
    return isinstance(node, ast.Name) and any(node.id in bound(loop.target) for loop in loops)


def _may_have_no_axes(facts: Facts, index: ast.expr) -> bool:
    """One item of a tensor, as in `for label in labels`, indexes as a number does."""
    taken = (x for x in facts.hazards.origins(index) if isinstance(x, ast.Subscript))
    return _is_loop_variable(facts, index) or any(
        facts.type_of(x.value).kind in _WITH_AXES and facts.type_of(x.slice).kind is Kind.INT
        for x in taken
    )


def is_basic_index(facts: Facts, index: ast.expr) -> bool | None:
    """Whether the subscript gives a view. Masks and lists of positions give a copy."""
    if isinstance(index, ast.Tuple):
        answers = [is_basic_index(facts, part) for part in index.elts]
        return False if False in answers else None if None in answers else True
    kind = facts.type_of(index).kind
    if isinstance(index, ast.Slice | ast.Constant) or kind is Kind.INT:
        return True
    is_copy = kind is Kind.LIST or facts.type_of(index).dtype == "bool"
    is_copy = is_copy or (kind in _WITH_AXES and not _may_have_no_axes(facts, index))
    return False if is_copy else None


def may_be_a_row(facts: Facts, node: ast.expr) -> bool:
    """Whether a subscript that is taken for a copy would be a view if its index had no axes."""
    index = facts.type_of(node.slice) if isinstance(node, ast.Subscript) else kinds.UNKNOWN
    return index.kind in _WITH_AXES and index.dtype != "bool"


def root_of(facts: Facts, node: ast.expr, through: frozenset[Sharing] = REVERSIBLE) -> ast.expr:
    while (step := step_of(facts, node)) and step.sharing in through:
        node = step.base
    return node


def stretch_of(node: ast.expr) -> tuple[int, range] | None:
    """The axis and the positions of `x[2]`, `x[:, 1:3]` or `x[..., 0]`, where they are literal."""
    if not isinstance(node, ast.Subscript):
        return None
    entries = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    if len(entries) == 2 and literal(entries[0]) is ...:
        axis, entry = -1, entries[1]
    else:
        narrowing = ((at, e) for at, e in enumerate(entries) if ast.unparse(e) != ":")
        axis, entry = next(narrowing, (0, node))
    if isinstance(entry, ast.Slice) and entry.step is None:
        start = literal(entry.lower) if entry.lower else 0
        stop = literal(entry.upper) if entry.upper else sys.maxsize
    else:
        start = literal(entry)
        stop = start + 1 if type(start) is int else None
    if type(start) is int and type(stop) is int and min(start, stop) >= 0:
        return axis, range(start, stop)
    return None

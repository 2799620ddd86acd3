"""Finds the places where PyTorch changes a tensor in place."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.facts import Facts, Use
from ms_port.transpiler.analysis.mutation.helpers import Helper
from ms_port.transpiler.analysis.mutation.views import is_ambiguous, is_tensor_subscript
from ms_port.transpiler.kinds import IN_PLACE, Kind, Sort
from ms_port.transpiler.rulebook.model import IN_PLACE_ARGUMENT, OUTPUT_ARGUMENT
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import Function, dotted, literal, walk

_NEVER_WITH_A_TENSOR = kinds.CONTAINERS | {Kind.STR}


class Change(Enum):
    CALL = auto()  # `x.add_(1)`, `F.relu(x, inplace=True)`
    LAYER = auto()  # `self.relu(x)`, built with `inplace=True`
    HELPER = auto()  # `helper(x)`, whose port returns the changed argument
    OUT = auto()  # `torch.add(a, b, out=x)`
    AUGMENTED = auto()  # `x += 1`
    ITEM = auto()  # `x[0] = 1`
    CALLEE = auto()  # `helper(x)`, whose port really writes to its argument


@dataclass(frozen=True, eq=False)
class Site:
    node: ast.expr | ast.stmt
    receiver: ast.expr
    change: Change
    reshapes: bool = False  # it changes the object and not the memory, so views do not see it
    asks_layer: bool = False  # only the running program knows if the layer works in place
    heads: frozenset[ast.Call] = frozenset()  # layers that have to work in place if this is seen


def find_sites(facts: Facts, helpers: Iterable[Helper]) -> dict[ast.AST, list[Site]]:
    found: dict[ast.AST, list[Site]] = {}
    returned = {call: given for helper in helpers for call, given in helper.arguments.items()}
    sites = [Site(call, given, Change.HELPER) for call, given in returned.items()]
    sites += [
        s for call in facts.all(ast.Call) if call not in returned for s in _in_call(facts, call)
    ]
    sites += [
        Site(s, s.target, Change.AUGMENTED)
        for s in facts.all(ast.AugAssign)
        if _may_change_tensor(facts, s)
    ]
    for target in facts.all(ast.Subscript):
        if isinstance(target.ctx, ast.Store) and is_tensor_subscript(facts, target):
            statement = facts.statement_of(target)
            if isinstance(statement, ast.Assign) and _has_tensor_item(facts, target, statement):
                sites.append(Site(statement, target, Change.ITEM))
    for site in sites:
        found.setdefault(site.node, []).append(site)
    return found


def _has_tensor_item(facts: Facts, target: ast.Subscript, statement: ast.Assign) -> bool:
    """`a[i, j] = v` on an unknown `a` is as likely NumPy's, which needs no change."""
    if facts.is_compiled(target):
        return True
    if is_ambiguous(facts, target):
        return False  # run eagerly, it is right as written for a tensor and for a dict
    kind = facts.type_of(target.value).kind
    return kind is not Kind.UNKNOWN or facts.type_of(statement.value).kind is Kind.TENSOR


def output_of(call: ast.Call, use: Use) -> ast.expr | None:
    """The `out` argument, by keyword or by position."""
    by_position = use.match.bound.arguments.get(OUTPUT_ARGUMENT) if use.match else None
    out = next((k.value for k in call.keywords if k.arg == OUTPUT_ARGUMENT), by_position)
    return None if out is None or literal(out) is None else out


def _in_call(facts: Facts, call: ast.Call) -> Iterator[Site]:
    use = facts.uses.get(call)
    if use and use.match and not use.match.problem:
        out = output_of(call, use)
        if out is not None:
            if len(facts.type_of(out).items) < 2:  # several are written as the program runs
                yield Site(call, out, Change.OUT)
            else:
                yield from (Site(call, part, Change.CALLEE) for part in getattr(out, "elts", [out]))
        elif use.subject and use.is_in_place and use.certain:
            yield Site(call, use.subject, Change.CALL, reshapes=use.has(Trait.CHANGES_OBJECT))
        elif use.subject and (use.is_in_place or use.match.rule.writes):
            if not use.has(Trait.ASKS_FOR_GRADIENTS):
                yield Site(call, use.subject, Change.CALLEE)
        return
    layer = facts.type_of(call.func)
    if layer.heads and call.args and not isinstance(call.args[0], ast.Starred):
        is_plain = len(layer.heads) == 1 and not layer.item and not layer.passes_input
        if is_plain and layer.kind is Kind.MODULE and _is_always_in_place(facts, *layer.heads):
            yield Site(call, call.args[0], Change.LAYER)
        else:
            yield Site(call, call.args[0], Change.CALLEE, heads=layer.heads)
    elif IN_PLACE in layer.suspected and call.args and not isinstance(call.args[0], ast.Starred):
        if facts.type_of(call.args[0]).kind in kinds.MAY_BE_TENSOR:
            yield Site(call, call.args[0], Change.CALLEE, asks_layer=True)
    name = facts.callees.get(call, "")
    mutated, function = facts.context.calls.mutated.get(name), facts.context.project.function(name)
    if mutated and function:
        given = [*zip(function.parameters, call.args), *((k.arg, k.value) for k in call.keywords)]
        for parameter, argument in given:
            may_be = kinds.MAY_BE_TENSOR if facts.is_in_model(call) else kinds.TENSOR_LIKE
            if parameter in mutated and facts.type_of(argument).kind in may_be:
                yield Site(call, argument, Change.CALLEE)


def _is_always_in_place(facts: Facts, constructor: ast.Call) -> bool:
    use = facts.uses.get(constructor)
    if use is None or use.match is None or use.has(Trait.MAY_RETURN_ITS_INPUT):
        return False
    return bool(use.match.flag(IN_PLACE_ARGUMENT))


def _may_change_tensor(facts: Facts, statement: ast.AugAssign) -> bool:
    target, operand = facts.type_of(statement.target), facts.type_of(statement.value)
    if target.kind is Kind.TENSOR:
        return True
    if target.kind not in kinds.UNDECIDED or target.sort is Sort.NO_TENSOR:
        return False
    if target.kind is Kind.UNKNOWN and _is_counting(facts, statement):
        return False
    return operand.kind not in _NEVER_WITH_A_TENSOR and facts.context.project.usage.uses_torch


def _is_counting(facts: Facts, statement: ast.AugAssign) -> bool:
    """`counts[word] += 1` in a function with no tensor in it, or `width //= 2` in `__init__`."""
    scope = facts.scope_of(statement)
    if type(literal(statement.value)) is not int or not isinstance(scope, Function):
        return False
    if isinstance(statement.target, ast.Name):
        return scope.name == "__init__"
    root: ast.expr = statement.target
    while isinstance(root, ast.Subscript | ast.Attribute):
        root = root.value
    names = facts.scopes[scope]
    is_given = dotted(root) in names.parameters and dotted(root) != names.self_name
    uses = (facts.uses[node] for node in walk(scope) if node in facts.uses)
    return not (is_given or facts.is_in_model(statement) or any(use.certain for use in uses))


def is_likely_tensor(facts: Facts, statement: ast.AugAssign) -> bool:
    """Whether `x += y` may be spelled `x = x + y`, which a list or an array would notice."""
    target, operand = facts.type_of(statement.target), facts.type_of(statement.value)
    if target.kind in kinds.TENSOR_LIKE or operand.kind in kinds.TENSOR_LIKE:
        return True
    if isinstance(statement.target, ast.Attribute):
        book, member = facts.context.book, statement.target.attr
        return member == book.names.data_member or member in book.members(Trait.STORED_GRADIENT)
    return facts.is_in_model(statement)

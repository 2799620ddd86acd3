"""Finds the places where PyTorch changes a tensor in place."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.analysis.mutation.helpers import Helper
from ms_port.transpiler.analysis.mutation.views import is_ambiguous, is_tensor_subscript
from ms_port.transpiler.kinds import Kind
from ms_port.transpiler.rulebook.model import IN_PLACE_ARGUMENT, OUTPUT_ARGUMENT
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import literal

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
        if _is_tensors(facts, s)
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


def _in_call(facts: Facts, call: ast.Call) -> Iterator[Site]:
    use = facts.uses.get(call)
    if use and use.match and not use.match.problem:
        out = next(
            (keyword.value for keyword in call.keywords if keyword.arg == OUTPUT_ARGUMENT), None
        )
        if out is not None and literal(out) is not None:
            yield Site(call, out, Change.OUT)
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


def _is_tensors(facts: Facts, statement: ast.AugAssign) -> bool:
    target, operand = facts.type_of(statement.target), facts.type_of(statement.value)
    if target.kind is Kind.TENSOR:
        return True
    if target.kind not in kinds.UNDECIDED or operand.kind in _NEVER_WITH_A_TENSOR:
        return False
    if target.kind is Kind.DATA or operand.kind in kinds.TENSOR_LIKE:
        return True
    if not isinstance(statement.target, ast.Attribute) and facts.is_in_model(statement):
        return True
    if isinstance(statement.target, ast.Attribute):
        book, member = facts.context.book, statement.target.attr
        return member == book.names.data_member or member in book.members(Trait.STORED_GRADIENT)
    return isinstance(statement.target, ast.Name) and _may_be_tensor_argument(
        facts, statement.target
    )


def _may_be_tensor_argument(facts: Facts, name: ast.Name) -> bool:
    """A caller passes a tensor, or the change would be pointless for a number."""
    scope = facts.scope_of(name)
    if not isinstance(scope, ast.FunctionDef) or name.id not in [a.arg for a in scope.args.args]:
        return False
    function = facts.names.get(scope, "")
    is_known = function in facts.context.calls.functions
    if is_known and facts.context.hints.may_get(function, name.id, kinds.TENSOR_LIKE):
        return True
    later = (n for n in ast.walk(scope) if isinstance(n, ast.Name) and n.lineno > name.lineno)
    in_loop = any(isinstance(above, ast.For | ast.While) for above in facts.ancestors(name))
    is_read = in_loop or any(n.id == name.id and isinstance(n.ctx, ast.Load) for n in later)
    return not is_read and facts.context.project.usage.uses_torch

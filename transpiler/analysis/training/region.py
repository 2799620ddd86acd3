"""Finds the statements that compute a loss, and checks that they can move into a function."""

from __future__ import annotations

import ast
from dataclasses import dataclass

from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.analysis.training.history import History, Tracer, Variables
from ms_port.transpiler.analysis.training.plan import NeedsTape
from ms_port.transpiler.analysis.training.statements import (
    GROWING,
    changed,
    changed_objects,
    root,
    written,
)
from ms_port.transpiler.flow.assignments import exposed, surely_bound
from ms_port.transpiler.flow.scopes import bound, reads
from ms_port.transpiler.kinds import MAY_BE_TENSOR, NUMBERS, Kind
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import NOT_LITERAL, dotted, literal, walk

_MOVABLE = ast.Assign | ast.AugAssign | ast.AnnAssign | ast.If | ast.For | ast.With | ast.Assert


@dataclass
class Region:
    forward: list[ast.stmt]  # ends with the `backward()` statement if that computes the loss
    call_before: ast.stmt
    variables: Variables  # as they are when the function is called


def loss_of(call: ast.Call) -> ast.expr:
    """What `backward()` differentiates."""
    assert isinstance(call.func, ast.Attribute)
    return call.func.value


def find_region(
    tracer: Tracer, statements: list[ast.stmt], loss: ast.expr, variables: Variables
) -> Region:
    """`statements` run up to and including `backward()`, and start with `variables`."""
    *before, backward = statements
    needed = _needed(before, loss)
    states = {}
    for statement in statements:
        states[statement] = variables
        variables = tracer.trace([statement], variables)
    carrying = [s for s in needed if tracer.of(s, states[s]) or _updates_carrier(s, states[s])]
    if not isinstance(loss, ast.Name):
        carrying.append(backward)
    if not carrying:
        raise NeedsTape(backward.lineno, "the loss is computed outside the block that uses it")
    block = carrying[0]
    if len(carrying) == 1 and isinstance(block, ast.With) and not _sets_mode(tracer.facts, block):
        # The function is called inside the block, which a graph then need not compile.
        position = statements.index(block)
        opened = [*statements[:position], *block.body, *statements[position + 1 :]]
        return find_region(tracer, opened, loss, states[statements[0]])
    carrying += [s for s in needed if _starts_a_total(s) and bound(s) & written(*carrying)]
    positions = list(map(statements.index, carrying))
    span = statements[min(positions) : max(positions) + 1]
    forward, call_before = _arrange(tracer.facts, span, carrying, needed)
    _check_order(tracer, span, forward, call_before)
    for statement in before:
        is_early = statement not in forward and statement.lineno < span[-1].lineno
        if is_early and _runs_model(tracer, statement):
            raise NeedsTape(statement.lineno, "a model runs here for its side effects")
    _check_aliases(tracer.facts, [s for s in before if s not in forward], written(*forward))
    for statement in forward:
        _check_movable(tracer.facts, statement, forward, backward)
    outside = [s for s in statements[: statements.index(call_before)] if s not in forward]
    return Region(forward, call_before, tracer.trace(outside, states[statements[0]]))


def _needed(statements: list[ast.stmt], loss: ast.expr) -> list[ast.stmt]:
    """The statements whose results the loss may depend on."""
    found, wanted = [], set(reads(loss))
    for statement in reversed(statements):
        if written(statement) & wanted:
            found.append(statement)
            wanted = (wanted - surely_bound([statement])) | set(exposed([statement]))
    return found[::-1]


def _updates_carrier(statement: ast.stmt, variables: Variables) -> bool:
    """As in `loss /= 4`, whose right side alone carries nothing."""
    updated = written(statement) & set(exposed([statement]))
    is_update = not isinstance(statement, ast.Assign) or changed(statement)
    return bool(is_update) and any(variables.get(name, History.NONE) for name in updated)


def _starts_a_total(statement: ast.stmt) -> bool:
    """As in `loss = 0` and `outputs = []`."""
    value = statement.value if isinstance(statement, ast.Assign) else statement
    return literal(value) is not NOT_LITERAL or (isinstance(value, ast.Dict) and not value.keys)


def _sets_mode(facts: Facts, block: ast.With) -> bool:
    managers = (facts.uses.get(item.context_expr) for item in block.items)
    return any(use and use.match and use.match.rule.gradients for use in managers)


def _runs_model(tracer: Tracer, node: ast.AST) -> bool:
    calls = (part for part in walk(node) if isinstance(part, ast.Call))
    return any(tracer.calls_model(call) and not tracer.facts.no_grad_around(call) for call in calls)


def _arrange(
    facts: Facts, span: list[ast.stmt], carrying: list[ast.stmt], needed: list[ast.stmt]
) -> tuple[list[ast.stmt], ast.stmt]:
    """What moves, and where the call goes: the rest of the span stays on either side of it."""
    forward: list[ast.stmt] = []
    later: list[ast.stmt] = []
    for statement in span:
        if statement in carrying or (statement in needed and (later or _clash(statement, forward))):
            if _clash(statement, later):
                raise NeedsTape(statement.lineno, "other work is woven into the forward pass")
            forward.append(statement)
        elif statement not in needed and not _is_bookkeeping(facts, statement):
            raise NeedsTape(statement.lineno, "this statement interrupts the forward pass")
        elif later or _clash(statement, forward):
            later.append(statement)
    return forward, later[0] if later else forward[-1]


def _check_order(
    tracer: Tracer, span: list[ast.stmt], forward: list[ast.stmt], call_before: ast.stmt
) -> None:
    """Models keep statistics and draw masks, also without gradients, so none may pass another."""
    facts = tracer.facts
    ordered = [
        statement
        for statement in span
        if any(
            tracer.calls_model(part) or facts.has(part, Trait.RANDOM)
            for part in walk(statement)
            if isinstance(part, ast.Call)
        )
    ]
    inside = [place for place, statement in enumerate(ordered) if statement in forward]
    earlier = set(span[: span.index(call_before)])
    for place, other in enumerate(ordered) if inside else ():
        # The forward pass moves to the call, past whatever else runs between the two.
        is_passed = place > inside[0] if other in earlier else place < inside[-1]
        if is_passed and other not in forward:
            raise NeedsTape(other.lineno, "this runs a model or draws within the forward pass")


def _clash(statement: ast.stmt, others: list[ast.stmt]) -> bool:
    """Whether the order of the statement and the others matters."""
    theirs = written(*others)
    used = theirs | {name for other in others for name in reads(other)}
    return bool(written(statement) & used or theirs & set(reads(statement)))


def _is_bookkeeping(facts: Facts, statement: ast.stmt) -> bool:
    """Whether the forward pass is the same whether this runs before it, within it or after it."""
    mutating = facts.context.calls.mutated
    for part in walk(statement):
        use = facts.uses.get(part) if isinstance(part, ast.expr) else None
        if (use and use.is_in_place) or (
            isinstance(part, ast.Call) and facts.callees.get(part) in mutating
        ):
            return False
        if isinstance(part, ast.Expr):
            func = part.value.func if isinstance(part.value, ast.Call) else part.value
            if (
                getattr(func, "attr", dotted(func))
                not in GROWING | facts.context.book.names.bookkeeping
            ):
                return False
        elif isinstance(part, ast.stmt) and not isinstance(part, _MOVABLE):
            return False
        elif isinstance(part, ast.Attribute | ast.Subscript) and isinstance(part.ctx, ast.Store):
            is_container = facts.type_of(part.value).kind in (Kind.DICT, Kind.LIST)
            return isinstance(part, ast.Subscript) and is_container
    return True


def _check_aliases(facts: Facts, outside: list[ast.stmt], computed: set[str]) -> None:
    """`for term in terms: term *= 2` changes a value of the forward pass under another name."""
    aliases: set[str] = set()
    for part in (part for statement in outside for part in walk(statement)):
        if isinstance(part, ast.For | ast.Assign):
            source = part.iter if isinstance(part, ast.For) else part.value
            is_new = isinstance(source, ast.BinOp) or facts.type_of(source).kind in NUMBERS
            if not is_new and (computed | aliases).intersection(reads(source)):
                aliases |= bound(*([part.target] if isinstance(part, ast.For) else part.targets))
        elif isinstance(part, ast.AugAssign) and root(part.target) in aliases:
            if facts.type_of(part.target).kind in MAY_BE_TENSOR:
                raise NeedsTape(part.lineno, "this may change a value of the forward pass")


def _check_movable(
    facts: Facts, statement: ast.stmt, forward: list[ast.stmt], backward: ast.stmt
) -> None:
    own = bound(*forward)
    for part in walk(statement):
        line = getattr(part, "lineno", statement.lineno)
        if isinstance(part, ast.Attribute) and not isinstance(part.ctx, ast.Load):
            raise NeedsTape(line, f"the forward pass keeps a value in `{ast.unparse(part)}`")
        if isinstance(part, ast.Expr) and part is not backward:
            fits = bool(list(changed_objects(part))) or _is_in_place(facts, part.value)
        elif isinstance(part, ast.Constant | ast.JoinedStr):
            fits = part.lineno == part.end_lineno  # indenting would change it
        else:
            is_statement = isinstance(part, ast.stmt) and part is not backward
            fits = not isinstance(part, ast.Yield | ast.YieldFrom | ast.Await) and (
                not is_statement or isinstance(part, _MOVABLE)
            )
        if not fits:
            raise NeedsTape(line, "this statement interrupts the forward pass")
    for target in changed_objects(statement):
        if root(target) not in own and not isinstance(target, ast.Call):
            raise NeedsTape(target.lineno, f"the forward pass changes `{ast.unparse(target)}`")


def _is_in_place(facts: Facts, node: ast.expr) -> bool:
    return node in facts.uses and facts.uses[node].is_in_place

"""Calls in a forward pass that fetch fresh data, which a graph would make only once."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.analysis.training.history import Tracer
from ms_port.transpiler.analysis.training.plan import NeedsTape
from ms_port.transpiler.analysis.training.region import Region
from ms_port.transpiler.analysis.training.statements import (
    written,
)
from ms_port.transpiler.flow.scopes import reads
from ms_port.transpiler.kinds import Kind
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import Comprehension, blocks, children, walk

_NOT_ALWAYS_RUN = ast.IfExp | ast.BoolOp | ast.Lambda | Comprehension


def lifted_draws(tracer: Tracer, region: Region) -> list[ast.Call]:
    """The calls to make before the function instead, in their order."""
    if tracer.facts.context.options.mode != "graph":
        return []
    lifted = [
        call
        for statement in region.forward
        if not blocks(statement)
        for call in _liftable(tracer, region, statement)
    ]
    gone = {part for call in lifted for part in walk(call)}
    for part in (part for statement in region.forward for part in walk(statement)):
        if isinstance(part, ast.Call) and part not in gone and _draws(tracer, part):
            raise NeedsTape(part.lineno, "the forward pass fetches data as it goes")
    return lifted


def _liftable(tracer: Tracer, region: Region, node: ast.AST) -> Iterator[ast.Call]:
    if isinstance(node, ast.Call) and not tracer.of(node, region.variables):
        is_independent = written(*region.forward).isdisjoint(reads(node))
        calls = (part for part in walk(node) if isinstance(part, ast.Call))
        if is_independent and any(_draws(tracer, call) for call in calls):
            yield node
            return
    if not isinstance(node, _NOT_ALWAYS_RUN):
        for child in children(node):
            yield from _liftable(tracer, region, child)


def _draws(tracer: Tracer, call: ast.Call) -> bool:
    """A model's own draws get their warnings where they are."""
    program, facts = tracer.program, tracer.facts
    if _is_fresh(facts, call):
        return True
    for name in program.closure(program.targets(facts, call)) - facts.context.compiled:
        own, function = program.definition(name)
        parts = walk(function) if function else ()
        if any(isinstance(part, ast.Call) and _is_fresh(own, part) for part in parts):
            return True
    return False


def _is_fresh(facts: Facts, call: ast.Call) -> bool:
    callee = facts.type_of(call.func)
    if callee.kind is Kind.NAME:
        names = facts.context.book.names
        is_fresh = callee.name.startswith((*names.random_libraries, *names.clocks))
        return is_fresh or callee.name == "next" or facts.has(call, Trait.FETCHES_DATA)
    return (
        isinstance(call.func, ast.Attribute) and facts.type_of(call.func.value).kind is Kind.ARRAY
    )

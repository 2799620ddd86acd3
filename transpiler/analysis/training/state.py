"""What a loop changes behind its forward pass: attributes, globals, modes and frozen weights.

A compiled function keeps what it first saw of these, and an attribute may also hold a gradient.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator

from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.analysis.training.plan import NeedsTape
from ms_port.transpiler.analysis.training.program import Program
from ms_port.transpiler.analysis.training.statements import (
    Loop,
    changed_objects,
    written,
)
from ms_port.transpiler.flow.scopes import declared_elsewhere, reads
from ms_port.transpiler.index.resolver import split_name
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import Function, dotted, walk

_BY_NAME = "__dict__"  # stands for an attribute whose name only the running program knows


def check_state(
    program: Program, facts: Facts, loop: Loop, forward: list[ast.stmt], calls: set[str]
) -> None:
    """`calls` are the functions that the forward pass runs, apart from its models."""
    graph, compiled, book = program.context.calls, program.context.compiled, program.context.book
    in_place = book.names.written_in_place
    code = list(_run_by(program, facts, loop, skip=compiled))
    data = book.names.data_member
    stored = {name for node in code for name in _stored_attributes(node, data)} - in_place
    called = {name for node in code for name in _called_methods(node)}
    if (stored | called) & (book.members(Trait.ASKS_FOR_GRADIENTS) | book.names.adds_parameters):
        raise NeedsTape(loop.lineno, "this loop changes which parameters are trained")
    kept_by_models = {
        name
        for cls in map(program.project.classes.get, program.project.classes.cells)
        if cls
        for name in cls.set_after_init
    }
    direct = {name for statement in forward for name in _read_attributes(statement)}
    indirect = {
        part
        for function in calls | compiled
        for mention in graph.functions[function].mentions
        for part in mention.split(".")[1:]
    }
    for name in sorted(direct & (kept_by_models - in_place) | (direct | indirect) & stored):
        raise NeedsTape(loop.lineno, f"the forward pass reads `.{name}`, which this loop sets")
    if program.context.options.mode == "graph":
        _check_replaced_members(program, loop, code, calls | compiled, stored & kept_by_models)
    _check_outer_variables(facts, loop, forward, calls | compiled)


def _check_replaced_members(
    program: Program, loop: Loop, code: list[ast.AST], compiled: set[str], rebound: set[str]
) -> None:
    """A compiled step keeps the layers, methods and settings that it first saw."""
    graph, names = program.context.calls, program.context.book.names
    assigned = {name for node in code for name in _assigned_attributes(node)}
    called = {name for node in code for name in _called_methods(node)}
    if _BY_NAME in assigned or called & names.replaces_members:
        raise NeedsTape(loop.lineno, "this loop may replace a member of a model")
    own_calls = {
        call.callee.removeprefix("self.")
        for function in compiled
        for call in graph.functions[function].calls
        if call.callee.startswith("self.")
    }
    for name in sorted(assigned & (names.read_by_layers | own_calls) | own_calls & rebound):
        raise NeedsTape(loop.lineno, f"a layer may read `.{name}`, which this loop sets")


def _check_outer_variables(
    facts: Facts, loop: Loop, forward: list[ast.stmt], compiled: set[str]
) -> None:
    """The functions that the forward pass calls must get what changes as arguments."""
    varying = declared_elsewhere(facts.source.tree)
    scope, in_loop = facts.scope_of(loop), written(loop)
    moved = {part for statement in forward for part in walk(statement)}
    functions = {node: name for node, name in facts.names.items() if name in compiled}
    functions.update((node, ":lambda") for node in facts.all(ast.Lambda) if node not in moved)
    for node, name in functions.items():
        if isinstance(node, Function | ast.Lambda):
            visible = varying | in_loop if scope in facts.ancestors(node) else varying
            for variable in sorted(visible.intersection(reads(node))):
                text = f"`{split_name(name)[1]}` reads `{variable}`, which keeps changing"
                raise NeedsTape(node.lineno, text)


def check_precision(facts: Facts, forward: list[ast.stmt]) -> None:
    """A compiled step would keep its first loss scale, also with a scaler from a library."""
    names = facts.context.book.names
    for node in (part for statement in forward for part in walk(statement)):
        spelled = dotted(node.func) or "" if isinstance(node, ast.Call) else ""
        is_scaling = spelled.endswith(f".{names.scaling_method}") and names.scaler_like.search(
            spelled
        )
        if is_scaling and facts.context.options.mode == "graph":
            raise NeedsTape(forward[-1].lineno, "the scale of the loss changes as it trains")


def switches_modes(program: Program, facts: Facts, loop: Loop) -> bool:
    if program.context.options.mode != "graph":
        return False
    code = _run_by(program, facts, loop, skip=())
    switches = program.context.book.members(Trait.SETS_MODE)
    return any(switches & set(_called_methods(node)) for node in code)


def _run_by(
    program: Program, facts: Facts, loop: ast.AST, skip: Iterable[str]
) -> Iterator[ast.AST]:
    yield loop
    for name in sorted(program.reached_from(facts, [loop]).difference(skip)):
        yield from filter(None, [program.definition(name)[1]])


def _stored_attributes(node: ast.AST, data: str) -> Iterator[str]:
    changed = list(changed_objects(node))
    for part in walk(node):
        if isinstance(part, ast.Attribute) and not isinstance(part.ctx, ast.Load):
            yield part.attr
            if part.attr == data and isinstance(part.ctx, ast.Store):
                changed.append(part)
    for target in changed:
        while isinstance(target, ast.Subscript) or getattr(target, "attr", "") == data:
            target = target.value  # type: ignore[attr-defined]
        if isinstance(target, ast.Attribute):
            yield target.attr


def _assigned_attributes(node: ast.AST) -> Iterator[str]:
    """Those set from outside their owner, with the private tables that get a new entry."""
    for part in walk(node):
        if isinstance(part, ast.Call) and dotted(part.func) == "setattr":
            yield _BY_NAME
        if not isinstance(getattr(part, "ctx", None), ast.Store):
            continue
        if isinstance(part, ast.Attribute) and dotted(part.value) != "self":
            yield part.attr
        elif isinstance(part, ast.Subscript) and getattr(part.value, "attr", "")[:1] == "_":
            yield getattr(part.value, "attr", "")


def _read_attributes(node: ast.AST) -> set[str]:
    called = {part.func for part in walk(node) if isinstance(part, ast.Call)}
    return {p.attr for p in walk(node) if isinstance(p, ast.Attribute) and p not in called}


def _called_methods(node: ast.AST) -> Iterator[str]:
    for part in walk(node):
        if isinstance(part, ast.Call) and isinstance(part.func, ast.Attribute):
            yield part.func.attr

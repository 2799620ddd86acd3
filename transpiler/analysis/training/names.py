"""Which variables a run of statements reads, binds and changes."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Sequence

from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.syntax import (
    Comprehension,
    Function,
    Scope,
    blocks,
    children,
    is_in_place_name,
    parameters,
    walk,
    walk_scope,
)

Loop = ast.For | ast.While
GROWING = frozenset({"append", "extend", "insert", "update", "add", "setdefault"})
_CHANGING = GROWING | {"pop", "clear", "remove"}


def root(node: ast.AST) -> str | None:
    """The variable that `a.b[0].c()` starts from."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else None


def reads(node: ast.AST) -> list[str]:
    """The variables from outside that the node mentions, in order, with repeats."""
    if isinstance(node, ast.Name):
        return [node.id] if isinstance(node.ctx, ast.Load) else []
    found = [name for child in children(node) for name in reads(child)]
    if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
        return [node.target.id, *found]
    own: set[str] = set()
    if isinstance(node, Comprehension):
        own = {name for generator in node.generators for name in bound(generator.target)}
    elif isinstance(node, Function | ast.Lambda):
        own = {arg.arg for arg in parameters(node.args)} | bound(*children(node))
        own -= declared_elsewhere(node)
    return [name for name in found if name not in own]


def bound(*nodes: ast.AST) -> set[str]:
    """The variables that the nodes may assign."""
    found = set()
    for node in nodes:
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            found.add(node.id)
        elif isinstance(node, Function | ast.ClassDef):
            found.add(node.name)
        elif isinstance(node, ast.alias):
            found.add(node.asname or node.name.partition(".")[0])
        elif not isinstance(node, ast.Lambda | ast.comprehension):
            found |= bound(*children(node))
    return found


def declared_elsewhere(node: ast.AST) -> set[str]:
    declarations = (part for part in walk(node) if isinstance(part, ast.Global | ast.Nonlocal))
    return {name for declaration in declarations for name in declaration.names}


def changed_objects(node: ast.AST) -> Iterator[ast.expr]:
    """The lists, dicts and tensors that the node changes in place."""
    for part in (node, *walk_scope(node)):
        if isinstance(part, ast.Subscript) and not isinstance(part.ctx, ast.Load):
            yield part.value
        elif isinstance(part, ast.Expr) and isinstance(part.value, ast.Call):
            func = part.value.func
            if isinstance(func, ast.Attribute) and func.attr in _CHANGING:
                yield func.value
        elif isinstance(part, ast.Attribute) and is_in_place_name(part.attr):
            yield part.value


def changed(*nodes: ast.AST) -> set[str]:
    """The variables whose own objects the nodes change in place."""
    found = set()
    for target in (target for node in nodes for target in changed_objects(node)):
        while isinstance(target, ast.Subscript):
            target = target.value
        if isinstance(target, ast.Name):
            found.add(target.id)
    return found


def written(*nodes: ast.AST) -> set[str]:
    return bound(*nodes) | changed(*nodes)


def surely_bound(statements: Iterable[ast.stmt]) -> set[str]:
    """The variables that are assigned whichever way the statements run to their end."""
    found = set()
    for statement in statements:
        if isinstance(statement, ast.If):
            branches = [statement.body, statement.orelse]
            ends = [b for b in branches if not (b and isinstance(b[-1], ast.Raise | ast.Return))]
            found |= set.intersection(*map(surely_bound, ends)) if ends else set()
        elif isinstance(statement, ast.With):
            found |= bound(*statement.items) | surely_bound(statement.body)
        elif isinstance(statement, Scope) or not blocks(statement):
            found |= bound(statement)
    return found


def exposed(statements: Sequence[ast.stmt], known: Iterable[str] = ()) -> list[str]:
    """The variables that the statements may read before they assign them, in order."""
    found, assigned = [], set(known)
    for statement in statements:
        inner = [] if isinstance(statement, Scope) else blocks(statement)
        header = [
            part
            for part in children(statement)
            if not isinstance(part, ast.stmt | ast.ExceptHandler)
        ]
        own = [name for part in header for name in reads(part)] if inner else reads(statement)
        found += [name for name in own if name not in assigned]
        for block in inner:
            found += exposed(block, assigned | bound(*header))
        assigned |= surely_bound([statement])
    return list(dict.fromkeys(found))


def surroundings(
    facts: Facts, statement: ast.stmt
) -> Iterator[tuple[ast.AST, list[ast.stmt], int]]:
    """Outwards to the scope: each enclosing node, its block, and the position in that block."""
    node: ast.AST = statement
    for parent in facts.ancestors(statement):
        for block in blocks(parent):
            if node in block:
                yield parent, block, block.index(node)
        if isinstance(parent, Scope):
            return
        node = parent if isinstance(parent, ast.stmt) else node


def is_bound_at(facts: Facts, name: str, statement: ast.stmt) -> bool:
    """Whether reading the variable in front of the statement cannot raise."""
    for parent, block, position in surroundings(facts, statement):
        header = [parent.target] if isinstance(parent, ast.For) else getattr(parent, "items", [])
        earlier = block[:position]
        # Had an earlier statement found it missing, the program would not have got here.
        was_read = any(name in reads(s) for s in earlier if isinstance(s, ast.Expr | ast.Assign))
        if was_read or name in surely_bound(earlier) | bound(*header):
            return True
    scope = facts.scope_of(statement)
    if not isinstance(scope, Function):
        return False
    if name in (arg.arg for arg in parameters(scope.args)):
        return True
    if name in bound(*scope.body) - declared_elsewhere(scope):
        return False
    top = facts.source.tree.body
    guarded = [s for i in top if is_main_guard(i) for s in children(i) if isinstance(s, ast.stmt)]
    return name in surely_bound([*top, *guarded]) or name not in bound(*top)


def is_main_guard(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and "__name__" in reads(statement.test)

"""What a run of statements changes, and where a statement stands."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.flow.assignments import surely_bound
from ms_port.transpiler.flow.scopes import bound, reads
from ms_port.transpiler.syntax import (
    Function,
    ScopeNode,
    blocks,
    children,
    is_in_place_name,
    walk_scope,
)

Loop = ast.For | ast.While
GROWING = frozenset({"append", "extend", "insert", "update", "add", "setdefault"})
_CHANGING = GROWING | {"pop", "clear", "remove", "reverse", "sort"}


def root(node: ast.AST) -> str | None:
    """The variable that `a.b[0].c()` starts from."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else None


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


def surroundings(
    facts: Facts, statement: ast.stmt
) -> Iterator[tuple[ast.AST, list[ast.stmt], int]]:
    """Outwards to the scope: each enclosing node, its block, and the position in that block."""
    node: ast.AST = statement
    for parent in facts.ancestors(statement):
        for block in blocks(parent):
            if node in block:
                yield parent, block, block.index(node)
        if isinstance(parent, ScopeNode):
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
    own = facts.scopes[scope]
    if name in own.variables | own.definitions:
        return name in own.parameters
    top = facts.source.tree.body
    guarded = [s for i in top if is_main_guard(i) for s in children(i) if isinstance(s, ast.stmt)]
    return name in surely_bound([*top, *guarded]) or name not in bound(*top)


def is_main_guard(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and "__name__" in reads(statement.test)

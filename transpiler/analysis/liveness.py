"""Which variables are still read after each statement of a scope."""

from __future__ import annotations

import ast
from functools import cache, cached_property

from ms_port.transpiler.syntax import Scope, blocks, children, names_in, walk, walk_scope

Names = frozenset[str]
_CLOSURES = Scope | ast.GeneratorExp


class Liveness:
    def __init__(self, scope: Scope) -> None:
        self.before: dict[ast.stmt, Names] = {}
        self.after: dict[ast.stmt, Names] = {}
        self._scope = scope
        self._reads = cache(_reads)
        self._loop_exits: list[tuple[Names, Names]] = []
        if isinstance(scope.body, list):
            self._block(scope.body, frozenset())

    @cached_property
    def always(self) -> Names:
        """Read at a time that the code does not show: by a closure, or by an importer."""
        found: set[str] = set()
        is_public = isinstance(self._scope, ast.Module | ast.ClassDef)
        for node in walk_scope(self._scope):
            if isinstance(node, _CLOSURES):
                found |= names_in(node) - _own_names(node)
            elif is_public and isinstance(node, ast.Name):
                found.add(node.id)
        return frozenset(found)

    def _block(self, body: list[ast.stmt], live: Names) -> Names:
        for statement in reversed(body):
            self.after[statement] = live
            live = self.before[statement] = self._statement(statement, live)
        return live

    def _statement(self, node: ast.stmt, live: Names) -> Names:
        if isinstance(node, Scope):
            return live
        reads = self._reads(node)
        if isinstance(node, ast.Return | ast.Raise):
            return reads
        if isinstance(node, ast.Break | ast.Continue) and self._loop_exits:
            return self._loop_exits[-1][isinstance(node, ast.Continue)]
        if isinstance(node, ast.For | ast.AsyncFor | ast.While):
            repeated = reads if isinstance(node, ast.While) else frozenset()
            head = self._block(node.orelse, live) | repeated
            for _ in range(2):
                self._loop_exits.append((live, head))
                head |= self._block(node.body, head) - bound_by(node)
                self._loop_exits.pop()
            return head | reads
        if isinstance(node, ast.If):
            return reads | self._block(node.body, live) | self._block(node.orelse, live)
        if isinstance(node, ast.With):
            return reads | self._block(node.body, live)
        if blocks(node):  # try and match: any part may run after any other
            live |= names_in(node)
            return live.union(*(self._block(block, live) for block in blocks(node)))
        return live - bound_by(node) | reads


def bound_by(statement: ast.stmt) -> set[str]:
    """The variables that an assignment or a loop header binds."""
    if isinstance(statement, ast.Assign):
        targets = statement.targets
    elif isinstance(statement, ast.For) or (
        isinstance(statement, ast.AnnAssign) and statement.value
    ):
        targets = [statement.target]
    else:
        return set()
    nodes = [node for target in targets for node in walk(target)]
    return {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}


def _reads(statement: ast.stmt) -> Names:
    """What the statement reads itself, apart from the blocks in it."""
    parts = [part for part in children(statement) if isinstance(part, ast.expr | ast.withitem)]
    names = (node for part in parts for node in walk(part) if isinstance(node, ast.Name))
    is_update = isinstance(statement, ast.AugAssign)
    return frozenset(name.id for name in names if is_update or isinstance(name.ctx, ast.Load))


def _own_names(scope: ast.AST) -> set[str]:
    nodes = list(walk(scope))
    stored = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    shared = {name for n in nodes if isinstance(n, ast.Global | ast.Nonlocal) for name in n.names}
    return (stored | {node.arg for node in nodes if isinstance(node, ast.arg)}) - shared

"""Finds where a top-level statement of the support package names something outside itself."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate

from ms_port.transpiler.syntax import children

_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_Named = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


@dataclass(frozen=True)
class Reference:
    """A global name with the attributes that follow it, such as `init.uniform_`."""

    parts: tuple[str, ...]
    start: int
    ends: tuple[int, ...]  # of each part
    hidden: frozenset[str]  # the local names at that place
    on_import: bool  # evaluated as the module is imported
    form: str = "{}"  # how another name is written here


@dataclass(frozen=True)
class _Scope:
    enclosing: frozenset[str] = frozenset()  # what a function that is defined here would see
    hidden: frozenset[str] = frozenset()
    on_import: bool = True
    is_class: bool = False

    def inner(self, names: Iterable[str], on_import: bool) -> _Scope:
        local = self.enclosing.union(names)
        return _Scope(local, local, on_import)


class Code:
    """A module's bytes, by the positions that `ast` gives."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self._lines = [0, 0, *accumulate(map(len, data.splitlines(keepends=True)))]

    def line_start(self, line: int) -> int:
        return self._lines[line]

    def line(self, line: int) -> bytes:
        return self.data[self._lines[line] : self._lines[line + 1]]

    def start(self, node: ast.expr | ast.stmt | ast.alias) -> int:
        return self._lines[node.lineno] + node.col_offset

    def end(self, node: ast.expr | ast.stmt | ast.alias) -> int:
        return self._lines[node.end_lineno or 0] + (node.end_col_offset or 0)


def is_relative_import(node: ast.AST) -> bool:
    return isinstance(node, ast.ImportFrom) and node.level > 0


def bound_names(nodes: Iterable[ast.AST]) -> Iterator[str]:
    """What these bind in their own scope. The bundler moves relative imports, so not those."""
    for node in nodes:
        if isinstance(node, _Named):
            yield node.name
        elif isinstance(node, ast.alias):
            yield node.asname or node.name.partition(".")[0]
        elif isinstance(node, ast.Name):
            if not isinstance(node.ctx, ast.Load):
                yield node.id
        elif isinstance(node, ast.comprehension):
            yield from bound_names(node.ifs)
        elif not (isinstance(node, ast.Lambda) or is_relative_import(node)):
            if isinstance(node, ast.ExceptHandler) and node.name:
                yield node.name
            yield from bound_names(children(node))


def references_in(statement: ast.stmt, code: Code) -> list[Reference]:
    """Where it binds a global name counts too, so that the name can be changed."""
    finder = _Finder(code)
    finder.visit([statement], _Scope())
    return finder.found


class _Finder:
    def __init__(self, code: Code) -> None:
        self.code = code
        self.found: list[Reference] = []

    def visit(self, nodes: Iterable[ast.AST | None], scope: _Scope) -> None:
        for node in nodes:
            if isinstance(node, ast.Name | ast.Attribute):
                self._dotted(node, scope)
            elif isinstance(node, _Function):
                self._function(node, scope)
            elif isinstance(node, ast.ClassDef):
                self._class(node, scope)
            elif isinstance(node, _Comprehension):
                self._comprehension(node, scope)
            elif isinstance(node, ast.AnnAssign):
                self.visit([node.target, node.value], scope)
                self.visit([node.annotation], replace(scope, on_import=False))
            elif isinstance(node, ast.Global):
                self._words(node.names, self.code.start(node), b"global", scope)
            elif isinstance(node, ast.alias):
                self._import(node, scope)
            elif node and not is_relative_import(node):
                self.visit(children(node), scope)

    def _add(
        self, parts: list[str], start: int, ends: list[int], scope: _Scope, form: str = "{}"
    ) -> None:
        if parts[0] not in scope.hidden:
            where = (start, tuple(ends), scope.hidden, scope.on_import)
            self.found.append(Reference(tuple(parts), *where, form))

    def _dotted(self, node: ast.expr, scope: _Scope) -> None:
        parts, ends = list[str](), list[int]()
        while isinstance(node, ast.Attribute):
            parts, ends, node = [node.attr, *parts], [self.code.end(node), *ends], node.value
        if not isinstance(node, ast.Name):
            self.visit([node], scope)
        elif isinstance(node.ctx, ast.Load) or not scope.is_class:
            self._add([node.id, *parts], self.code.start(node), [self.code.end(node), *ends], scope)

    def _words(self, names: list[str], position: int, keyword: bytes, scope: _Scope) -> None:
        """For names that `ast` gives no position."""
        position = self.code.data.index(keyword, position) + len(keyword)
        for name in () if scope.is_class else names:
            start = self.code.data.index(name.encode(), position)
            position = start + len(name.encode())
            self._add([name], start, [position], scope)

    def _import(self, node: ast.alias, scope: _Scope) -> None:
        if not scope.is_class:
            span = (self.code.start(node), [self.code.end(node)])
            self._add(list(bound_names([node])), *span, scope, f"{node.name} as {{}}")

    def _function(self, node: _Function, scope: _Scope) -> None:
        given = node.args
        listed = [*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg]
        parameters = list(filter(None, listed))
        self.visit([*given.defaults, *given.kw_defaults], scope)
        body: list[ast.AST] = [node.body] if isinstance(node, ast.Lambda) else [*node.body]
        if not isinstance(node, ast.Lambda):
            self._words([node.name], self.code.start(node), b"def", scope)
            self.visit(node.decorator_list, scope)
            annotations = [node.returns, *(parameter.annotation for parameter in parameters)]
            self.visit(annotations, replace(scope, on_import=False))
        local = {*(parameter.arg for parameter in parameters), *bound_names(body)}
        for statement in body:
            if isinstance(statement, ast.Global):
                local -= set(statement.names)
        self.visit(body, scope.inner(local, on_import=False))

    def _class(self, node: ast.ClassDef, scope: _Scope) -> None:
        self._words([node.name], self.code.start(node), b"class", scope)
        self.visit([*node.decorator_list, *node.bases, *node.keywords], scope)
        inside = replace(scope, hidden=scope.enclosing, is_class=True)
        for statement in node.body:
            self.visit([statement], inside)
            inside = replace(inside, hidden=inside.hidden.union(bound_names([statement])))

    def _comprehension(self, node: _Comprehension, scope: _Scope) -> None:
        first, *others = node.generators
        self.visit([first.iter], scope)
        inside = scope.inner(bound_names(each.target for each in node.generators), scope.on_import)
        results = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        self.visit([*first.ifs, *others, *results], inside)

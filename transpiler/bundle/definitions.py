"""Splits a module of the support package into imports and top-level definitions."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from ms_port.transpiler.bundle.references import (
    Code,
    Reference,
    bound_names,
    is_relative_import,
    references_in,
)
from ms_port.transpiler.errors import RuleError
from ms_port.transpiler.syntax import dotted

Dotted = tuple[str, ...]  # a path from the top of the package


@dataclass(frozen=True)
class Symbol:
    """A top-level name of a support module."""

    module: Dotted
    name: str


@dataclass(frozen=True)
class Library:
    """`from origin import name`, or `import name` if there is no origin."""

    origin: str
    name: str


_EXTRA_MARK = b"# Bundled only with:"
Imports = dict[str, Symbol | Library]


@dataclass(frozen=True, eq=False)
class Extra:
    """A statement or method that only matters to ports that have one of some other definitions."""

    block: list[ast.stmt]
    node: ast.stmt
    triggers: frozenset[str]
    mark: tuple[int, int]  # the line that says so
    span: tuple[int, int]  # with the comments and blank lines above it


@dataclass(eq=False)
class Definition:
    """A top-level statement, with the comments above it."""

    module: Module
    node: ast.stmt
    names: tuple[str, ...]  # what it binds or, like `TABLE.update(...)`, changes
    start: int
    end: int
    follows_closely: bool  # no blank line comes before it

    @cached_property
    def references(self) -> list[Reference]:
        return references_in(self.node, self.module.code)

    @cached_property
    def imports(self) -> Imports:
        """Relative imports in its body. A bundle has no cycles, so they move to the top."""
        return {
            name: target
            for _, node in self.inner_imports
            for name, target in self.module.imported_by(node)
        }

    @cached_property
    def inner_imports(self) -> list[tuple[list[ast.stmt], ast.stmt]]:
        """Each with the block that holds it."""
        statements = self._statements() if b"from ." in self._text else ()
        return [(block, node) for block, node in statements if is_relative_import(node)]

    @cached_property
    def extras(self) -> list[Extra]:
        code, found = self.module.code, []
        for block, node in self._statements() if _EXTRA_MARK in self._text else ():
            first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
            if (above := code.line(first - 1).strip()).startswith(_EXTRA_MARK):
                triggers = above.removeprefix(_EXTRA_MARK).decode().replace(",", " ").split()
                mark = code.line_start(first - 1), code.line_start(first)
                while code.line(first - 1).strip()[:1] in (b"", b"#"):
                    first -= 1
                span = code.line_start(first), code.line_start((node.end_lineno or 0) + 1)
                found.append(Extra(block, node, frozenset(triggers), mark, span))
        return found

    @property
    def _text(self) -> bytes:
        return self.module.code.data[self.start : self.end]

    def _statements(self) -> Iterator[tuple[list[ast.stmt], ast.stmt]]:
        for node in ast.walk(self.node):
            for block in (getattr(node, part, None) for part in ("body", "orelse", "finalbody")):
                if isinstance(block, list):
                    yield from ((block, statement) for statement in block)


@dataclass(eq=False)
class Module:
    path: Dotted
    is_package: bool
    code: Code
    docstring: str = ""
    listed: list[str] | None = None  # its `__all__`
    imports: Imports = field(default_factory=dict)
    submodule_imports: list[str] = field(default_factory=list)  # as in `import urllib.parse`
    definitions: dict[str, list[Definition]] = field(default_factory=dict)

    @cached_property
    def rebound(self) -> set[str]:
        """Names in `global` statements. Importing one from another file would freeze its value."""
        nodes = ast.walk(ast.parse(self.code.data)) if b"global " in self.code.data else ()
        return {name for node in nodes if isinstance(node, ast.Global) for name in node.names}

    def imported_by(self, node: ast.stmt) -> Iterator[tuple[str, Symbol | Library]]:
        if isinstance(node, ast.Import):
            for alias in node.names:
                name = alias.name if alias.asname else alias.name.partition(".")[0]
                yield alias.asname or name, Library("", name)
        elif isinstance(node, ast.ImportFrom):
            above = self.path[: len(self.path) + self.is_package - node.level]
            origin = (*above, *node.module.split(".")) if node.module else above
            for alias in node.names:
                own, library = Symbol(origin, alias.name), Library(node.module or "", alias.name)
                yield alias.asname or alias.name, own if node.level else library


def parse_module(path: Dotted, data: bytes, is_package: bool = False) -> Module:
    code = Code(data.replace(b"\r\n", b"\n"))
    tree = ast.parse(code.data, ".".join(path))
    module = Module(path, is_package, code, ast.get_docstring(tree) or "")
    start, last = 0, None
    for node in tree.body:
        end = code.line_start((node.end_lineno or 0) + 1)
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            if last:  # the docstring of a constant
                last.end = end
        elif isinstance(node, ast.Import | ast.ImportFrom):
            _add_imports(module, [node])
        elif isinstance(node, ast.If) and _holds_imports_for_types(node):
            _add_imports(module, node.body)
        elif (names := _subjects(module, node)) == ("__all__",):
            module.listed = ast.literal_eval(next(n for n in ast.walk(node) if type(n) is ast.List))
        else:
            first = end - len(code.data[start:end].lstrip(b"\n"))
            last = Definition(module, node, names, first, end, follows_closely=first == start)
            for name in names:
                module.definitions.setdefault(name, []).append(last)
        start = end
    return module


def _add_imports(module: Module, statements: list[ast.stmt]) -> None:
    for node in statements:
        module.imports.update(module.imported_by(node))
        if isinstance(node, ast.Import):
            plain = (alias.name for alias in node.names if not alias.asname)
            module.submodule_imports += [name for name in plain if "." in name]


def _holds_imports_for_types(node: ast.If) -> bool:
    is_for_types = dotted(node.test) in ("TYPE_CHECKING", "typing.TYPE_CHECKING")
    return is_for_types and not node.orelse and all(map(is_relative_import, node.body))


def _subjects(module: Module, node: ast.stmt) -> tuple[str, ...]:
    """A statement that binds nothing goes with the first name of its module that it mentions."""
    if names := tuple(dict.fromkeys(bound_names([node]))):
        return names
    for reference in references_in(node, module.code):
        if reference.parts[0] in module.definitions:
            return reference.parts[:1]
    raise RuleError(
        f"support/{'/'.join(module.path)}.py:{node.lineno}: this statement belongs to no "
        "definition, so no port would get it"
    )

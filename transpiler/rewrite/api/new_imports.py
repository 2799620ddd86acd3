"""Renders a file, with the imports that its new code turns out to need."""

from __future__ import annotations

import ast
import posixpath
import sys
from itertools import zip_longest

from ms_port.transpiler.index.summarise import imported_name
from ms_port.transpiler.rewrite.api.imports import importing, is_still_needed
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rewrite.engine.edits import Indented, Line, Place, Position
from ms_port.transpiler.rewrite.engine.printer import Text
from ms_port.transpiler.rulebook.model import LIBRARIES, SUPPORT_PACKAGE
from ms_port.transpiler.rulebook.templates import expression
from ms_port.transpiler.source.file_kinds import is_notebook
from ms_port.transpiler.source.files import folder_of
from ms_port.transpiler.syntax import first_line

_Import = ast.Import | ast.ImportFrom


def render_with_imports(draft: Draft) -> str:
    writer = _ImportWriter(draft)
    head, tail = draft.renderer.render(writer.position)
    text = draft.renderer.own_lines(writer.lines())
    if writer.drop_later_copies():
        head, tail = draft.renderer.render(writer.position)
    return head + text + tail


class _ImportWriter:
    def __init__(self, draft: Draft) -> None:
        self.draft, self.facts, self.libraries = draft, draft.facts, draft.libraries
        self.plan = draft.facts.context.layout.support_import(draft.facts.module)
        self.position = Position(self._offset(), Place.IMPORTS)
        self._added: list[str] = []

    def _offset(self) -> int:
        """Where the first torch import was, or else after the leading imports."""
        body, source = self.draft.source.tree.body, self.draft.source
        offset = source.line_starts[first_line(body[0]) - 1] if body else len(source.text)
        for statement, following in zip_longest(body, body[1:]):
            is_import, is_preamble = isinstance(statement, _Import), _must_lead(statement)
            if isinstance(statement, _Import) and not is_preamble and self._must_follow(statement):
                return max(offset, source.line_starts[statement.lineno - 1])
            if not (is_import or is_preamble):
                break
            offset = source.line_starts[statement.end_lineno or statement.lineno]
            if following and following.lineno == statement.end_lineno and not _must_lead(following):
                if not is_preamble:
                    return source.line_starts[statement.lineno - 1]
                semicolon = source.span(statement)[1], source.span(following)[0]
                self.draft.edits.replace_text(*semicolon, source.newline)
                return semicolon[1]
        return offset

    def _must_follow(self, statement: _Import) -> bool:
        """An import of the project's own files may need the search path that our lines set."""
        if self.draft.edits.is_replaced(statement):
            return True
        names = [alias.name for alias in statement.names]
        if isinstance(statement, ast.ImportFrom):
            names = [imported_name(statement, None)]
        roots = {name.partition(".")[0] for name in names}
        return self.plan.levels_up is not None and not roots <= sys.stdlib_module_names

    def lines(self) -> list[Line]:
        libraries, plan = self.libraries, self.plan
        aliases = (
            binding for binding in self.facts.torch_bindings if isinstance(binding, ast.alias)
        )
        if any(is_still_needed(self.draft, alias) for alias in aliases):
            self._forget_imports_below(list(libraries.already_imported))  # its value may need one
        uses_support = SUPPORT_PACKAGE in libraries.chosen.keys() - libraries.already_imported
        search: list[Line] = []
        if plan.levels_up is not None and (uses_support or self._imports_torch_users()):
            search = [self._search_path_line()]
        self._added = [name for name in libraries.chosen if name not in libraries.already_imported]
        lines: list[Line] = []
        inner: dict[str, list[ast.alias]] = {}
        for library, (target, _) in LIBRARIES.items():
            if library in self._added and library != SUPPORT_PACKAGE:
                package, _, last = target.rpartition(".")
                if package:
                    inner.setdefault(package, []).append(self._alias(library, last))
                else:
                    lines.append(ast.Import([self._alias(library, last)]))
        lines += [ast.ImportFrom(package, names, 0) for package, names in inner.items()]
        return lines + (self._support_lines(search) if uses_support else search)

    def _alias(self, library: str, imported: str) -> ast.alias:
        chosen = self.libraries.chosen[library]
        return ast.alias(imported, None if chosen == imported else chosen)

    def _support_lines(self, search: list[Line]) -> list[Line]:
        names, origin = [self._alias(SUPPORT_PACKAGE, SUPPORT_PACKAGE)], self.plan.origin
        direct = ast.ImportFrom(origin, names, 0) if origin else ast.Import(names)
        if self.plan.script_origin is None:
            return [*search, direct]
        return [
            ast.If(Text("__package__"), [], []),
            Indented(direct),
            "else:  # run as a script",
            *map(Indented, [*search, ast.Import(names)]),
        ]

    def _imports_torch_users(self) -> bool:
        """Whether the script imports project files, which may need the support package."""
        project, module = self.draft.project, self.facts.module
        if self.facts.context.layout.has_libraries:
            return True
        if SUPPORT_PACKAGE in self.draft.source.text:
            return False  # a port already
        imported = project.summaries[module].imported_modules
        starts = (project.modules.import_start(module, name) for name in imported)
        return project.usage.uses_torch and any(start is not None for start in starts)

    def _search_path_line(self) -> Line:
        wanted = self.facts.context.layout.search_folder(self.plan)
        path = self.draft.project.paths[self.facts.module]
        relative = posixpath.relpath(f"/root/{wanted}", f"/root/{folder_of(path)}")
        for library in ("sys", "os"):
            self.libraries.spell(library)
        self._forget_imports_below(["sys", "os"])
        if is_notebook(path):  # it has no `__file__`, and its kernel starts in its folder
            folder = "os.path.abspath(folder)"
        else:
            folder = "os.path.join(os.path.dirname(__file__), folder)"
        # Converted libraries must come before the installed ones, but after the script's folder.
        is_first = self.facts.context.layout.has_libraries
        code = f"sys.path.insert(1, {folder})" if is_first else f"sys.path.append({folder})"
        return ast.Expr(expression(code, folder=ast.Constant(relative)))

    def _forget_imports_below(self, libraries: list[str]) -> None:
        for library in libraries:
            starts = (self.draft.source.span(a)[0] for a in self.libraries.imports_of(library))
            if min(starts, default=0) >= self.position.offset:
                self.libraries.already_imported.discard(library)

    def drop_later_copies(self) -> bool:
        """Of the imports that were added. Returns whether there were any."""
        facts, source = self.facts, self.draft.source
        copies = {
            alias
            for library in self._added
            if self.libraries.chosen[library] == library
            for alias in self.libraries.imports_of(library)
        }
        statements = [
            statement
            for statement in source.tree.body
            if isinstance(statement, _Import) and not copies.isdisjoint(statement.names)
        ]
        if is_notebook(self.draft.project.paths[facts.module]):
            return False  # its cells may be run one by one
        for statement in statements:
            if not self.draft.edits.is_replaced(statement):
                kept = [alias for alias in statement.names if alias not in copies]
                self.draft.edits.replace_statement(
                    statement, [importing(statement, kept)] * bool(kept)
                )
        return bool(statements)


def _must_lead(statement: ast.stmt) -> bool:
    is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_docstring or getattr(statement, "module", None) == "__future__"

"""Removes the torch imports, and adds those that the port needs."""

from __future__ import annotations

import ast
import posixpath
from collections import defaultdict
from itertools import zip_longest

from ms_port.transpiler.index.layout import SupportImport
from ms_port.transpiler.rewrite.api.references import value_of
from ms_port.transpiler.rewrite.engine.draft import Port
from ms_port.transpiler.rewrite.engine.edits import Line, assignment
from ms_port.transpiler.rewrite.engine.library_names import LIBRARY_IMPORTS
from ms_port.transpiler.rewrite.engine.printer import Text
from ms_port.transpiler.source.file_kinds import is_notebook
from ms_port.transpiler.source.files import folder_of

_Import = ast.Import | ast.ImportFrom


def remove_torch_imports(port: Port) -> None:
    facts = port.facts
    dropped: defaultdict[ast.AST, list[ast.alias]] = defaultdict(list)
    for binding in facts.torch_bindings:
        if isinstance(binding, ast.alias):
            dropped[facts.parents[binding]].append(binding)
        else:
            port.edits.replace_statement(binding, [])
    for statement in facts.all(ast.Import, ast.ImportFrom):
        assert isinstance(statement, _Import)
        _warn_of_torch_library(port, statement)
        if statement in dropped:
            _drop(port, statement, dropped[statement])


def _drop(port: Port, statement: _Import, aliases: list[ast.alias]) -> None:
    lines: list[Line] = []
    kept = [alias for alias in statement.names if alias not in aliases]
    if kept:
        listed = ", ".join(map(ast.unparse, kept))
        origin = ""
        if isinstance(statement, ast.ImportFrom):
            origin = f"from {'.' * statement.level}{statement.module or ''} "
        lines.append(f"{origin}import {listed}")
    for alias in aliases:
        if _is_still_needed(port, alias):
            value = value_of(port, statement, port.facts.torch_bindings[alias])
            lines.append(assignment(value, Text(bound_name(alias))))
    port.edits.replace_statement(statement, lines)


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _is_still_needed(port: Port, alias: ast.alias) -> bool:
    """Whether something reads the name in a way that could not be traced to this import."""
    name, target = bound_name(alias), port.facts.torch_bindings[alias]
    summary = port.project.summaries[port.facts.module]
    if name in (summary.exported or ()):
        return True
    if name in port.facts.plain_names_read and name not in port.libraries.bindings:
        return True  # imports in two branches bind it to different things
    if port.project.is_torch_namespace(target) or name == "*":
        return False
    is_reexport = port.facts.module in port.project.packages and name not in port.facts.names_read
    if summary.variables.get(name) and name in port.project.imported_names:
        return True  # bound to something else too, so other files cannot trace it
    by_text = {"eval", "exec", "globals"} & port.facts.names_read
    return (
        is_reexport
        or bool(by_text)
        or (name in port.libraries.bindings and name in port.facts.plain_names_read)
    )


def _warn_of_torch_library(port: Port, statement: _Import) -> None:
    if isinstance(statement, ast.ImportFrom):
        names = [] if statement.level else [statement.module or ""]
    else:
        names = [alias.name for alias in statement.names]
    for name in names:
        library = name.partition(".")[0]
        if library in port.book.names.torch_libraries:
            if port.project.import_start(port.facts.module, library) is None:
                message = f"{library} works on torch tensors, so the port cannot use it"
                port.warn(
                    statement, "MP103", message, "convert its source too, or replace the calls"
                )


def add_imports(port: Port, text: str, marker: str) -> str:
    """Put the imports that the rendered text turned out to need in place of `marker`."""
    lines = _import_lines(port)
    newline = port.source.newline
    return text.replace(marker, "".join(line + newline for line in lines), 1)


def reserve_place(port: Port, marker: str) -> None:
    """The new imports go where the first torch import was, or else after the leading imports."""
    body, source = port.source.tree.body, port.source
    must_come_first = _support_plan(port).levels_up is not None
    offset = source.line_starts[first_line(body[0]) - 1] if body else len(source.text)
    for statement, following in zip_longest(body, body[1:]):
        is_import = isinstance(statement, _Import)
        is_preamble = _must_lead(statement)
        if is_import and not is_preamble and (must_come_first or port.edits.is_replaced(statement)):
            offset = max(offset, source.line_starts[statement.lineno - 1])
            break
        if not (is_import or is_preamble):
            break
        offset = source.line_starts[statement.end_lineno or statement.lineno]
        if following and following.lineno == statement.end_lineno and not _must_lead(following):
            if is_preamble:  # the semicolon becomes a line break
                between = source.span(statement)[1], source.span(following)[0]
                port.edits.replace_text(*between, source.newline + marker)
                return
            offset = source.line_starts[statement.lineno - 1]
            break
    port.edits.replace_text(offset, offset, marker, order=-1)


def _must_lead(statement: ast.stmt) -> bool:
    is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_docstring or getattr(statement, "module", None) == "__future__"


def first_line(statement: ast.stmt) -> int:
    return min(node.lineno for node in [statement, *getattr(statement, "decorator_list", ())])


def _support_plan(port: Port) -> SupportImport:
    return port.facts.context.layout.support_import(port.facts.module)


def _import_lines(port: Port) -> list[str]:
    libraries, plan = port.libraries, _support_plan(port)
    aliases = (binding for binding in port.facts.torch_bindings if isinstance(binding, ast.alias))
    if libraries.already_imported and any(_is_still_needed(port, alias) for alias in aliases):
        libraries.already_imported.clear()  # an assignment may need one before the file's own line
    uses_support = (
        "ms_support" in libraries.chosen and "ms_support" not in libraries.already_imported
    )
    search = []
    if plan.levels_up is not None and (uses_support or _imports_torch_users(port)):
        search = [_search_path_line(port, plan)]
    missing = {k: v for k, v in libraries.chosen.items() if k not in libraries.already_imported}
    lines, from_mindspore = [], []
    for library, (target, _) in LIBRARY_IMPORTS.items():
        if library in missing and library != "ms_support":
            last = target.rpartition(".")[2]
            spelled = last if missing[library] == last else f"{last} as {missing[library]}"
            if "." in target:
                from_mindspore.append(spelled)
            else:
                lines.append(f"import {spelled}")
    if from_mindspore:
        lines.append(f"from mindspore import {', '.join(from_mindspore)}")
    if not uses_support:
        return lines + search
    name = (
        "ms_support"
        if missing["ms_support"] == "ms_support"
        else f"ms_support as {missing['ms_support']}"
    )
    direct = f"from {plan.origin} import {name}" if plan.origin else f"import {name}"
    if plan.script_origin is None:
        return [*lines, *search, direct]
    as_script = [f"    {line}" for line in (*search, f"import {name}")]
    return [*lines, "if __package__:", f"    {direct}", "else:  # run as a script", *as_script]


def _imports_torch_users(port: Port) -> bool:
    """Whether the script imports project files, which may need the support package."""
    project, module = port.project, port.facts.module
    if "ms_support" in port.source.text:
        return False  # a port already
    imported = project.summaries[module].imported_modules
    return project.uses_torch and any(project.import_start(module, n) is not None for n in imported)


def _search_path_line(port: Port, plan: SupportImport) -> str:
    wanted = port.facts.context.layout.search_folder(plan)
    path = port.project.paths[port.facts.module]
    relative = posixpath.relpath(f"/root/{wanted}", f"/root/{folder_of(path)}")
    sys, os = (_spell_early(port, library) for library in ("sys", "os"))
    if is_notebook(path):  # it has no `__file__`, and its kernel starts in its folder
        return f'{sys}.path.append({os}.path.abspath("{relative}"))'
    return f'{sys}.path.append({os}.path.join({os}.path.dirname(__file__), "{relative}"))'


def _spell_early(port: Port, library: str) -> str:
    """For a line above the file's own imports. Importing a module twice does no harm."""
    libraries = port.libraries
    plain = [
        alias
        for statement in port.facts.all(ast.Import)
        for alias in statement.names
        if alias.name.partition(".")[0] == library and not alias.asname
    ]
    if plain and libraries.bindings[library] == len(plain):
        libraries.chosen[library] = library
    spelled = libraries.spell(library)
    libraries.already_imported.discard(library)
    return spelled

"""Removes the torch imports."""

from __future__ import annotations

import ast
from collections import defaultdict

from ms_port.transpiler.flow.scopes import bound_name
from ms_port.transpiler.rewrite.api.references import value_of
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rewrite.engine.edits import Line, assignment
from ms_port.transpiler.rewrite.engine.printer import Text
from ms_port.transpiler.syntax import dotted

_Import = ast.Import | ast.ImportFrom


def remove_torch_imports(draft: Draft) -> None:
    facts = draft.facts
    dropped: defaultdict[ast.AST, list[ast.alias]] = defaultdict(list)
    for binding in (*facts.torch_bindings, *facts.covered_imports):
        if isinstance(binding, ast.alias):
            dropped[facts.parents[binding]].append(binding)
        elif isinstance(binding, ast.Assign) and _is_for_other_files(draft, binding):
            value = value_of(draft, binding, facts.torch_bindings[binding])
            draft.edits.replace_statement(binding, [assignment(value, binding.targets[0])])
        else:
            draft.edits.replace_statement(binding, [])
    for statement in facts.all(ast.Import, ast.ImportFrom):
        assert isinstance(statement, _Import)
        _warn_of_torch_library(draft, statement)
        if statement in dropped:
            _drop(draft, statement, dropped[statement])


def _is_for_other_files(draft: Draft, alias: ast.Assign) -> bool:
    """As a backend's `lib = torch` is, which they may reach in ways that cannot be traced."""
    name = dotted(alias.targets[0])
    return name not in draft.facts.names_read and name in draft.project.usage.attributes_used


def _drop(draft: Draft, statement: _Import, aliases: list[ast.alias]) -> None:
    lines: list[Line] = []
    kept = [alias for alias in statement.names if alias not in aliases]
    for alias in aliases:
        package = ast.alias(bound_name(alias))
        if alias in draft.facts.covered_imports and package.name in draft.facts.plain_names_read:
            kept.append(package)
    if kept:
        lines.append(importing(statement, kept))
    for alias in aliases:
        if alias in draft.facts.torch_bindings and is_still_needed(draft, alias):
            value = value_of(draft, statement, draft.facts.torch_bindings[alias])
            lines.append(assignment(value, Text(bound_name(alias))))
    draft.edits.replace_statement(statement, lines)


def importing(statement: _Import, aliases: list[ast.alias]) -> _Import:
    """The same statement with other names."""
    if isinstance(statement, ast.Import):
        return ast.Import(aliases)
    return ast.ImportFrom(statement.module, aliases, statement.level)


def is_still_needed(draft: Draft, alias: ast.alias) -> bool:
    """Whether something reads the name in a way that could not be traced to this import."""
    name, target = bound_name(alias), draft.facts.torch_bindings[alias]
    summary = draft.project.summaries[draft.facts.module]
    if name in (summary.exported or ()):
        return True
    if name in draft.facts.plain_names_read and name not in draft.libraries.bindings:
        return True  # imports in two branches bind it to different things
    is_public = draft.project.is_library and not draft.book.is_namespace(target)
    if summary.variables.get(name) and (is_public or name in draft.project.usage.imported_names):
        return True  # bound to something else too, so other files cannot trace it
    if draft.book.is_namespace(target) or name == "*":
        return False
    is_reexport = (
        draft.facts.module in draft.project.modules.packages and name not in draft.facts.names_read
    )
    by_text = {"eval", "exec", "globals"} & draft.facts.names_read
    return (
        is_reexport
        or bool(by_text)
        or (name in draft.libraries.bindings and name in draft.facts.plain_names_read)
    )


def _warn_of_torch_library(draft: Draft, statement: _Import) -> None:
    if isinstance(statement, ast.ImportFrom):
        names = [] if statement.level else [f"{statement.module}.{a.name}" for a in statement.names]
    else:
        names = [alias.name for alias in statement.names]
    for name in names:
        library = name.partition(".")[0]
        remedy = draft.facts.context.torch_libraries.get(library)
        if remedy and not draft.book.covers(name) and not _is_optional_and_idle(draft, statement):
            if draft.project.modules.import_start(draft.facts.module, library) is None:
                message = f"{library} works on torch tensors, so the port cannot use it"
                draft.warn(statement, "MP103", message, remedy)


def _is_optional_and_idle(draft: Draft, statement: _Import) -> bool:
    """In a `try` that expects it to fail, and with no use that the rules leave to the library."""
    facts = draft.facts
    if (
        not isinstance(attempt := facts.parents[statement], ast.Try)
        or statement not in attempt.body
    ):
        return False
    if not all(isinstance(line, _Import) for line in attempt.body):
        return False  # what else it does may mark the library as there
    names = {bound_name(a) for a in statement.names if a not in facts.torch_bindings}
    reads = (name for name in facts.all(ast.Name) if name.id in names)
    return "*" not in names and all(
        any(node in facts.references for node in (name, *facts.ancestors(name))) for name in reads
    )

"""`eval`, `import_module` and their like, of text that may name something of torch."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable

from ms_port.transpiler.index.summarise import IMPORTERS
from ms_port.transpiler.rewrite.api.references import namespace_value, unsupported, value_of
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rewrite.reflection.code_in_text import convert_code
from ms_port.transpiler.rulebook.model import LIBRARIES, TENSOR
from ms_port.transpiler.rulebook.templates import expression
from ms_port.transpiler.syntax import NOT_LITERAL, ScopeNode, literal, walk

_DOTTED_NAME = re.compile(r"\w+(?:\.\w*)+")
_METHOD = re.compile(r"(\w*)[])]?\.(\w+)\(")


def rewrite_evaluation(draft: Draft) -> None:
    for call in draft.facts.all(ast.Call):
        name = draft.facts.type_of(call.func).name
        if len(call.args) != 1 or call.keywords or call in draft.facts.references:
            continue
        if name in ("eval", "exec"):
            if not convert_code(draft, call.args[0], _aliases(draft)):
                _evaluate(draft, call)
        elif name.endswith(IMPORTERS[0]) and literal(call.args[0]) is NOT_LITERAL:
            _import(draft, call)
    _show_targets(draft)


def _show_targets(draft: Draft) -> None:
    """Above the file's first statement that has a library import what settings name."""
    facts, book = draft.facts, draft.book
    calls = [c for c in facts.all(ast.Call) if facts.type_of(c.func).name in book.names.locators]
    if not calls:
        return
    first, table = min(calls, key=facts.source.span), ast.Dict([], [])
    for name in sorted(filter(book.covers, facts.context.quoted)):
        public = book.public_name(name)
        is_class = name.rpartition(".")[2][:1].isupper()
        is_torchs = name.partition(".")[0] in book.names.never_the_projects
        if public in book.rules or (is_class and is_torchs):  # which warns if it has no rule
            table.keys.append(ast.Constant(name))
            table.values.append(value_of(draft, first, public))
    if table.keys:
        *_, statement, _ = (first, *facts.ancestors(first))
        assert isinstance(statement, ast.stmt)
        gap = ["", ""] if isinstance(statement, ScopeNode) else []
        shown = ast.Expr(draft.idiom("show_targets", table=table))
        draft.edits.insert_before(statement, shown, *gap)


def _evaluate(draft: Draft, call: ast.Call) -> None:
    """The text gets stand-ins under the names that the file had for torch's namespaces."""
    keys: list[ast.expr | None] = []
    values: list[ast.expr] = []
    for star in _star_sources(draft):
        keys.append(None)
        values.append(expression("vars(names)", names=namespace_value(draft, star, ())))
    keys.append(None)
    values.append(expression("globals()"))
    written = {name for text in _texts_in(call) for name in _DOTTED_NAME.findall(text)}
    for alias, namespace in sorted(_aliases(draft).items()):
        names = draft.facts.context.quoted | written
        paths = [name.partition(".")[2] for name in names if name.startswith(f"{alias}.")]
        if paths or alias in LIBRARIES:  # the port's own `nn` must not answer for torch's
            keys.append(ast.Constant(alias))
            in_text = f"{namespace}, named in text that the project does not hold,"
            values.append(
                _for_paths(draft, call, namespace, paths) if paths else unsupported(draft, in_text)
            )
    if values[1:]:
        draft.edits.replace(call, _among(draft, call, ast.Dict(keys, values)))
    _warn_of_methods(draft, call)


def _among(draft: Draft, call: ast.Call, names: ast.Dict) -> ast.expr:
    if draft.facts.type_of(call.func).name == "exec":
        return draft.idiom("execute", text=call.args[0], names=names)
    # A module's locals are its globals, and would hide the stand-ins.
    is_at_top = isinstance(draft.facts.scope_of(call), ast.Module)
    local = [] if is_at_top else [expression("locals()")]
    return ast.Call(call.func, [*call.args, names, *local], [])


def _aliases(draft: Draft) -> dict[str, str]:
    project, module = draft.project, draft.facts.module
    related = [module, *project.names.star_neighbours.get(module, ())]
    names = {
        name
        for key in related
        if key in project.summaries
        for name in project.summaries[key].imports
    }
    targets = ((name, project.names.lookup(module, name)) for name in names)
    return {
        name: found.name for name, found in targets if found and draft.book.is_namespace(found.name)
    }


def _star_sources(draft: Draft) -> list[str]:
    return [
        s for s in draft.project.summaries[draft.facts.module].stars if draft.book.is_namespace(s)
    ]


def _for_paths(draft: Draft, call: ast.Call, namespace: str, paths: Iterable[str]) -> ast.expr:
    """A namespace for text that starts so. Of a library's root, only what the project names."""
    words = {word for path in paths for word in path.split(".")}
    if "." in namespace or "" in paths:
        return namespace_value(draft, namespace, words)
    new = draft.idiom.call("namespace")
    for first in sorted({path.partition(".")[0] for path in paths}):
        name = f"{namespace}.{first}"
        if draft.book.is_namespace(name):
            new.keywords.append(ast.keyword(first, namespace_value(draft, name, words)))
        elif name in draft.book.rules:
            new.keywords.append(ast.keyword(first, value_of(draft, call, name)))
    return new


def _texts_in(call: ast.Call) -> list[str]:
    values = (node.value for node in walk(call.args[0]) if isinstance(node, ast.Constant))
    return [value for value in values if isinstance(value, str)]


def _warn_of_methods(draft: Draft, call: ast.Call) -> None:
    aliases, members = _aliases(draft), draft.book.names.tensor_members
    for text in _texts_in(call):
        for owner, member in _METHOD.findall(text):
            rule = draft.book.find(TENSOR + member) if member in members else None
            if (
                rule
                and owner not in {*aliases, *LIBRARIES}
                and literal(rule.keep or call) is not True
            ):
                message = f"the code in this text is not converted, and `{member}` may differ"
                draft.warn(call, "MP101", message, "write it as code, and convert again")


def _import(draft: Draft, call: ast.Call) -> None:
    """As a settings file's `target: torch.nn.Identity` is imported."""
    book, quoted = draft.book, draft.facts.context.quoted
    modules = {name.rpartition(".")[0] for name in quoted if book.covers(name.rstrip("."))}
    modules |= {name for name in quoted if book.covers(name)}
    known = sorted(filter(book.is_namespace, modules))
    if known:
        table = ast.Dict(
            [*map(ast.Constant, known)], [namespace_value(draft, n, ()) for n in known]
        )
        draft.edits.replace(call, draft.idiom("import_module", name=call.args[0], table=table))

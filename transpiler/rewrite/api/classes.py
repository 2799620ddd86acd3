"""Gives the members of module classes the names that a Cell needs."""

from __future__ import annotations

import ast
import re

from ms_port.transpiler import kinds
from ms_port.transpiler.kinds import Kind, Type
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import Function, dotted, is_super_call, literal, walk_scope

_BY_NAME = ("getattr", "hasattr", "setattr", "delattr")


def rewrite_classes(draft: Draft) -> None:
    facts = draft.facts
    names = {
        name: f"{name}_" for name in draft.book.names.reserved & draft.project.classes.cell_members
    }
    known, switches = draft.book.names, draft.book.members(Trait.SETS_MODE)
    names |= {old: new for old, new in known.cell_names.items() if old not in switches}
    for cls in facts.all(ast.ClassDef):
        if cls in facts.cell_classes:
            _rename_definitions(draft, cls, names)
            if any(getattr(member, "name", "") == "__getattr__" for member in cls.body):
                draft.bundle("guard_forwarding")
        else:
            _warn_of_unseen_base(draft, cls)
    for node in facts.all(ast.Attribute):
        if node.attr in names or node.attr in switches:
            _rename_use(draft, node, names)
    for call in facts.all(ast.Call):
        if len(call.args) > 1 and dotted(call.func) in _BY_NAME:
            member = literal(call.args[1])
            if isinstance(member, str) and member in names:
                if _is_cell_member(draft, facts.type_of(call.args[0]), member):
                    draft.edits.replace(call.args[1], ast.Constant(names[member]))


def _rename_definitions(draft: Draft, cls: ast.ClassDef, names: dict[str, str]) -> None:
    known = draft.book.names
    for node in walk_scope(cls):
        if isinstance(node, Function):
            new, summary = names.get(node.name), draft.project.function(draft.facts.names[node])
            if node.name == known.mode_setter and summary and summary.sets_mode(known):
                new = known.cell_names[node.name]
            if node.name == "__call__" and is_forward_by_another_name(draft, cls):
                new = known.cell_names[known.forward]
            if new:
                start = draft.source.span(node)[0]
                name = re.compile(r"def[\s\\]+(\w+)").search(draft.source.text, start)
                assert name is not None
                draft.edits.replace_text(*name.span(1), new)
        elif isinstance(node, ast.Name) and node.id in names and draft.facts.scope_of(node) is cls:
            if isinstance(node.ctx, ast.Store) or draft.project.classes.defines(
                draft.facts.names[cls], node.id
            ):
                draft.edits.replace_text(*draft.source.span(node), names[node.id])


def is_forward_by_another_name(draft: Draft, cls: ast.ClassDef) -> bool:
    """Some modules define `__call__` where they mean `forward`."""
    name, project = draft.facts.names.get(cls, ""), draft.project
    layers = [base for base in project.classes.ancestors(name) if project.book.is_layer(base)]
    family = [name, *project.classes.descendants.get(name, ())]
    has_forward = any(
        project.classes.find_method(member, draft.book.names.forward) for member in family
    )
    return layers == [draft.book.names.module_class] and not has_forward


def _rename_use(draft: Draft, node: ast.Attribute, names: dict[str, str]) -> None:
    facts = draft.facts
    owner, parent = facts.type_of(node.value), facts.parents[node]
    if node in facts.uses or node in facts.references:
        return
    if isinstance(parent, ast.Call) and parent.func is node and parent in facts.uses:
        return
    if node.attr in draft.book.members(Trait.SETS_MODE):
        _rename_mode_call(draft, node, owner)
        return
    is_cell = _is_cell_member(draft, owner, node.attr)
    if is_cell:
        _rename_attribute(draft, node, names[node.attr])
    elif is_cell is None:
        holes = {
            "owner": node.value,
            "old": ast.Constant(node.attr),
            "new": ast.Constant(names[node.attr]),
        }
        if isinstance(node.ctx, ast.Load):
            draft.edits.replace(node, draft.idiom("member", **holes))
        elif isinstance(parent, ast.Assign) and parent.targets == [node]:
            call = draft.idiom("set_member", value=parent.value, **holes)
            draft.edits.replace_statement(parent, [ast.Expr(call)])


def _rename_mode_call(draft: Draft, node: ast.Attribute, owner: Type) -> None:
    """`train` on a class that overrides it, or unbound as in `nn.Module.train(self)`."""
    project, call, known = draft.project, draft.facts.parents[node], draft.book.names
    cls, setter = owner.cls or owner.name, known.cell_names[known.mode_setter]
    if owner.kind not in (Kind.MODULE, Kind.NAME) or not project.classes.is_module_class(cls):
        return
    method = project.classes.find_method(cls, node.attr, is_super_call(node.value))
    own = project.function(method) if method else None
    if node.attr == known.mode_setter:
        if own is None or own.sets_mode(known):
            _rename_attribute(draft, node, setter)
    elif own is None and isinstance(call, ast.Call) and call.func is node:
        target = ast.Attribute(node.value, setter, ast.Load())
        draft.edits.replace(call, ast.Call(target, [*call.args, ast.Constant(False)], []))


def _rename_attribute(draft: Draft, node: ast.Attribute, new: str) -> None:
    end = draft.source.span(node)[1]
    draft.edits.replace_text(end - len(node.attr), end, new)


def _is_cell_member(draft: Draft, owner: Type, member: str) -> bool | None:
    """None if only the running program can tell."""
    project, is_renamed = draft.project, member in draft.book.names.cell_names
    if owner.kind is Kind.NAME:
        is_class = owner.name in project.classes.cells or project.book.is_layer(owner.name)
        return is_class and (is_renamed or project.classes.defines(owner.name, member))
    if owner.kind is Kind.MODULE:
        return is_renamed or ":" not in owner.cls or project.classes.defines(owner.cls, member)
    if owner.kind not in kinds.UNDECIDED or ":" in owner.cls:
        return False
    if is_renamed:
        return None if member in project.classes.other_members else True
    return None if owner.kind is Kind.UNKNOWN else False


def _warn_of_unseen_base(draft: Draft, cls: ast.ClassDef) -> None:
    project, name = draft.project, draft.facts.names.get(cls, "")
    summary = project.classes.get(name)
    if summary is None or draft.book.names.forward not in summary.methods:
        return
    builds_layers = any(
        isinstance(node, ast.expr) and draft.facts.type_of(node).kind is Kind.MODULE
        for member in cls.body
        if isinstance(member, Function) and member.name == "__init__"
        for node in walk_scope(member)
    )
    known = {"object", "abc", "typing", *draft.book.names.roots, *draft.book.names.ported_roots}
    for base in project.classes.ancestors(name)[1:]:
        if builds_layers and not project.classes.get(base) and base.partition(".")[0] not in known:
            message = (
                f"{cls.name} may be a module, but its base class is not among the converted files"
            )
            draft.warn(
                cls, "MP104", message, "convert the base too, or rename forward to construct"
            )

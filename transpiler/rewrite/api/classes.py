"""Gives the members of module classes the names that a Cell needs."""

from __future__ import annotations

import ast
import re

from ms_port.transpiler import kinds
from ms_port.transpiler.kinds import Kind, Type
from ms_port.transpiler.rewrite.engine.draft import Port
from ms_port.transpiler.rulebook.templates import expression
from ms_port.transpiler.syntax import Function, dotted, is_super_call, literal, walk_scope

CELL_NAMES = {"forward": "construct", "train": "set_train", "extra_repr": "extend_repr"}
_BY_NAME = ("getattr", "hasattr", "setattr", "delattr")


def rewrite_classes(port: Port) -> None:
    facts = port.facts
    names = {name: f"{name}_" for name in port.book.names.reserved & port.project.cell_members}
    names |= {old: new for old, new in CELL_NAMES.items() if old != "train"}
    for cls in facts.all(ast.ClassDef):
        if cls in facts.cell_classes:
            _rename_definitions(port, cls, names)
        else:
            _warn_of_unseen_base(port, cls)
    for node in facts.all(ast.Attribute):
        if node.attr in names or node.attr in ("train", "eval"):
            _rename_use(port, node, names)
    for call in facts.all(ast.Call):
        if len(call.args) > 1 and dotted(call.func) in _BY_NAME:
            member = literal(call.args[1])
            if isinstance(member, str) and member in names:
                if _is_cell_member(port, facts.type_of(call.args[0]), member):
                    port.edits.replace(call.args[1], ast.Constant(names[member]))


def _rename_definitions(port: Port, cls: ast.ClassDef, names: dict[str, str]) -> None:
    for node in walk_scope(cls):
        if isinstance(node, Function):
            new, summary = names.get(node.name), port.project.function(port.facts.names[node])
            if node.name == "train" and summary and summary.sets_mode:
                new = "set_train"
            if node.name == "__call__" and is_forward_by_another_name(port, cls):
                new = "construct"
            if new:
                start = port.source.span(node)[0]
                name = re.compile(r"def[\s\\]+(\w+)").search(port.source.text, start)
                assert name is not None
                port.edits.replace_text(*name.span(1), new)
        elif isinstance(node, ast.Name) and node.id in names and port.facts.scope_of(node) is cls:
            if isinstance(node.ctx, ast.Store) or port.project.defines(
                port.facts.names[cls], node.id
            ):
                port.edits.replace_text(*port.source.span(node), names[node.id])


def is_forward_by_another_name(port: Port, cls: ast.ClassDef) -> bool:
    """Some modules define `__call__` where they mean `forward`."""
    name, project = port.facts.names.get(cls, ""), port.project
    layers = [base for base in project.ancestors(name) if project.is_torch_layer(base)]
    family = [name, *project.descendants.get(name, ())]
    has_forward = any(project.find_method(member, "forward") for member in family)
    return layers == ["torch.nn.Module"] and not has_forward


def _rename_use(port: Port, node: ast.Attribute, names: dict[str, str]) -> None:
    facts = port.facts
    owner, parent = facts.type_of(node.value), facts.parents[node]
    if node in facts.uses or node in facts.references:
        return
    if isinstance(parent, ast.Call) and parent.func is node and parent in facts.uses:
        return
    if node.attr in ("train", "eval"):
        _rename_mode_call(port, node, owner)
        return
    is_cell = _is_cell_member(port, owner, node.attr)
    if is_cell:
        _rename_attribute(port, node, names[node.attr])
    elif is_cell is None and isinstance(node.ctx, ast.Load):
        holes = {
            "owner": node.value,
            "old": ast.Constant(node.attr),
            "new": ast.Constant(names[node.attr]),
        }
        port.edits.replace(node, expression("ms_support.member(owner, old, new)", **holes))


def _rename_mode_call(port: Port, node: ast.Attribute, owner: Type) -> None:
    """`train` on a class that overrides it, or unbound as in `nn.Module.train(self)`."""
    project, call = port.project, port.facts.parents[node]
    if owner.kind not in (Kind.MODULE, Kind.NAME) or not project.is_module_class(owner.name):
        return
    method = project.find_method(owner.name, node.attr, is_super_call(node.value))
    own = project.function(method) if method else None
    if node.attr == "train":
        if own is None or own.sets_mode:
            _rename_attribute(port, node, "set_train")
    elif own is None and isinstance(call, ast.Call) and call.func is node:
        target = ast.Attribute(node.value, "set_train", ast.Load())
        port.edits.replace(call, ast.Call(target, [*call.args, ast.Constant(False)], []))


def _rename_attribute(port: Port, node: ast.Attribute, new: str) -> None:
    end = port.source.span(node)[1]
    port.edits.replace_text(end - len(node.attr), end, new)


def _is_cell_member(port: Port, owner: Type, member: str) -> bool | None:
    """None if only the running program can tell."""
    project = port.project
    if owner.kind is Kind.NAME:
        is_class = owner.name in project.cell_classes or project.is_torch_layer(owner.name)
        return is_class and (member in CELL_NAMES or project.defines(owner.name, member))
    if owner.kind is Kind.MODULE:
        return member in CELL_NAMES or ":" not in owner.name or project.defines(owner.name, member)
    if owner.kind not in kinds.UNDECIDED or ":" in owner.name:
        return False
    if member in CELL_NAMES:
        return None if member in project.other_members else True
    return None if owner.kind is Kind.UNKNOWN else False


def _warn_of_unseen_base(port: Port, cls: ast.ClassDef) -> None:
    project, name = port.project, port.facts.names.get(cls, "")
    summary = project.cls(name)
    if summary is None or "forward" not in summary.methods:
        return
    builds_layers = any(
        isinstance(node, ast.expr) and port.facts.type_of(node).kind is Kind.MODULE
        for member in cls.body
        if isinstance(member, Function) and member.name == "__init__"
        for node in walk_scope(member)
    )
    known = {"object", "abc", "typing", "torch", "mindspore", "ms_support"}
    for base in project.ancestors(name)[1:]:
        if builds_layers and not project.cls(base) and base.partition(".")[0] not in known:
            message = (
                f"{cls.name} may be a module, but its base class is not among the converted files"
            )
            port.warn(cls, "MP104", message, "convert the base too, or rename forward to construct")

"""Members that are taken as values, or looked up by name."""

from __future__ import annotations

import ast

from ms_port.transpiler import kinds
from ms_port.transpiler.kinds import Kind
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rulebook.dispatch import Dispatch
from ms_port.transpiler.rulebook.model import COMMON_ARGUMENTS, MODULE, SYNONYMS, TENSOR, Rule
from ms_port.transpiler.rulebook.templates import expression, support_name
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import dotted, is_cheap, literal, walk


def rewrite_member_lookups(draft: Draft) -> None:
    facts = draft.facts
    for node in facts.bound_methods:
        draft.edits.replace(node, _dispatched(draft, Dispatch.BOUND, node.attr, node.value))
    for call in facts.all(ast.Call) if draft.project.usage.uses_torch else ():
        if dotted(call.func) in ("hasattr", "getattr") and len(call.args) > 1:
            if not draft.edits.is_replaced(call):
                _by_name(draft, call, call.args[0])
        elif call not in facts.uses:
            _pass_options(draft, call)


def _dispatched(draft: Draft, sort: Dispatch, member: str, owner: ast.expr) -> ast.expr:
    return ast.Call(support_name(sort.name_for(member, draft.book)), [owner], [])


def _by_name(draft: Draft, call: ast.Call, owner: ast.expr) -> None:
    member, kind = literal(call.args[1]), draft.facts.type_of(owner).kind
    is_test = dotted(call.func) == "hasattr"
    if not isinstance(member, str):
        if not is_test:
            _by_computed_name(draft, call, kind)
        return
    of_tensor = _respelled(draft, TENSOR + member) if kind in kinds.MAY_BE_TENSOR else None
    may_be_module = (
        kind in (Kind.MODULE, Kind.UNKNOWN) and member not in draft.book.names.cell_names
    )
    of_module = _respelled(draft, MODULE + member) if may_be_module else None
    rule = of_tensor or of_module
    if rule is None or not (is_cheap(owner) or (not is_test and len(call.args) == 2)):
        return
    classes = [
        draft.idiom(name)
        for name in ["tensor_class"] * bool(of_tensor) + ["cell_class"] * bool(of_module)
    ]
    holes = {
        "owner": owner,
        "classes": ast.Tuple(classes, ast.Load()) if classes[1:] else classes[0],
        "test": draft.edits.current(call),
    }
    is_called = getattr(draft.facts.parents[call], "func", None) is call
    is_telling = kind is not Kind.UNKNOWN or is_called or _marks_its_owner(draft, member, rule)
    if not is_telling:
        return
    sort = Dispatch.BOUND if rule.signature else Dispatch.GET
    if is_test:
        draft.edits.replace(call, expression("isinstance(owner, classes) or test", **holes))
        for read in _taken_after(draft, call, f"{dotted(owner)}.{member}"):
            draft.edits.replace(read, _dispatched(draft, sort, member, read.value))
        return
    found = _dispatched(draft, sort, member, owner)
    template = "found if isinstance(owner, classes) else test" if call.args[2:] else "found"
    draft.edits.replace(call, expression(template, found=found, **holes))


def _taken_after(draft: Draft, test: ast.Call, spelled: str) -> list[ast.Attribute]:
    """Where the code that a `hasattr` guards takes that member as a value, and no rule has."""
    facts = draft.facts
    return [
        node
        for node in walk(facts.statement_of(test))
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load)
        if dotted(node) == spelled and getattr(facts.parents[node], "func", None) is not node
        if not (node in facts.uses or draft.edits.is_replaced(node))
    ]


def _respelled(draft: Draft, name: str) -> Rule | None:
    rule = draft.book.find(name)
    return rule if rule and literal(rule.keep or ast.Constant(False)) is not True else None


def _marks_its_owner(draft: Draft, member: str, rule: Rule) -> bool:
    """Whether code that asks any object for this member means a tensor's or a module's."""
    names = draft.book.names
    is_shared = member in names.foreign_members or member in names.container_members
    return not is_shared or not {Trait.MARKS_A_TENSOR, Trait.SETS_MODE}.isdisjoint(rule.traits)


def _by_computed_name(draft: Draft, call: ast.Call, kind: Kind) -> None:
    is_called = getattr(draft.facts.parents[call], "func", None) is call
    if kind is Kind.TENSOR:
        message = "this member of a tensor is looked up by name, and MindSpore's may differ"
        draft.warn(call, "MP101", message, "use the member directly, and convert again")
    elif kind in kinds.UNDECIDED and is_called and dotted(call.args[1]):
        if len(call.args) == 2 and not draft.facts.is_compiled(call):
            draft.edits.replace(call.func, draft.idiom("member_named"))


def _pass_options(draft: Draft, call: ast.Call) -> None:
    """A torch function that came through a variable still takes `device`, `out` and the like."""
    callee = draft.facts.type_of(call.func)
    rule = draft.book.find(callee.name) if callee.ported else None
    if rule is None or rule.is_class or draft.facts.is_compiled(call):
        return
    if any(k.arg is None or k.arg in COMMON_ARGUMENTS or k.arg in SYNONYMS for k in call.keywords):
        new = draft.idiom.call("with_options", call.func, *call.args)
        new.keywords += call.keywords
        draft.edits.replace(call, new)

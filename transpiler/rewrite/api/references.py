"""Rewrites torch names that are not called where they stand: bases, annotations, plain values."""

from __future__ import annotations

import ast
import re

from ms_port.transpiler import kinds
from ms_port.transpiler.kinds import Kind
from ms_port.transpiler.rewrite.api.unported import remedy_for
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rulebook.model import TENSOR, Rule
from ms_port.transpiler.rulebook.templates import expression, substitute, support_name
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import Function, dotted, is_cheap, literal

_DOTTED = re.compile(r"\w+(?:\.\w+)+")


def rewrite_values(draft: Draft) -> None:
    facts = draft.facts
    for node, name in facts.references.items():
        parent = facts.parents[node]
        is_prefix = isinstance(parent, ast.Attribute) and parent in facts.references
        is_called = isinstance(parent, ast.Call) and parent.func is node and parent in facts.uses
        if is_prefix or is_called or parent in facts.torch_bindings:
            continue
        if not _settle_lookup(draft, node, name):
            _rewrite_value(draft, node, name)


def rewrite_names_in_strings(draft: Draft) -> None:
    """Quoted annotations, and Tensor members that `hasattr` and `getattr` ask for."""
    facts = draft.facts
    for text in facts.all(ast.Constant):
        if isinstance(text.value, str) and "." in text.value and _is_annotation(draft, text):
            spelled = draft.source.segment(text)
            new = _DOTTED.sub(lambda found: _in_annotation(draft, found[0]), spelled)
            draft.edits.replace_text(*draft.source.span(text), new)
    for call in facts.all(ast.Call):
        if dotted(call.func) in ("hasattr", "getattr") and len(call.args) > 1:
            _member_by_name(draft, call, call.args[0], f"{TENSOR}{literal(call.args[1])}")


def _in_annotation(draft: Draft, name: str) -> str:
    if not draft.book.is_tensor_class(name):
        return name
    library, _, cls = str(dotted(draft.idiom("tensor_class"))).partition(".")
    return f"{draft.libraries.spell(library)}.{cls}"


def _member_by_name(draft: Draft, call: ast.Call, owner: ast.expr, name: str) -> None:
    rule, kind = draft.book.rules.get(name), draft.facts.type_of(owner).kind
    if (
        rule is None
        or rule.keep
        or kind not in kinds.MAY_BE_TENSOR
        or not draft.project.usage.uses_torch
    ):
        return
    if dotted(call.func) == "getattr":
        if kind in kinds.TENSOR_LIKE and rule.returns != "device":
            message = f"{name} is looked up by name, and MindSpore spells it another way"
            draft.warn(call, "MP101", message, "use the member directly, and convert again")
    elif is_cheap(owner) and (kind is not Kind.UNKNOWN or Trait.MARKS_A_TENSOR in rule.traits):
        holes = {"owner": owner, "test": draft.edits.current(call)}
        draft.edits.replace(call, draft.idiom("is_tensor_or", **holes))


def _rewrite_value(draft: Draft, node: ast.expr, name: str) -> None:
    parent, rule = draft.facts.parents[node], draft.book.rules.get(name)
    is_annotation = _is_annotation(draft, node)
    if is_annotation and draft.book.is_tensor_class(name):
        rule = draft.book.rules[draft.book.names.tensor_class]  # FloatTensor and the like
    if rule and rule.base and (is_annotation or _is_tested_class(draft, node)):
        draft.converted[name] += 1
        draft.edits.replace(node, substitute(rule.base, {}))
    elif is_annotation and not (rule and (rule.rename or rule.signature is None)):
        whole = parent if isinstance(parent, ast.Subscript) and parent.value is node else node
        draft.edits.replace(whole, expression("object"))
    elif rule is None and node in getattr(parent, "decorator_list", ()):
        _warn_no_rule(draft, node, name)
        draft.edits.replace(node, draft.idiom("unsupported_decorator", name=ast.Constant(name)))
    else:
        new = value_of(draft, node, name)
        if draft.book.has(name, Trait.PLAIN_DECORATOR) and isinstance(
            parent, Function | ast.ClassDef
        ):
            start, end = draft.source.line_starts[node.lineno - 1 : node.lineno + 1]
            if node in parent.decorator_list and "#" not in draft.source.text[start:end]:
                draft.edits.replace_text(start, end, "")
        if not isinstance(getattr(node, "ctx", ast.Load()), ast.Load) and rule is None:
            new = ast.Attribute(unsupported(draft, name), name.rpartition(".")[2], ast.Store())
        draft.edits.replace(node, new)


def value_of(draft: Draft, node: ast.expr | ast.stmt, name: str) -> ast.expr:
    """An object that behaves as the torch name does."""
    rule = draft.book.rules.get(name)
    if rule is None and draft.book.is_namespace(name):
        return support_name(draft.book.namespace_name(name))
    if rule is None:
        _warn_no_rule(draft, node, name)
        return unsupported(draft, name)
    draft.converted[name] += 1
    if rule.rename:
        return substitute(rule.rename, {})
    if rule.signature is None and rule.forms:
        return substitute(rule.forms[-1].to, {})
    return adapter_of(draft, rule)


def adapter_of(draft: Draft, rule: Rule) -> ast.expr:
    return support_name(draft.book.adapter_name(rule))


def unsupported(draft: Draft, name: str) -> ast.expr:
    return draft.idiom("unsupported", name=ast.Constant(name))


def _warn_no_rule(draft: Draft, node: ast.expr | ast.stmt, name: str) -> None:
    draft.warn(node, "MP101", f"{name} has no MindSpore rule", remedy_for(draft.book, name))


def _settle_lookup(draft: Draft, node: ast.expr, name: str) -> bool:
    """Answer `torch is None`, `hasattr(F, "silu")` and `getattr(nn, "ReLU")` now."""
    call = draft.facts.parents[node]
    if isinstance(call, ast.Compare) and list(map(literal, call.comparators)) == [None]:
        if isinstance(call.ops[0], ast.Is | ast.IsNot) and draft.book.is_namespace(name):
            draft.edits.replace(call, ast.Constant(isinstance(call.ops[0], ast.IsNot)))
            return True
    if not (isinstance(call, ast.Call) and call.args[:1] == [node] and len(call.args) > 1):
        return False
    member, function = literal(call.args[1]), dotted(call.func)
    if not isinstance(member, str) or not draft.book.is_namespace(name):
        return False
    full = draft.book.public_name(f"{name}.{member}")
    exists = full in draft.book.rules or full in draft.book.namespaces
    if function == "hasattr":
        # The code has a path for a PyTorch without this name, and the port takes it.
        draft.edits.replace(call, ast.Constant(exists))
    elif function == "getattr":
        has_default = len(call.args) > 2 and not exists
        draft.edits.replace(call, call.args[2] if has_default else value_of(draft, call, full))
    return function in ("hasattr", "getattr")


def _is_annotation(draft: Draft, node: ast.AST) -> bool:
    for above in draft.facts.ancestors(node):
        if node in (getattr(above, "annotation", None), getattr(above, "returns", None)):
            return True
        if isinstance(above, ast.Subscript) and node is above.slice:
            if draft.facts.type_of(above.value).name.startswith("typing."):
                return True
        if isinstance(above, ast.stmt | ast.Call | ast.Attribute):
            break
        node = above
    return False


def _is_tested_class(draft: Draft, node: ast.AST) -> bool:
    """Whether the class is only tested for, in `isinstance` or `issubclass`."""
    parent = draft.facts.parents[node]
    while isinstance(parent, ast.Tuple | ast.List | ast.Set | ast.BinOp):
        node, parent = parent, draft.facts.parents[parent]
    if isinstance(parent, ast.Call):
        return dotted(parent.func) in ("isinstance", "issubclass") and parent.args[1:] == [node]
    return False

"""Rewrites torch names that are not called where they stand: bases, annotations, plain values."""

from __future__ import annotations

import ast
from collections.abc import Collection

from ms_port.transpiler.rewrite.api.unported import remedy_for
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rulebook.dispatch import Dispatch
from ms_port.transpiler.rulebook.model import DTYPES, MODULE, TENSOR, Rule
from ms_port.transpiler.rulebook.templates import expression, substitute, support_name
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import Function, dotted, is_in_place_name, literal

_LOOK_UPS = ("getattr", "hasattr", "vars", "dir")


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


def _rewrite_value(draft: Draft, node: ast.expr, name: str) -> None:
    parent, rule = draft.facts.parents[node], draft.book.rules.get(name)
    # A type parameter's bound arrives as a statement of its own.
    is_annotation = is_annotation_part(draft, node) or bool(rule and isinstance(parent, ast.Expr))
    if is_annotation and draft.book.is_tensor_class(name):
        rule = draft.book.rules[draft.book.names.tensor_class]  # FloatTensor and the like
    if rule and rule.base and not rule.is_class and node in getattr(parent, "bases", ()):
        message = f"operators on a subclass of {name} give plain tensors, and skip its hooks"
        draft.warn(node, "MP101", message, "hold the tensor in an attribute instead")
        draft.edits.replace(node, substitute(rule.base, {}))
    elif rule is None and _is_caught(draft, node):
        _warn_no_rule(draft, node, name)
        draft.edits.replace(node, draft.idiom("unsupported_error", name=ast.Constant(name)))
    elif draft.book.is_namespace(name) and _is_asked_for_dtype(draft, node):
        draft.edits.replace(node, support_name(draft.book.namespace_name(DTYPES)))
    elif rule and (method := _replaceable_method(draft, rule)):
        draft.edits.replace(node, ast.Attribute(draft.idiom("own_cell_class"), method, ast.Load()))
    elif _is_tested_class(draft, node) and _has_no_instances(draft, node):
        draft.edits.replace(node, unsupported(draft, str(dotted(node))))
    elif rule and rule.base and (is_annotation or _is_tested_class(draft, node)):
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
        if rule and rule.base and not rule.is_class:
            new = support_name(Dispatch.CLASS.name_for(draft.book.adapter_name(rule), draft.book))
        if draft.book.has(name, Trait.PLAIN_DECORATOR) and isinstance(
            parent, Function | ast.ClassDef
        ):
            start, end = draft.source.line_starts[node.lineno - 1 : node.lineno + 1]
            if node in parent.decorator_list and "#" not in draft.source.text[start:end]:
                draft.edits.replace_text(start, end, "")
        if not isinstance(getattr(node, "ctx", ast.Load()), ast.Load) and rule is None:
            new = ast.Attribute(unsupported(draft, name), name.rpartition(".")[2], ast.Store())
        elif isinstance(getattr(node, "ctx", None), ast.Store) and rule and rule.signature:
            message = f"{name} is replaced here, which its converted calls do not see"
            draft.warn(node, "MP101", message, "call the replacement where it is wanted")
        draft.edits.replace(node, new)


def _replaceable_method(draft: Draft, rule: Rule) -> str | None:
    """The cell's own name for a method that the project replaces on the class of all modules."""
    member = rule.name.removeprefix(MODULE)
    is_replaced = member in draft.project.usage.attributes_written
    return draft.book.names.replaceable_methods.get(member) if is_replaced else None


def value_of(draft: Draft, node: ast.expr | ast.stmt, name: str) -> ast.expr:
    """An object that behaves as the torch name does."""
    rule = draft.book.rules.get(name)
    if rule is None and draft.book.is_namespace(name):
        parent = draft.facts.parents[node]
        is_looked_up = (
            isinstance(parent, ast.Attribute)
            or dotted(getattr(parent, "func", parent)) in _LOOK_UPS
        )
        inner = () if is_looked_up else draft.project.usage.attributes_used
        return namespace_value(draft, name, inner)
    if rule is None and (twin := draft.book.find(name)):
        draft.converted[name] += 1
        return in_place_adapter_of(draft, twin)
    if rule is None:
        _warn_no_rule(draft, node, name)
        return unsupported(draft, name)
    draft.converted[name] += 1
    if is_in_place_name(name) and name.startswith(TENSOR) and not rule.writes:
        return support_name(Dispatch.CALL.name_for(name.removeprefix(TENSOR), draft.book))
    if rule.rename:
        return substitute(rule.rename, {})
    if rule.signature is None and rule.forms:
        return substitute(rule.forms[-1].to, {})
    return adapter_of(draft, rule)


def adapter_of(draft: Draft, rule: Rule) -> ast.expr:
    return support_name(draft.book.adapter_name(rule))


def in_place_adapter_of(draft: Draft, rule: Rule) -> ast.expr:
    return support_name(Dispatch.IN_PLACE.name_for(draft.book.adapter_name(rule), draft.book))


def namespace_value(draft: Draft, namespace: str, inner: Collection[str]) -> ast.expr:
    """All that has a rule in the namespace, and the namespaces in it that `inner` names."""
    book, whole = draft.book, support_name(draft.book.namespace_name(namespace))
    names = sorted(name for name in inner if book.is_namespace(f"{namespace}.{name}"))
    call = draft.idiom.call("namespace", whole)
    call.keywords = [
        ast.keyword(n, namespace_value(draft, f"{namespace}.{n}", inner)) for n in names
    ]
    return call if names else whole


def _is_asked_for_dtype(draft: Draft, node: ast.expr) -> bool:
    """`getattr(torch, args.dtype)` needs only the dtypes, and none of the functions."""
    call = draft.facts.parents[node]
    if not (isinstance(call, ast.Call) and dotted(call.func) == "getattr" and call.args[1:]):
        return False
    is_called = getattr(draft.facts.parents[call], "func", None) is call
    is_root = "." not in draft.facts.references[node]
    return (
        is_root
        and not is_called
        and bool(draft.book.names.dtype_like.search(ast.unparse(call.args[1])))
    )


def _is_caught(draft: Draft, node: ast.AST) -> bool:
    parent = draft.facts.parents[node]
    return isinstance(parent, ast.ExceptHandler) or (
        isinstance(parent, ast.Tuple) and _is_caught(draft, parent)
    )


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


def is_annotation_part(draft: Draft, node: ast.AST) -> bool:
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


def _has_no_instances(draft: Draft, cls: ast.expr) -> bool:
    """Whether it stands for the class of all modules only as a base, and is none in the project."""
    name = (dotted(cls) or "").rpartition(".")[2]
    if name not in draft.book.names.seldom_instances:
        return False
    classes = (c for summary in draft.project.summaries.values() for c in summary.classes.values())
    return not any(base.endswith(name) for each in classes for base in each.bases)


def _is_tested_class(draft: Draft, node: ast.expr) -> bool:
    """Whether the class is only tested for: by `isinstance`, `issubclass` or a decorator."""
    parent = draft.facts.parents[node]
    while isinstance(parent, ast.Tuple | ast.List | ast.Set | ast.BinOp):
        if isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.BitOr):
            return True  # a union
        node, parent = parent, draft.facts.parents[parent]
    if isinstance(parent, ast.Call):
        if node is not parent.func and parent in getattr(
            draft.facts.parents[parent], "decorator_list", ()
        ):
            return draft.book.is_tensor_class(draft.facts.references.get(node, ""))
        return dotted(parent.func) in ("isinstance", "issubclass") and parent.args[1:] == [node]
    return False

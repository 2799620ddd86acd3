"""Rewrites torch names that are not called where they stand: bases, annotations, plain values."""

from __future__ import annotations

import ast
import re

from ms_port.transpiler import kinds
from ms_port.transpiler.kinds import Kind
from ms_port.transpiler.rewrite.engine.draft import Port
from ms_port.transpiler.rulebook.model import Rule
from ms_port.transpiler.rulebook.templates import expression, substitute
from ms_port.transpiler.syntax import Function, dotted, is_cheap, literal

_QUOTED_TENSOR = re.compile(r"\btorch\.\w*Tensor\b")
_TESTS_FOR_A_TENSOR = ("Tensor.detach", "Tensor.cpu", "Tensor.cuda", "Tensor.requires_grad")


def rewrite_values(port: Port) -> None:
    facts = port.facts
    for node, name in facts.references.items():
        parent = facts.parents[node]
        is_prefix = isinstance(parent, ast.Attribute) and parent in facts.references
        is_called = isinstance(parent, ast.Call) and parent.func is node and parent in facts.uses
        if is_prefix or is_called or parent in facts.torch_bindings:
            continue
        if not _settle_lookup(port, node, name):
            _rewrite_value(port, node, name)


def rewrite_names_in_strings(port: Port) -> None:
    """Quoted annotations, and Tensor members that `hasattr` and `getattr` ask for."""
    facts = port.facts
    for text in facts.all(ast.Constant):
        if isinstance(text.value, str) and "torch." in text.value and _is_annotation(port, text):
            spelled = port.source.segment(text)
            new = _QUOTED_TENSOR.sub(lambda _: f"{port.libraries.spell('ms')}.Tensor", spelled)
            port.edits.replace_text(*port.source.span(text), new)
    for call in facts.all(ast.Call):
        if dotted(call.func) in ("hasattr", "getattr") and len(call.args) > 1:
            _member_by_name(port, call, call.args[0], f"Tensor.{literal(call.args[1])}")


def _member_by_name(port: Port, call: ast.Call, owner: ast.expr, name: str) -> None:
    rule, kind = port.book.rules.get(name), port.facts.type_of(owner).kind
    if rule is None or rule.keep or kind not in kinds.MAY_BE_TENSOR or not port.project.uses_torch:
        return
    if dotted(call.func) == "getattr":
        if kind in kinds.TENSOR_LIKE and name != "Tensor.device":
            message = f"{name} is looked up by name, and MindSpore spells it another way"
            port.warn(call, "MP101", message, "use the member directly, and convert again")
    elif is_cheap(owner) and (kind is not Kind.UNKNOWN or name in _TESTS_FOR_A_TENSOR):
        holes = {"owner": owner, "test": port.edits.current(call)}
        port.edits.replace(call, expression("isinstance(owner, ms.Tensor) or test", **holes))


def _rewrite_value(port: Port, node: ast.expr, name: str) -> None:
    parent, rule = port.facts.parents[node], port.book.rules.get(name)
    is_annotation = _is_annotation(port, node)
    if is_annotation and name.endswith("Tensor"):
        rule = port.book.rules["torch.Tensor"]  # FloatTensor and the like
    if rule and rule.base and (is_annotation or _is_tested_class(port, node)):
        port.converted[name] += 1
        port.edits.replace(node, substitute(rule.base, {}))
    elif is_annotation and not (rule and (rule.rename or rule.signature is None)):
        whole = parent if isinstance(parent, ast.Subscript) and parent.value is node else node
        port.edits.replace(whole, expression("object"))
    elif rule is None and node in getattr(parent, "decorator_list", ()):
        _warn_no_rule(port, node, name)
        port.edits.replace(node, ast.Attribute(unsupported(name), "decorate", ast.Load()))
    else:
        new = value_of(port, node, name)
        if dotted(new) == "ms_support.uncompiled" and isinstance(parent, Function | ast.ClassDef):
            start, end = port.source.line_starts[node.lineno - 1 : node.lineno + 1]
            if node in parent.decorator_list and "#" not in port.source.text[start:end]:
                port.edits.replace_text(start, end, "")
        if not isinstance(getattr(node, "ctx", ast.Load()), ast.Load) and rule is None:
            new = ast.Attribute(unsupported(name), name.rpartition(".")[2], ast.Store())
        port.edits.replace(node, new)


def value_of(port: Port, node: ast.expr | ast.stmt, name: str) -> ast.expr:
    """An object that behaves as the torch name does."""
    rule = port.book.rules.get(name)
    if rule is None and port.project.is_torch_namespace(name):
        return expression(f"ms_support.{namespace_name(name)}")
    if rule is None:
        _warn_no_rule(port, node, name)
        return unsupported(name)
    port.converted[name] += 1
    if rule.rename:
        return substitute(rule.rename, {})
    if rule.signature is None and rule.forms:
        return substitute(rule.forms[-1].to, {})
    return adapter_of(port, rule)


def adapter_of(port: Port, rule: Rule) -> ast.expr:
    return expression(f"ms_support.{port.book.adapter_name(rule)}")


def namespace_name(namespace: str) -> str:
    inner = namespace.removeprefix("torch.").removeprefix("nn.").replace(".", "_")
    return {"torch": "functions", "nn": "layers"}.get(inner, inner) + "_by_name"


def unsupported(name: str) -> ast.expr:
    return expression("ms_support.unsupported(name)", name=ast.Constant(name))


def _warn_no_rule(port: Port, node: ast.expr | ast.stmt, name: str) -> None:
    port.warn(node, "MP101", f"{name} has no MindSpore rule", "port it by hand")


def _settle_lookup(port: Port, node: ast.expr, name: str) -> bool:
    """Answer `torch is None`, `hasattr(F, "silu")` and `getattr(nn, "ReLU")` now."""
    call = port.facts.parents[node]
    if isinstance(call, ast.Compare) and list(map(literal, call.comparators)) == [None]:
        if isinstance(call.ops[0], ast.Is | ast.IsNot) and port.project.is_torch_namespace(name):
            port.edits.replace(call, ast.Constant(isinstance(call.ops[0], ast.IsNot)))
            return True
    if not (isinstance(call, ast.Call) and call.args[:1] == [node] and len(call.args) > 1):
        return False
    member, function = literal(call.args[1]), dotted(call.func)
    if not isinstance(member, str) or not port.project.is_torch_namespace(name):
        return False
    full = port.book.public_name(f"{name}.{member}")
    exists = full in port.book.rules or full in port.book.namespaces
    if function == "hasattr":
        # The code has a path for a PyTorch without this name, and the port takes it.
        port.edits.replace(call, ast.Constant(exists))
    elif function == "getattr":
        has_default = len(call.args) > 2 and not exists
        port.edits.replace(call, call.args[2] if has_default else value_of(port, call, full))
    return function in ("hasattr", "getattr")


def _is_annotation(port: Port, node: ast.AST) -> bool:
    for above in port.facts.ancestors(node):
        if node in (getattr(above, "annotation", None), getattr(above, "returns", None)):
            return True
        if isinstance(above, ast.Subscript) and node is above.slice:
            if port.facts.type_of(above.value).name.startswith("typing."):
                return True
        if isinstance(above, ast.stmt | ast.Call | ast.Attribute):
            break
        node = above
    return False


def _is_tested_class(port: Port, node: ast.AST) -> bool:
    """Whether the class is only tested for, in `isinstance` or `issubclass`."""
    parent = port.facts.parents[node]
    while isinstance(parent, ast.Tuple | ast.List | ast.Set | ast.BinOp):
        node, parent = parent, port.facts.parents[parent]
    if isinstance(parent, ast.Call):
        return dotted(parent.func) in ("isinstance", "issubclass") and parent.args[1:] == [node]
    return False

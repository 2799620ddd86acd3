"""Rewrites torch calls, methods and attributes from their rules."""

from __future__ import annotations

import ast
import builtins

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.evaluation_order import has_effects
from ms_port.transpiler.analysis.facts import Use
from ms_port.transpiler.kinds import Kind
from ms_port.transpiler.rewrite.api.limitations import warn_of_limitations
from ms_port.transpiler.rewrite.api.references import adapter_of, unsupported
from ms_port.transpiler.rewrite.engine.draft import Port
from ms_port.transpiler.rewrite.engine.edits import Line, assignment
from ms_port.transpiler.rulebook.matching import Match, match_call
from ms_port.transpiler.rulebook.model import COMMON_ARGUMENTS
from ms_port.transpiler.rulebook.templates import Filler, expression, rebuild, substitute
from ms_port.transpiler.syntax import (
    NOT_LITERAL,
    children,
    dotted,
    is_cheap,
    is_original,
    literal,
)

# Assigning one of these to a native layer would not change what it computes.
_FIXED_WHEN_BUILT = frozenset({"stride", "dilation", "kernel_size", "padding", "bias", "ceil_mode"})
# These read nothing of a tensor's values, so `t.data.shape` is `t.shape`.
_WITHOUT_GRADIENT = frozenset(
    "shape size dim ndim numel dtype device new new_zeros new_ones".split()
)


def rewrite_calls(port: Port) -> None:
    for node, use in port.facts.uses.items():
        if isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load):
            _rewrite_store(port, node, use)
            continue
        match = use.match
        if match is None or match.problem:
            _refuse(port, node, use)
            continue
        port.converted[use.name] += 1
        warn_of_limitations(port, node, use)
        if use.is_in_place and use.certain:
            continue  # the mutation pass asks for the value
        new = translate(port, node, use)
        if new is not None:
            _apply(port, node, new)


def rewrite_layer_calls(port: Port) -> None:
    """MindSpore's layers call their input `x`, so `layer(input=t)` gives it by position."""
    for call in port.facts.all(ast.Call):
        first = call.keywords[0] if call.keywords and not call.args else None
        if first and first.arg == "input":
            layer = port.facts.type_of(call.func)
            if layer.kind is Kind.MODULE and layer.name in port.book.rules and not layer.item:
                port.edits.replace(call, ast.Call(call.func, [first.value], call.keywords[1:]))


def translate(
    port: Port, node: ast.expr, use: Use, subject: ast.expr | None = None
) -> ast.expr | None:
    """The MindSpore form of a use, or None if it is right as written.

    For an in-place call this is the new value, computed from `subject` if that is given.
    """
    match = use.match
    assert match is not None
    if use.is_in_place and use.certain and isinstance(node, ast.Call):
        new = _new_value(port, node, use, match)
        if subject is not None and use.subject is not None:
            new = _with_subject(new, use.subject, subject)
    else:
        found = _translate(port, node, use, match)
        if found is None:
            return None
        new = found
    if isinstance(node, ast.Call):
        port.edits.keep_layout(new, node)
        flag = match.bound.arguments.get("requires_grad")
        if (flag and match.form and "requires_grad" not in match.form.mentions) or (
            flag and not match.form and not match.rule.rename
        ):
            new = new if _becomes_parameter(port, node) else _requiring_grad(new, flag)
        if not match.rule.is_class:
            is_support = "ms_support" in {dotted(n) for n in _new_nodes(new)}
            port.support_calls += is_support
            port.plain_calls += not is_support
    return new


def applied_to(port: Port, node: ast.expr, subject: ast.expr) -> ast.expr:
    """The call or attribute as it is ported, but on another tensor."""
    use = port.facts.uses[node]
    assert use.match is not None and use.subject is not None
    new = translate(port, node, use)
    if new is None:
        new = ast.Attribute(use.subject, use.member, ast.Load())
        if isinstance(node, ast.Call):
            new = ast.Call(new, list(node.args), list(node.keywords))
    return _with_subject(new, use.subject, subject)


def _becomes_parameter(port: Port, node: ast.Call) -> bool:
    """A Parameter has its own `requires_grad`, whatever its data asked for."""
    parent = port.facts.parents[node]
    use = port.facts.uses.get(parent) if isinstance(parent, ast.Call) else None
    return use is not None and use.name == "torch.nn.Parameter"


def _requiring_grad(new: ast.expr, flag: ast.expr) -> ast.expr:
    if literal(flag) is False:
        return new
    if literal(flag) is True:
        return expression("ms_support.requires_grad_(t)", t=new)
    return expression("ms_support.requires_grad_(t, flag)", t=new, flag=flag)


def _translate(port: Port, node: ast.expr, use: Use, match: Match) -> ast.expr | None:
    if use.name == "Tensor.data" and use.certain:
        if getattr(port.facts.parents[node], "attr", "") in _WITHOUT_GRADIENT:
            return use.receiver
    new = None if match.kept else _direct(port, node, use, match)
    if new is not None and _is_same(new, node):
        new = None
    other = use.as_module
    if other and other.match:
        as_module = None if other.match.kept else _direct(port, node, other, other.match)
        if not _is_same(new or node, as_module or node):
            return _dispatch(port, node, use)
    if use.certain or new is None or _suits_any_receiver(new, use):
        return new
    return _dispatch(port, node, use)


def _suits_any_receiver(new: ast.expr, use: Use) -> bool:
    """Whether the form means the same for an array: it only gives keywords by position."""
    is_same_method = isinstance(new, ast.Call) and getattr(new.func, "attr", None) == use.member
    return (new is use.receiver and use.member in ("to", "cuda", "cpu")) or (
        is_same_method and use.member in ("reshape", "view")
    )


def _new_value(port: Port, node: ast.Call, use: Use, match: Match) -> ast.expr:
    if use.receiver and match.kept:
        # `x * 2` reads better than `x.mul(2)`, and this line changes anyway.
        arguments = [use.receiver, *node.args]
        spelled = match_call(
            match.rule, arguments, node.keywords, port.facts.type_of, is_method=False
        )
        if spelled.form and isinstance(spelled.form.to, ast.BinOp | ast.UnaryOp | ast.Compare):
            return _direct(port, node, use, spelled)
        twin = ast.Attribute(use.receiver, use.member.removesuffix("_"), ast.Load())
        return ast.Call(twin, list(node.args), list(node.keywords))
    return _direct(port, node, use, match)


def _direct(port: Port, node: ast.expr, use: Use, match: Match) -> ast.expr:
    rule = match.rule
    if match.form and _suits_native_layer(port, node, match):
        filled: ast.expr = Filler(match.conditions).fill(match.form.to)
        if _keeps_evaluation(port, filled, match) and not _needs_shadowed_builtin(port, filled):
            return filled
    receiver = [use.receiver] if use.receiver else []
    if not isinstance(node, ast.Call):
        return ast.Call(adapter_of(port, rule), receiver, [])
    if rule.is_class:
        return ast.Call(substitute(rule.rename or node, {}), list(node.args), list(node.keywords))
    target = substitute(rule.rename, {}) if rule.rename else adapter_of(port, rule)
    positional, keywords = [*receiver, *node.args], _passed_keywords(node, match)
    first = match.bound.signature.positional[:1]
    if not positional and keywords and (keywords[0].arg,) == first:
        # A graph cannot call a function with defaults by keywords alone.
        positional = [keywords.pop(0).value]
    return ast.Call(target, positional, keywords)


def _passed_keywords(node: ast.Call, match: Match) -> list[ast.keyword]:
    """The keywords for a target that has PyTorch's signature."""
    rule, names = match.rule, match.bound.signature.names
    if rule.rename and rule.signature is None:
        return [keyword for keyword in node.keywords if keyword.arg != "out"]
    bound_as = {id(value): name for name, value in match.bound.arguments.items()}
    mentioned = set().union(*(form.mentions for form in rule.forms))
    passed = []
    for keyword in node.keywords:
        name = bound_as.get(id(keyword.value), keyword.arg)
        is_own = (
            name in names and (rule.rename or name in mentioned) and name not in ("out", "inplace")
        )
        if name not in COMMON_ARGUMENTS or is_own:
            passed.append(ast.keyword(name, keyword.value))
    return passed


def _dispatch(port: Port, node: ast.expr, use: Use) -> ast.expr:
    """Let the running program see what the receiver is."""
    assert use.receiver is not None
    if isinstance(node, ast.Call):
        target = expression(f"ms_support.call_{use.member}")
        return ast.Call(target, [use.receiver, *node.args], list(node.keywords))
    return expression(f"ms_support.get_{use.member}(receiver)", receiver=use.receiver)


def _apply(port: Port, node: ast.expr, new: ast.expr) -> None:
    parent = port.facts.parents[node]
    if is_original(new) and dotted(new):
        is_self_assignment = isinstance(parent, ast.Assign) and (
            list(map(dotted, parent.targets)) == [dotted(new)]
        )
        if is_self_assignment or isinstance(parent, ast.Expr):
            assert isinstance(parent, ast.stmt)
            port.edits.replace_statement(parent, [])
    if (
        isinstance(node, ast.Call)
        and isinstance(new, ast.Call)
        and node.func in port.facts.references
    ):
        if node.lineno == node.end_lineno and _has_same_arguments(new, node):
            port.edits.replace(node.func, new.func)
            return
    port.edits.replace(node, new)
    _drop_if_idle(port, port.facts.parents.get(parent))


def _what_is_left(port: Port, node: ast.expr) -> str | None:
    while port.edits.is_replaced(node):
        node = port.edits.current(node)
    return dotted(node) if is_original(node) else None


def _drop_if_idle(port: Port, statement: ast.AST | None) -> None:
    """Of `x, y = x.to(device), y.to(device)` nothing is left."""
    if isinstance(statement, ast.Assign) and isinstance(statement.value, ast.Tuple):
        targets = [list(map(dotted, getattr(t, "elts", ()))) for t in statement.targets]
        values = [_what_is_left(port, value) for value in statement.value.elts]
        if targets == [values] and all(values):
            port.edits.replace_statement(statement, [])


def _rewrite_store(port: Port, node: ast.Attribute, use: Use) -> None:
    statement = port.facts.statement_of(node)
    if not (use.match and use.match.rule.assign and use.certain):
        return
    pairs = _assigned_pairs(statement) if isinstance(statement, ast.Assign) else []
    if node not in (target for target, _ in pairs):
        port.warn(node, "MP102", f"{use.name} cannot be set here", "assign it on a line of its own")
        return
    port.converted[use.name] += 1
    lines: list[Line] = []
    for target, value in pairs:
        other = port.facts.uses.get(target)
        template = other.match.rule.assign if other and other.match and other.certain else None
        if template and isinstance(target, ast.Attribute):
            lines.append(ast.Expr(substitute(template, {"self": target.value, "value": value})))
        else:
            lines.append(assignment(value, target))
    port.edits.replace_statement(statement, lines)


def _assigned_pairs(statement: ast.Assign) -> list[tuple[ast.expr, ast.expr]]:
    """Each target with its value, if assigning them one at a time changes nothing."""
    targets, value = statement.targets, statement.value
    if isinstance(targets[0], ast.Tuple):
        is_plain = (
            len(targets) == 1 and isinstance(value, ast.Tuple) and literal(value) is not NOT_LITERAL
        )
        return list(zip(targets[0].elts, children(value))) if is_plain else []  # type: ignore[arg-type]
    return [(target, value) for target in targets] if len(targets) == 1 or is_cheap(value) else []


def _refuse(port: Port, node: ast.expr, use: Use) -> None:
    problem = use.match.problem if use.match else None
    if problem:
        port.warn(node, "MP102", f"this call of {use.name} {problem}", "port it by hand")
    elif use.receiver or isinstance(node, ast.Call):
        port.warn(node, "MP101", f"{use.name} has no MindSpore rule", "port it by hand")
    placeholder = unsupported(f"this call of {use.name}" if problem else use.name)
    if use.receiver is None and isinstance(node, ast.Call):
        port.edits.replace(node.func, placeholder)
    elif (
        use.receiver
        and isinstance(node, ast.Call)
        and port.facts.type_of(use.receiver).kind is Kind.TENSOR
    ):
        new = ast.Call(placeholder, [use.receiver, *node.args], list(node.keywords))
        port.edits.keep_layout(new, node)
        port.edits.replace(node, new)


def _suits_native_layer(port: Port, node: ast.expr, match: Match) -> bool:
    """Whether a native layer can do all that the project does with this one."""
    rule, project, facts = match.rule, port.project, port.facts
    if not rule.is_class:
        return True
    if rule.lacks and {"parameters", "named_parameters"} & facts.context.calls.methods_in_graphs:
        return False  # a graph cannot list a native layer's
    if project.compared_classes & {rule.name, *rule.also}:
        return False
    if rule.lacks and (
        rule.lacks & project.attributes_used or _FIXED_WHEN_BUILT & project.attributes_written
    ):
        return False
    given = [facts.type_of(value) for value in match.bound.arguments.values()]
    if any(kinds.may_be(t, "numpy") or "list" in t.suspected for t in given):
        return False
    return not rule.needs_parent or any(
        above in facts.cell_classes for above in facts.ancestors(node)
    )


def _new_nodes(node: ast.AST) -> list[ast.AST]:
    """The nodes of a filled template, and the user's expressions in it without their parts."""
    inner = [] if is_original(node) else [n for child in children(node) for n in _new_nodes(child)]
    return [node, *inner]


def _keeps_evaluation(port: Port, filled: ast.expr, match: Match) -> bool:
    """Whether each argument is still evaluated once, and effects keep their order."""
    placed = [node for node in _new_nodes(filled) if is_original(node)]
    if any(placed.count(node) > 1 and not is_cheap(node) for node in placed):
        return False
    with_effects = [node for node in placed if has_effects(port.facts, node)]
    if len(with_effects) > 1 and with_effects != sorted(with_effects, key=port.source.span):
        return False
    is_lazy = any(
        isinstance(n, ast.IfExp | ast.BoolOp) and not is_original(n) for n in _new_nodes(filled)
    )
    return not (with_effects and is_lazy)


def _needs_shadowed_builtin(port: Port, filled: ast.expr) -> bool:
    names = {n.id for n in _new_nodes(filled) if isinstance(n, ast.Name) and not is_original(n)}
    return any(hasattr(builtins, name) and name in port.libraries.bindings for name in names)


def _with_subject(new: ast.expr, old: ast.expr, subject: ast.expr) -> ast.expr:
    def swap(node: ast.AST) -> ast.AST:
        return (
            subject
            if node is old
            else node
            if is_original(node) and not isinstance(node, ast.keyword)
            else rebuild(node, swap)
        )

    swapped = swap(new)
    assert isinstance(swapped, ast.expr)
    return swapped


def _has_same_arguments(new: ast.Call, old: ast.Call) -> bool:
    def keywords(call: ast.Call) -> list[tuple[str | None, ast.expr]]:
        return [(keyword.arg, keyword.value) for keyword in call.keywords]

    return new.args == old.args and keywords(new) == keywords(old)


def _is_same(new: ast.AST, old: ast.AST) -> bool:
    if isinstance(new, ast.Call) and isinstance(old, ast.Call):
        return _is_same(new.func, old.func) and _has_same_arguments(new, old)
    if isinstance(new, ast.Attribute) and isinstance(old, ast.Attribute):
        return new.attr == old.attr and new.value is old.value
    return new is old

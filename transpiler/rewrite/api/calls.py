"""Rewrites torch calls, methods and attributes from their rules."""

from __future__ import annotations

import ast

from ms_port.transpiler.analysis.facts import Use
from ms_port.transpiler.kinds import Kind
from ms_port.transpiler.rewrite.api.attribute_stores import rewrite_store
from ms_port.transpiler.rewrite.api.filled_forms import (
    has_same_arguments,
    is_same,
    keeps_evaluation,
    needs_shadowed_builtin,
    new_nodes,
    with_subject,
)
from ms_port.transpiler.rewrite.api.limitations import warn_of_limitations
from ms_port.transpiler.rewrite.api.native_layers import suits_native_layer, under_the_seed
from ms_port.transpiler.rewrite.api.references import adapter_of, in_place_adapter_of, unsupported
from ms_port.transpiler.rewrite.api.unported import remedy_for
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rewrite.engine.printer import Text
from ms_port.transpiler.rulebook.dispatch import Dispatch
from ms_port.transpiler.rulebook.matching import Match, match_call
from ms_port.transpiler.rulebook.model import (
    COMMON_ARGUMENTS,
    GRADIENT_ARGUMENT,
    IN_PLACE_ARGUMENT,
    OUTPUT_ARGUMENT,
    SUPPORT_PACKAGE,
    TENSOR,
)
from ms_port.transpiler.rulebook.templates import (
    Filler,
    substitute,
    support_name,
)
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import (
    dotted,
    is_in_place_name,
    is_super_call,
    literal,
)


def rewrite_calls(draft: Draft) -> None:
    for node, use in draft.facts.uses.items():
        if isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load):
            rewrite_store(draft, node, use)
            continue
        match = use.match
        if match is None or match.problem:
            _refuse(draft, node, use)
            continue
        draft.converted[use.name] += 1
        warn_of_limitations(draft, node, use)
        if use.is_in_place and use.certain:
            continue  # the mutation pass asks for the value
        new = translate(draft, node, use)
        if new is not None:
            _apply(draft, node, new)


def rewrite_layer_calls(draft: Draft) -> None:
    """MindSpore's layers call their input `x`, so `layer(input=t)` gives it by position."""
    for call in draft.facts.all(ast.Call):
        first = call.keywords[0] if call.keywords and not call.args else None
        if first and first.arg == draft.book.names.layer_input:
            layer = draft.facts.type_of(call.func)
            if layer.kind is Kind.MODULE and layer.cls in draft.book.rules and not layer.item:
                draft.edits.replace(call, ast.Call(call.func, [first.value], call.keywords[1:]))


def translate(
    draft: Draft, node: ast.expr, use: Use, subject: ast.expr | None = None
) -> ast.expr | None:
    """The MindSpore form of a use, or None if it is right as written.

    For an in-place call this is the new value, computed from `subject` if that is given.
    """
    match = use.match
    assert match is not None
    if use.is_in_place and use.certain and isinstance(node, ast.Call):
        new = _new_value(draft, node, use, match)
        if subject is not None and use.subject is not None:
            new = with_subject(new, use.subject, subject)
    else:
        found = _translate(draft, node, use, match)
        if found is None:
            return None
        new = found
    if isinstance(node, ast.Call):
        draft.edits.keep_layout(new, node)
        flag = match.bound.arguments.get(GRADIENT_ARGUMENT)
        if (flag and match.form and GRADIENT_ARGUMENT not in match.form.mentions) or (
            flag and not match.form and not match.rule.rename
        ):
            new = new if _becomes_parameter(draft, node) else _requiring_grad(draft, new, flag)
        if not match.rule.is_class:
            is_support = SUPPORT_PACKAGE in {dotted(n) for n in new_nodes(new)}
            draft.support_calls += is_support
            draft.plain_calls += not is_support
    return new


def applied_to(draft: Draft, node: ast.expr, subject: ast.expr) -> ast.expr:
    """The call or attribute as it is ported, but on another tensor."""
    use = draft.facts.uses[node]
    assert use.match is not None and use.subject is not None
    new = translate(draft, node, use)
    if new is None:
        new = ast.Attribute(use.subject, use.member, ast.Load())
        if isinstance(node, ast.Call):
            new = ast.Call(new, list(node.args), list(node.keywords))
    return with_subject(new, use.subject, subject)


def _becomes_parameter(draft: Draft, node: ast.Call) -> bool:
    """A Parameter has its own `requires_grad`, whatever its data asked for."""
    parent = draft.facts.parents[node]
    use = draft.facts.uses.get(parent) if isinstance(parent, ast.Call) else None
    return use is not None and use.name == draft.book.names.parameter_class


def _requiring_grad(draft: Draft, new: ast.expr, flag: ast.expr) -> ast.expr:
    if literal(flag) is False:
        return new
    if literal(flag) is True:
        return draft.idiom("needing_gradient", t=new)
    return draft.idiom("needing_gradient_if", t=new, flag=flag)


def _translate(draft: Draft, node: ast.expr, use: Use, match: Match) -> ast.expr | None:
    if use.name == TENSOR + draft.book.names.data_member and use.certain:
        if getattr(draft.facts.parents[node], "attr", "") in draft.book.members(
            Trait.READS_NO_VALUES
        ):  # `t.data.shape` is `t.shape`
            return use.receiver
    new = None if match.kept else _direct(draft, node, use, match)
    if new is not None and is_same(new, node):
        new = None
    if new is not None and use.receiver and is_super_call(use.receiver):
        new = _on_self(draft, new, use.receiver)
    other = use.as_module
    if new is not None and (use.may_be_overridden or (other and other.may_be_overridden)):
        return _dispatch(draft, node, use)
    if other and other.match:
        as_module = None if other.match.kept else _direct(draft, node, other, other.match)
        if not is_same(new or node, as_module or node):
            return _dispatch(draft, node, use)
    if use.certain or new is None or _suits_any_receiver(draft, new, use):
        return new
    return _dispatch(draft, node, use)


def _on_self(draft: Draft, new: ast.expr, base: ast.expr) -> ast.expr:
    """`super()` serves as the owner of a method, and as nothing else."""
    owner = new.func if isinstance(new, ast.Call) else new
    if isinstance(owner, ast.Attribute) and owner.value is base:
        return new
    name = draft.facts.scopes[draft.facts.scope_of(base)].self_name
    return with_subject(new, base, Text(name)) if name else new


def _suits_any_receiver(draft: Draft, new: ast.expr, use: Use) -> bool:
    """Whether the form means the same for an array: it only gives keywords by position."""
    if use.has(Trait.MOVES) and use.member in draft.project.classes.other_members:
        return False
    is_same_method = isinstance(new, ast.Call) and getattr(new.func, "attr", None) == use.member
    return (new is use.receiver and use.has(Trait.MOVES)) or (
        is_same_method and use.has(Trait.SAME_FOR_ARRAYS)
    )


def _new_value(draft: Draft, node: ast.Call, use: Use, match: Match) -> ast.expr:
    if use.receiver and match.kept:
        # `x * 2` reads better than `x.mul(2)`, and this line changes anyway.
        arguments = [use.receiver, *node.args]
        spelled = match_call(match.rule, arguments, node.keywords, draft.facts, is_method=False)
        if spelled.form and isinstance(spelled.form.to, ast.BinOp | ast.UnaryOp | ast.Compare):
            return _direct(draft, node, use, spelled)
        twin = ast.Attribute(use.receiver, use.member.removesuffix("_"), ast.Load())
        return ast.Call(twin, list(node.args), list(node.keywords))
    return _direct(draft, node, use, match)


def _direct(draft: Draft, node: ast.expr, use: Use, match: Match) -> ast.expr:
    rule = match.rule
    if use.subject is None and isinstance(node, ast.Call) and _writes_to_unseen(use, match):
        function = in_place_adapter_of(draft, rule)
        return ast.Call(function, list(node.args), _passed_keywords(node, match))
    if match.form and suits_native_layer(draft, node, match):
        filled: ast.expr = Filler(match.conditions, draft.idiom).fill(match.form.to)
        if keeps_evaluation(draft, filled, match) and not needs_shadowed_builtin(draft, filled):
            return under_the_seed(draft, filled) if Trait.DRAWS_WEIGHTS in rule.traits else filled
    receiver = [use.receiver] if use.receiver else []
    if not isinstance(node, ast.Call):
        return ast.Call(adapter_of(draft, rule), receiver, [])
    if rule.is_class:
        return ast.Call(substitute(rule.rename or node, {}), list(node.args), list(node.keywords))
    target = substitute(rule.rename, {}) if rule.rename else adapter_of(draft, rule)
    positional, keywords = [*receiver, *node.args], _passed_keywords(node, match)
    first = match.bound.signature.positional[:1]
    if not positional and keywords and (keywords[0].arg,) == first:
        # A graph cannot call a function with defaults by keywords alone.
        positional = [keywords.pop(0).value]
    return ast.Call(target, positional, keywords)


def _writes_to_unseen(use: Use, match: Match) -> bool:
    """As `torch.relu_(*args)` does."""
    if not match.bound.dynamic or match.rule.is_class or match.rule.writes:
        return False
    return is_in_place_name(use.name) or bool(match.flag(IN_PLACE_ARGUMENT))


def _passed_keywords(node: ast.Call, match: Match) -> list[ast.keyword]:
    """The keywords for a target that has PyTorch's signature."""
    rule, names = match.rule, match.bound.signature.names
    if rule.rename and rule.signature is None:
        return [keyword for keyword in node.keywords if keyword.arg != OUTPUT_ARGUMENT]
    bound_as = {id(value): name for name, value in match.bound.arguments.items()}
    mentioned = set().union(*(form.mentions for form in rule.forms))
    passed = []
    for keyword in node.keywords:
        name = bound_as.get(id(keyword.value), keyword.arg)
        is_own = (
            name in names
            and (rule.rename or name in mentioned)
            and name not in (OUTPUT_ARGUMENT, IN_PLACE_ARGUMENT)
        )
        if name not in COMMON_ARGUMENTS or is_own:
            passed.append(ast.keyword(name, keyword.value))
    return passed


def _dispatch(draft: Draft, node: ast.expr, use: Use) -> ast.expr:
    """Let the running program see what the receiver is."""
    assert use.receiver is not None
    if isinstance(node, ast.Call):
        sort = Dispatch.RELAY if _has_options(node, use) else Dispatch.CALL
        target = support_name(sort.name_for(use.member, draft.book))
        return ast.Call(target, [use.receiver, *node.args], list(node.keywords))
    return ast.Call(support_name(Dispatch.GET.name_for(use.member, draft.book)), [use.receiver], [])


def _has_options(call: ast.Call, use: Use) -> bool:
    """Keywords that the function written from the rule does not take as they are."""
    names = use.match.bound.signature.names if use.match else frozenset[str]()
    return any(keyword.arg not in names for keyword in call.keywords)


def _apply(draft: Draft, node: ast.expr, new: ast.expr) -> None:
    if (
        isinstance(node, ast.Call)
        and isinstance(new, ast.Call)
        and node.func in draft.facts.references
    ):
        if node.lineno == node.end_lineno and has_same_arguments(new, node):
            draft.edits.replace(node.func, new.func)
            return
    draft.edits.replace(node, new)


def _refuse(draft: Draft, node: ast.expr, use: Use) -> None:
    problem = use.match.problem if use.match else None
    if problem:
        draft.warn(node, "MP102", f"this call of {use.name} {problem}", "port it by hand")
    elif use.receiver or isinstance(node, ast.Call):
        remedy = remedy_for(draft.book, use.name)
        draft.warn(node, "MP101", f"{use.name} has no MindSpore rule", remedy)
    placeholder = unsupported(draft, f"this call of {use.name}" if problem else use.name)
    if use.receiver is None and isinstance(node, ast.Call):
        draft.edits.replace(node.func, placeholder)
    elif (
        use.receiver
        and isinstance(node, ast.Call)
        and draft.facts.type_of(use.receiver).kind is Kind.TENSOR
    ):
        new = ast.Call(placeholder, [use.receiver, *node.args], list(node.keywords))
        draft.edits.keep_layout(new, node)
        draft.edits.replace(node, new)

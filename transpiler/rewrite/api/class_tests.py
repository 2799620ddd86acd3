"""Rewrites tests such as `type(layer) == nn.Linear`, whose class has no one twin in a port."""

from __future__ import annotations

import ast

from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rulebook.model import Rule
from ms_port.transpiler.rulebook.templates import expression, substitute
from ms_port.transpiler.syntax import dotted

_NEGATIONS = (ast.NotEq, ast.IsNot, ast.NotIn)
_SEQUENCES = {"list", "tuple"}


def rewrite_class_tests(draft: Draft) -> None:
    for test in draft.facts.all(ast.Compare):
        subject = _whose_class(test.left)
        if subject is None or len(test.ops) > 1:
            continue
        listed = getattr(test.comparators[0], "elts", test.comparators)
        rules = [draft.book.rules.get(draft.facts.references.get(cls, "")) for cls in listed]
        if any(rule and rule.base for rule in rules):
            draft.edits.replace(test, _test(draft, test, subject, dict(zip(listed, rules))))
        elif listed and {*map(dotted, listed)} <= _SEQUENCES and draft.facts.is_compiled(test):
            draft.edits.replace(test, _sequence_test(draft, test, subject, listed))
    for call in draft.facts.all(ast.Call):
        if dotted(call.func) == "isinstance" and len(call.args) == 2:
            _test_for_tensor_type(draft, call)


def _test_for_tensor_type(draft: Draft, call: ast.Call) -> None:
    """`torch.cuda.FloatTensor` has no class in a port, and a graph's `isinstance` needs one."""
    name = draft.facts.references.get(call.args[1], "")
    is_typed = draft.book.is_tensor_class(name) and name != draft.book.names.tensor_class
    if is_typed and draft.facts.is_compiled(call):
        holes = {"value": call.args[0], "name": ast.Constant(name)}
        draft.edits.replace(call, draft.idiom("has_tensor_type", **holes))


def _sequence_test(
    draft: Draft, test: ast.Compare, subject: ast.expr, listed: list[ast.expr]
) -> ast.expr:
    """A graph settles `type(x)` only as it runs, and so compiles the branches for every type."""
    return _in_place_of(test, draft.idiom("is_plain", value=subject, classes=_one_or_all(listed)))


def _one_or_all(classes: list[ast.expr]) -> ast.expr:
    return ast.Tuple(classes, ast.Load()) if classes[1:] else classes[0]


def _in_place_of(test: ast.Compare, new: ast.expr) -> ast.expr:
    return ast.UnaryOp(ast.Not(), new) if isinstance(test.ops[0], _NEGATIONS) else new


def _whose_class(node: ast.expr) -> ast.expr | None:
    if isinstance(node, ast.Call) and dotted(node.func) == "type" and len(node.args) == 1:
        return node.args[0]
    return node.value if isinstance(node, ast.Attribute) and node.attr == "__class__" else None


def _test(
    draft: Draft, test: ast.Compare, subject: ast.expr, rules: dict[ast.expr, Rule | None]
) -> ast.expr:
    """`isinstance` says the same, unless the project derives from one of the classes."""
    project, is_negated = draft.project, isinstance(test.ops[0], _NEGATIONS)
    bases = {base for cls in project.classes for base in project.classes.ancestors(cls)[1:]}
    has_subclass = any(draft.facts.type_of(cls).name in bases for cls in rules)
    classes: list[ast.expr] = []
    for cls, rule in rules.items():
        if rule and rule.base:
            classes.append(substitute(rule.base, {}))
        if not (rule and rule.base) or (has_subclass and rule.is_class):
            classes.append(cls)
    if has_subclass:
        if draft.facts.is_compiled(test):
            message = "GRAPH mode does not compile a test for a cell's exact class"
            draft.warn(test, "MP401", message, "use isinstance")
        return ast.Compare(
            test.left, [ast.NotIn() if is_negated else ast.In()], [ast.Tuple(classes, ast.Load())]
        )
    new = expression("isinstance(value, classes)", value=subject, classes=_one_or_all(classes))
    return _in_place_of(test, new)

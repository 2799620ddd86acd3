"""Rewrites tests such as `type(layer) == nn.Linear`, whose class has no one twin in a port."""

from __future__ import annotations

import ast

from ms_port.transpiler.rewrite.engine.draft import Port
from ms_port.transpiler.rulebook.model import Rule
from ms_port.transpiler.rulebook.templates import expression, substitute
from ms_port.transpiler.syntax import dotted

_NEGATIONS = (ast.NotEq, ast.IsNot, ast.NotIn)
_SEQUENCES = {"list", "tuple"}


def rewrite_class_tests(port: Port) -> None:
    for test in port.facts.all(ast.Compare):
        subject = _whose_class(test.left)
        if subject is None or len(test.ops) > 1:
            continue
        listed = getattr(test.comparators[0], "elts", test.comparators)
        rules = [port.book.rules.get(port.facts.references.get(cls, "")) for cls in listed]
        if any(rule and rule.base for rule in rules):
            port.edits.replace(test, _test(port, test, subject, dict(zip(listed, rules))))
        elif listed and {*map(dotted, listed)} <= _SEQUENCES and port.facts.is_compiled(test):
            port.edits.replace(test, _sequence_test(test, subject, listed))
    for call in port.facts.all(ast.Call):
        if dotted(call.func) == "isinstance" and len(call.args) == 2:
            _test_for_tensor_type(port, call)


def _test_for_tensor_type(port: Port, call: ast.Call) -> None:
    """`torch.cuda.FloatTensor` has no class in a port, and a graph's `isinstance` needs one."""
    name = port.facts.references.get(call.args[1], "")
    if name.endswith("Tensor") and name != "torch.Tensor" and port.facts.is_compiled(call):
        holes = {"value": call.args[0], "name": ast.Constant(name)}
        port.edits.replace(call, expression("ms_support.has_tensor_type(value, name)", **holes))


def _sequence_test(test: ast.Compare, subject: ast.expr, listed: list[ast.expr]) -> ast.expr:
    """A graph settles `type(x)` only as it runs, and so compiles the branches for every type."""
    classes = ast.Tuple(listed, ast.Load()) if listed[1:] else listed[0]
    new = expression("ms_support.is_plain(value, classes)", value=subject, classes=classes)
    return ast.UnaryOp(ast.Not(), new) if isinstance(test.ops[0], _NEGATIONS) else new


def _whose_class(node: ast.expr) -> ast.expr | None:
    if isinstance(node, ast.Call) and dotted(node.func) == "type" and len(node.args) == 1:
        return node.args[0]
    return node.value if isinstance(node, ast.Attribute) and node.attr == "__class__" else None


def _test(
    port: Port, test: ast.Compare, subject: ast.expr, rules: dict[ast.expr, Rule | None]
) -> ast.expr:
    """`isinstance` says the same, unless the project derives from one of the classes."""
    project, is_negated = port.project, isinstance(test.ops[0], _NEGATIONS)
    bases = {base for cls in project.classes for base in project.ancestors(cls)[1:]}
    has_subclass = any(port.facts.type_of(cls).name in bases for cls in rules)
    classes: list[ast.expr] = []
    for cls, rule in rules.items():
        if rule and rule.base:
            classes.append(substitute(rule.base, {}))
        if not (rule and rule.base) or (has_subclass and rule.is_class):
            classes.append(cls)
    group = ast.Tuple(classes, ast.Load())
    if has_subclass:
        if port.facts.is_compiled(test):
            message = "GRAPH mode does not compile a test for a cell's exact class"
            port.warn(test, "MP401", message, "use isinstance")
        return ast.Compare(test.left, [ast.NotIn() if is_negated else ast.In()], [group])
    template = "not isinstance(value, classes)" if is_negated else "isinstance(value, classes)"
    return expression(template, value=subject, classes=group if classes[1:] else classes[0])

"""What annotations and type tests say about a value."""

from __future__ import annotations

import ast

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.analysis.types.externals import external_result, instance_type
from ms_port.transpiler.analysis.types.variables import State
from ms_port.transpiler.kinds import Kind, Type
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import literal


def narrowed(facts: Facts, known: State, test: ast.expr, outcome: bool) -> dict[str, Type]:
    """What a condition with this outcome says about local variables."""
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return narrowed(facts, known, test.operand, not outcome)
    if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) == outcome:
        return {
            k: v for part in test.values for k, v in narrowed(facts, known, part, outcome).items()
        }
    if isinstance(test, ast.Compare) and literal(test.comparators[0]) is None:
        name = test.left.id if isinstance(test.left, ast.Name) else ""
        if name in known and isinstance(test.ops[0], ast.IsNot) == outcome:
            return {name: known[name]._replace(optional=False)}
    if outcome and isinstance(test, ast.Call) and test.args:
        callee, subject = facts.type_of(test.func).name, test.args[0]
        if isinstance(subject, ast.Name) and subject.id in known:
            if facts.has(test, Trait.TESTS_FOR_TENSOR):
                return {subject.id: kinds.TENSOR}
            if callee == "isinstance" and len(test.args) == 2:
                current, tested = known[subject.id], annotated(facts, test.args[1])
                if tested.kind not in (current.kind, Kind.UNKNOWN):
                    return {subject.id: tested}
    return {}


def annotated(facts: Facts, node: ast.expr) -> Type:
    """The type that an annotation, or a class in `isinstance`, stands for. Infer it first."""
    book = facts.context.book
    if isinstance(node, ast.Tuple):
        return kinds.join_all(annotated(facts, part) for part in node.elts)
    if isinstance(node, ast.BinOp):
        return kinds.join(annotated(facts, node.left), annotated(facts, node.right))
    if isinstance(node, ast.Constant):
        is_tensor = f".{book.names.tensor_class}".endswith(f".{node.value!s}")
        return kinds.TENSOR if is_tensor else kinds.NONE if node.value is None else kinds.UNKNOWN
    if isinstance(node, ast.Subscript):
        generic = facts.type_of(node.value).name.rpartition(".")[2].lower()
        if generic in ("optional", "union"):
            inner = annotated(facts, node.slice)
            return inner._replace(optional=inner.optional or generic == "optional")
        if generic == "list":
            return Type(Kind.LIST, item=annotated(facts, node.slice))
        node = node.value
    named = facts.type_of(node)
    if named.kind is not Kind.NAME:
        return kinds.UNKNOWN
    if facts.context.project.classes.get(named.name):
        return instance_type(facts.context.project, named.name)
    if book.is_tensor_class(named.name):
        declared = external_result(book, named.name)
        return declared if kinds.is_integral(declared) else kinds.TENSOR
    if named.name == "float":
        return kinds.NUMBER
    return external_result(book, named.name)

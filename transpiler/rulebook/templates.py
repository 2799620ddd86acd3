"""Fills templates with nodes. The result mixes new nodes with the user's own, which stay whole."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from ms_port.transpiler import kinds
from ms_port.transpiler.kinds import Kind
from ms_port.transpiler.rulebook.conditions import HAZARD_TESTS, Conditions
from ms_port.transpiler.rulebook.model import SUPPORT_PACKAGE
from ms_port.transpiler.syntax import NOT_LITERAL, dotted, literal

MACROS = frozenset({"always", "same", "sizes", "floating"})
_SOURCE_TESTS = (
    "contiguous",
    "indexed",
    "displayed",
    "new_parameter",
    "literal",
    "may_be",
    "mixed",
    "nonnegative",
    "partly_weights",
    "selected",
    "short",
    *HAZARD_TESTS,
)

Node = TypeVar("Node", bound=ast.AST)


@cache
def parse_template(text: str) -> ast.expr:
    """Parse an expression into nodes without positions, which marks them as ours."""
    return _without_positions(ast.parse(text.strip(), mode="eval").body)


def _without_positions(node: Node) -> Node:
    copy: Node = rebuild(node, _without_positions)
    return copy


def rebuild(node: Node, change: Callable[[Any], ast.AST]) -> Node:
    """A copy of the node with each child passed through `change`."""
    if not node._fields:
        return node
    fields: dict[str, object] = {}
    for name in node._fields:
        value = getattr(node, name, None)
        if isinstance(value, list):
            value = [change(item) if isinstance(item, ast.AST) else item for item in value]
        elif isinstance(value, ast.AST) and (value._fields or isinstance(value, ast.expr)):
            value = change(value)
        fields[name] = value
    return type(node)(**fields)


def substitute(template: ast.expr, holes: Mapping[str, ast.expr]) -> ast.expr:
    def fill(node: Any) -> Any:
        if isinstance(node, ast.Name):
            return holes.get(node.id) or ast.Name(node.id, node.ctx)
        return rebuild(node, fill)

    filled: ast.expr = fill(template)
    return filled


def expression(template: str, /, **holes: ast.expr) -> ast.expr:
    """Plain Python, as in `expression("len(items)", items=node)`. MindSpore code is an idiom."""
    return substitute(parse_template(template), holes)


def support_name(name: str) -> ast.expr:
    return ast.Attribute(ast.Name(SUPPORT_PACKAGE, ast.Load()), name, ast.Load())


@dataclass(frozen=True)
class Idioms:
    """The templates of rules/idioms.toml: `idiom("assign", target=node, value=new)`."""

    templates: Mapping[str, str]

    def __call__(self, idiom: str, /, **holes: ast.expr) -> ast.expr:
        return expression(self.templates[idiom], **holes)

    def __contains__(self, idiom: str) -> bool:
        return idiom in self.templates

    def call(self, idiom: str, /, *arguments: ast.expr) -> ast.Call:
        """For an idiom that is a function of any number of arguments."""
        return ast.Call(self(idiom), list(arguments), [])


class Filler:
    """Fills a rule's template from one call, working out what the source already settles."""

    def __init__(self, conditions: Conditions, idiom: Idioms) -> None:
        self.conditions, self.idiom = conditions, idiom
        self.bound = conditions.bound

    def fill(self, node: Any) -> Any:
        if isinstance(node, ast.Name | ast.Subscript):
            argument = self.conditions.argument(node)
            if argument is not node:
                return argument
        elif isinstance(node, ast.Call):
            return self._call(node)
        elif isinstance(node, ast.IfExp):
            answer = self.conditions.holds(node.test)
            if answer is not None:
                return self.fill(node.body if answer else node.orelse)
        elif isinstance(node, ast.BinOp):
            return self._arithmetic(node)
        elif isinstance(node, ast.Compare | ast.BoolOp) or _is_negation(node):
            answer = self.conditions.holds(node)
            if answer is not None and not _yields_operand(node) and self._is_python(node):
                return ast.Constant(answer)
        elif isinstance(node, ast.Tuple | ast.List):
            return type(node)(self._spread(node.elts), ast.Load())
        return rebuild(node, self.fill)

    def _is_python(self, node: ast.expr) -> bool:
        """A comparison of tensors gives a tensor, so it cannot be folded."""
        return not isinstance(node, ast.Compare) or (
            self.conditions.type_of(node.left).kind is not Kind.TENSOR
            or isinstance(node.ops[0], ast.Is | ast.IsNot)
        )

    def _arithmetic(self, node: ast.BinOp) -> ast.expr:
        value = self.conditions.value_of(node)
        if isinstance(value, float):
            # 1 - 0.9 should read 0.1
            return ast.Constant(float(f"{value:.15g}"))
        if isinstance(value, int):
            return ast.Constant(value)
        return rebuild(node, self.fill)

    def _spread(self, items: list[ast.expr]) -> list[ast.expr]:
        """Fill the items, writing `*(a, b)` as `a, b`."""
        filled: list[ast.expr] = []
        for item in map(self.fill, items):
            if isinstance(item, ast.Starred) and isinstance(item.value, ast.Tuple):
                filled += item.value.elts
            else:
                filled.append(item)
        return filled

    def _is_omitted(self, node: ast.expr) -> bool:
        if isinstance(node, ast.Call) and dotted(node.func) == "same":
            node = node.args[0]
        return (
            isinstance(node, ast.Name)
            and node.id in self.bound.signature.defaults
            and node.id not in self.bound.arguments
        )

    def _keyword_to_keep(self, node: ast.expr) -> str | None:
        is_marked = isinstance(node, ast.Call) and dotted(node.func) == "same"
        name = dotted(node.args[0]) if isinstance(node, ast.Call) and is_marked else None
        return name if name in self.bound.keywords else None

    def _call(self, node: ast.Call) -> ast.expr:
        name = node.func.id if isinstance(node.func, ast.Name) else None
        if name in ("always", "same"):
            filled: ast.expr = self.fill(node.args[0])
            return filled
        if name == "sizes":
            return self._sizes(self.fill(node.args[0]))
        if name == "floating":
            return self._floating(node.args[0])
        if name in ("isinstance", "integral", "boolean", "complex", *_SOURCE_TESTS):
            return self._test(node)
        args = list(node.args)
        while args and self._is_omitted(args[-1]):
            args.pop()
        keywords: list[ast.keyword] = []
        while args and (given := self._keyword_to_keep(args[-1])):
            keywords.insert(0, ast.keyword(given, self.fill(args.pop())))
        for keyword in node.keywords:
            if keyword.arg is None and dotted(keyword.value) == self.bound.signature.keyword_rest:
                keywords += self.bound.extra_keywords
            elif not self._is_omitted(keyword.value):
                keywords.append(ast.keyword(keyword.arg, self.fill(keyword.value)))
        return ast.Call(self.fill(node.func), self._spread(args), keywords)

    def _sizes(self, given: ast.expr) -> ast.expr:
        if not isinstance(given, ast.Tuple):
            return self.idiom("as_shape", sizes=ast.Starred(given, ast.Load()))
        if len(given.elts) != 1:
            return given
        only = given.elts[0]
        if isinstance(only, ast.Starred):
            known = self.conditions.type_of(only.value)
            is_shape = known.kind is Kind.TUPLE and known.item == kinds.INT
            return only.value if is_shape else self.idiom("as_shape", sizes=only)
        kind = self.conditions.type_of(only).kind
        if isinstance(only, ast.List):
            return ast.Tuple(only.elts, ast.Load())
        if kind is Kind.TUPLE:
            return only
        if kind is Kind.LIST:
            return expression("tuple(p)", p=only)
        return given if kind is Kind.INT else self.idiom("as_shape", sizes=only)

    def _floating(self, node: ast.expr) -> ast.expr:
        filled: ast.expr = self.fill(node)
        if kinds.is_integral(self.conditions.type_of(node)):
            return self.idiom("as_float", x=filled)
        if not self.conditions.shows("seen", self.conditions.argument(node)):
            return self.idiom("as_floating", x=filled)
        return filled

    def _test(self, node: ast.Call) -> ast.expr:
        answer = self.conditions.holds(node)
        if answer is not None:
            return ast.Constant(answer)
        return self._run_time_test(node)

    def _run_time_test(self, node: ast.Call) -> ast.expr:
        if dotted(node.func) in _SOURCE_TESTS or dotted(node.args[-1]) == "Shape":
            return ast.Constant(False)
        subject = self.fill(node.args[0])
        if dotted(node.func) != "isinstance":
            return self.idiom(f"is_{dotted(node.func)}", x=subject)
        classes = node.args[1]
        listed = classes.elts if isinstance(classes, ast.Tuple) else [classes]
        plain = [name for name in listed if f"is_{dotted(name)}" not in self.idiom]
        tests = [
            self.idiom(f"is_{dotted(name)}", x=subject) for name in listed if name not in plain
        ]
        if plain:
            group = plain[0] if len(plain) == 1 else ast.Tuple(plain, ast.Load())
            group = substitute(group, {"Tensor": self.idiom("tensor_class")})
            tests.append(expression("isinstance(p, group)", p=subject, group=group))
        return tests[0] if len(tests) == 1 else ast.BoolOp(ast.Or(), tests)


class RunTimeFiller(Filler):
    """Fills a template for a generated function, where only the running program knows dtypes."""

    def fill(self, node: Any) -> Any:
        if isinstance(node, ast.IfExp | ast.BoolOp | ast.UnaryOp):
            return rebuild(node, self.fill)
        if isinstance(node, ast.keyword) or literal(node) is not NOT_LITERAL:
            return rebuild(node, self.fill)
        return super().fill(node)

    def _floating(self, node: ast.expr) -> ast.expr:
        return self.idiom("as_floating", x=self.fill(node))

    def _test(self, node: ast.Call) -> ast.expr:
        return self._run_time_test(node)


def _is_negation(node: ast.AST) -> bool:
    return isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)


def _yields_operand(node: ast.expr) -> bool:
    """`a or b` is one of its operands, which need not be booleans."""
    return isinstance(node, ast.BoolOp) and not all(
        isinstance(value, ast.Compare) or _is_negation(value) for value in node.values
    )

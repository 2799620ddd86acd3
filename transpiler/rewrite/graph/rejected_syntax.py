"""In code that a graph compiles, rewrites the syntax that the compiler rejects or misreads."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis import evaluation_order as order
from ms_port.transpiler.kinds import Kind
from ms_port.transpiler.rewrite.api.classes import is_forward_by_another_name
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rewrite.engine.edits import assignment
from ms_port.transpiler.rewrite.engine.printer import Text
from ms_port.transpiler.rulebook.templates import expression
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import (
    Function,
    dotted,
    literal,
    names_in,
    parameters,
    takes_self,
    walk,
    walk_scope,
)

_EAGER_ONLY = "rewrite it, or run the port in PyNative mode"
_REJECTED = {
    "Try": "`try`",
    "TryStar": "`try`",
    "Match": "`match`",
    "Nonlocal": "`nonlocal`",
    "Yield": "`yield`",
    "YieldFrom": "`yield`",
    "SetComp": "a set comprehension",
}


def rewrite_graph_syntax(draft: Draft) -> None:
    for function in draft.facts.compiled_functions:
        _rename_self(draft, function)
        _give_self(draft, function)
        _warn_of_wrappers(draft, function)
        rewriter = _Rewriter(draft)
        for node in _nodes(function):
            sort = type(node).__name__
            if sort in _REJECTED:
                assert isinstance(node, ast.expr | ast.stmt)
                rewriter.reject(node, _REJECTED[sort])
            elif handler := getattr(rewriter, f"_{sort}", None):
                handler(node)
    for cls in draft.facts.cell_classes if draft.options.mode == "graph" else ():
        for method in () if is_forward_by_another_name(draft, cls) else cls.body:
            if isinstance(method, ast.FunctionDef) and method.name == "__call__":
                message = "a graph calls a child's construct directly, and skips its __call__"
                draft.warn(method, "MP401", message, "move this code into construct")


def _nodes(function: Function) -> Iterator[ast.AST]:
    """The body, lambdas included. Inner functions get their own turn."""
    for statement in function.body:
        if not isinstance(statement, Function | ast.ClassDef):
            yield statement
            for node in walk_scope(statement):
                yield from walk(node) if isinstance(node, ast.Lambda) else [node]


def _rename_self(draft: Draft, method: Function) -> None:
    if draft.facts.parents[method] not in draft.facts.cell_classes or not takes_self(method):
        return
    first = [*method.args.posonlyargs, *method.args.args][0]
    if first.arg == "self":
        return
    if "self" in names_in(method):
        message = "GRAPH mode needs a method's first parameter to be named self"
        draft.warn(method, "MP401", message, "rename it")
        return
    for node in walk(method):
        if getattr(node, "id", None) == first.arg or (
            isinstance(node, ast.arg) and node.arg == first.arg
        ):
            start = draft.source.span(node)[0]
            draft.edits.replace_text(start, start + len(first.arg), "self")


def _give_self(draft: Draft, method: Function) -> None:
    """A graph cannot compile a cell whose `construct` is a static method."""
    cls, decorators = draft.facts.parents[method], list(map(dotted, method.decorator_list))
    if method.name != draft.book.names.forward or decorators != ["staticmethod"]:
        return
    if not isinstance(cls, ast.ClassDef) or cls not in draft.facts.cell_classes:
        return
    functions = draft.facts.context.calls.functions.values()
    spelled = f"{cls.name}.{method.name}"
    if any(call.callee.endswith(spelled) for f in functions for call in f.calls):
        message = "GRAPH mode does not compile a static construct, which is called on its class"
        draft.warn(method, "MP401", message, "move its body into a function")
        return
    source = draft.source
    start = source.span(method)[0]
    draft.edits.replace_text(source.text.rindex("@staticmethod", 0, start), start, "")
    bracket = source.text.index("(", start) + 1
    draft.edits.replace_text(bracket, bracket, "self, " if parameters(method.args) else "self")


def _warn_of_wrappers(draft: Draft, function: Function) -> None:
    """A graph looks through `functools.wraps`, and compiles the bare function."""
    for decorator in function.decorator_list:
        named = decorator.func if isinstance(decorator, ast.Call) else decorator
        if draft.facts.type_of(named).name in draft.facts.context.calls.wrapping:
            message = f"a graph skips the decorator `{dotted(named)}`"
            draft.warn(decorator, "MP403", message, "remove functools.wraps from it")


class _Rewriter:
    def __init__(self, draft: Draft) -> None:
        self.draft, self.facts, self.edits = draft, draft.facts, draft.edits

    def reject(self, node: ast.expr | ast.stmt, what: str) -> None:
        self.draft.warn(node, "MP401", f"GRAPH mode does not compile {what}", _EAGER_ONLY)

    def _With(self, node: ast.With) -> None:
        for item in node.items:
            if item.context_expr not in self.facts.uses:  # those of the support package compile
                self.reject(item.context_expr, "`with` on this object")

    def _Import(self, node: ast.Import | ast.ImportFrom) -> None:
        if not all(alias in self.facts.torch_bindings for alias in node.names):
            self.draft.warn(
                node, "MP401", "GRAPH mode does not compile an import", "move it to the top"
            )

    _ImportFrom = _Import

    def _For(self, node: ast.For | ast.While) -> None:
        if node.orelse:
            self.reject(node, "`else` on a loop")

    _While = _For

    def _Delete(self, node: ast.Delete) -> None:
        if all(
            isinstance(n, ast.Name | ast.Tuple) for target in node.targets for n in walk(target)
        ):
            self.edits.replace_statement(node, [])  # a graph frees memory by itself
        else:
            self.reject(node, "`del`")

    def _Set(self, node: ast.Set) -> None:
        parent = self.facts.parents[node]
        if isinstance(parent, ast.Compare) and isinstance(parent.ops[-1], ast.In | ast.NotIn):
            self.edits.replace(node, ast.Tuple(list(node.elts), ast.Load()))
        else:
            self.reject(node, "a set")

    def _Constant(self, node: ast.Constant) -> None:
        if isinstance(node.value, complex):
            self.reject(node, "an imaginary number")

    def _Compare(self, node: ast.Compare) -> None:
        """A graph has no `is` for the members of an enumeration."""
        member, test = node.comparators[0], node.ops[0]
        if isinstance(test, ast.Is | ast.IsNot) and isinstance(member, ast.Attribute):
            bases = self.draft.project.classes.ancestors(self.facts.type_of(member.value).name)
            if len(node.ops) == 1 and any(base.startswith("enum.") for base in bases):
                equality = ast.Eq() if isinstance(test, ast.Is) else ast.NotEq()
                self.edits.replace(node, ast.Compare(node.left, [equality], [member]))

    def _NamedExpr(self, node: ast.NamedExpr) -> None:
        earlier = order.evaluated_before(self.facts, node)
        is_blocked = any(
            node.target.id in names_in(part) or order.has_effects(self.facts, part)
            for part in earlier
        )
        if is_blocked or not order.runs_exactly_once(self.facts, node):
            self.reject(node, "`:=` here")
            return
        name = Text(node.target.id)
        self.edits.insert_before(self.facts.statement_of(node), assignment(node.value, name))
        start, end = self.draft.source.span(node)
        parent, text = self.facts.parents[node], self.draft.source.text
        if text[start - 1] + text[end : end + 1] == "()" and not isinstance(parent, ast.Call):
            self.edits.replace_text(start - 1, end + 1, name.text)
        else:
            self.edits.replace(node, name)

    def _ListComp(self, node: ast.ListComp | ast.GeneratorExp) -> None:
        for test in (test for generator in node.generators for test in generator.ifs):
            if self.facts.type_of(test).kind is Kind.INT:  # only a boolean compiles here
                self.edits.replace(test, expression("n != 0", n=self.edits.current(test)))
        if len(node.generators) == 1:
            return
        *outer, inner = [
            ast.comprehension(part.target, part.iter, list(part.ifs), 0) for part in node.generators
        ]
        nested: ast.expr = ast.ListComp(node.elt, [inner])
        for generator in reversed(outer):
            nested = self.draft.idiom("chained", groups=ast.ListComp(nested, [generator]))
        self.edits.replace(node, nested)

    _GeneratorExp = _ListComp

    def _DictComp(self, node: ast.DictComp) -> None:
        if len(node.generators) > 1:
            self.reject(node, "a dict comprehension with two `for` clauses")

    def _If(self, node: ast.If | ast.IfExp) -> None:
        """In a graph even an empty container of layers is true."""
        tested = self.facts.type_of(node.test)
        if tested.kind is Kind.MODULE and tested.item and not tested.optional:
            self.edits.replace(
                node.test, expression("len(layers)", layers=self.edits.current(node.test))
            )

    _IfExp = _If

    def _Call(self, node: ast.Call) -> None:
        name = self.facts.type_of(node.func).name if dotted(node.func) else ""
        containers = [a for a in node.args if self.facts.type_of(a).kind is Kind.MODULE]
        if name == "isinstance" and len(node.args) == 2:
            self._tested_classes(node.args[1])
        elif name == "zip":
            for layers in containers:
                if not self.draft.book.has(self.facts.type_of(layers).cls, Trait.TUPLE_IN_GRAPHS):
                    self.edits.replace(layers, expression("tuple(c)", c=self.edits.current(layers)))
        elif name == "next":
            if len(node.args) == 1 and not dotted(node.args[0]):
                self.edits.replace(node, expression("tuple(items)[0]", items=node.args[0]))
            else:
                self.reject(node, "`next` on a stored iterator")
        elif isinstance(node.func, ast.Attribute) and node.func.attr == "pop":
            if self.facts.type_of(node.func.value).kind in kinds.UNDECIDED | {Kind.LIST}:
                self._pop(node, node.func.value)

    def _tested_classes(self, classes: ast.expr) -> None:
        """A graph takes no aliases from `typing`, and sees a ModuleList as a tuple."""
        listed = classes.elts if isinstance(classes, ast.Tuple) else [classes]
        names = [self.facts.type_of(cls).name for cls in listed]
        for cls, name in zip(listed, names):
            if name in ("typing.List", "typing.Tuple", "typing.Dict"):
                self.edits.replace(cls, expression(name.removeprefix("typing.").lower()))
        if (
            any(self.draft.book.has(n, Trait.TUPLE_IN_GRAPHS) for n in names)
            and "tuple" not in names
        ):
            items = [*map(self.edits.current, listed), expression("tuple")]
            self.edits.replace(classes, ast.Tuple(items, ast.Load()))

    def _pop(self, node: ast.Call, items: ast.expr) -> None:
        """In a graph `items.pop()` gives the pair of the shorter list and the item."""
        position = literal(node.args[0]) if node.args else -1
        if isinstance(position, str):
            return
        is_own = isinstance(items, ast.Name) and order.runs_exactly_once(self.facts, node)
        earlier = order.evaluated_before(self.facts, node)
        reads_it = any(dotted(items) in names_in(p) and not self._has_pop(p) for p in earlier)
        if not is_own or reads_it or position not in (0, -1):
            self.draft.warn(
                node, "MP403", "GRAPH mode gets this `pop` wrong", "index and slice instead"
            )
            return
        statement = self.facts.statement_of(node)
        item = expression(f"items[{position}]", items=items)
        rest = assignment(expression("items[:-1]" if position else "items[1:]", items=items), items)
        if isinstance(statement, ast.Expr) and statement.value is node:
            self.edits.replace_statement(statement, [rest])
            return
        holder = self.draft.new_variable("last" if position else "first")
        self.edits.insert_before(statement, assignment(item, holder), rest)
        self.edits.replace(node, holder)

    def _has_pop(self, node: ast.expr) -> bool:
        return isinstance(node, ast.Call) and getattr(node.func, "attr", None) == "pop"

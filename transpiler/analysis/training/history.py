"""Whether a value may have been computed from parameters, and so carries a gradient."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterable
from enum import IntEnum

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.analysis.training import names
from ms_port.transpiler.analysis.training.program import Program
from ms_port.transpiler.kinds import Kind
from ms_port.transpiler.syntax import (
    Comprehension,
    Scope,
    blocks,
    children,
    dotted,
    parameters,
    walk,
)


class History(IntEnum):
    NONE = 0
    POSSIBLE = 1  # nothing says what it is
    LIKELY = 2  # a model computed it


Variables = dict[str, History]

_MAY_HOLD_WEIGHTS = kinds.MAY_BE_TENSOR | kinds.CONTAINERS | {Kind.MODULE}
_WEIGHTS = frozenset({"weight", "bias", "parameters", "named_parameters"})
_LEAVES_THE_GRAPH = frozenset(
    {"detach", "item", "tolist", "numpy", "size", "dim", "data", "shape", "device", "dtype", "long"}
    | {"argmax", "eq", "train", "eval", "zero_grad"}
)
# Their arguments give a place, a type or a shape.
_RECEIVER_ONLY = frozenset(
    {"to", "cuda", "type", "type_as", "view", "view_as", "reshape", "expand"}
)
_CREATES = re.compile(
    r"torch\.(cuda\.)?(rand\w*|zeros\w*|ones\w*|full\w*|empty\w*|arange|linspace|eye|tensor"
    r"|from_numpy|device|\w*Tensor|autograd\.Variable)|len|int|float|bool|str|range|(numpy|math)\..*"
)


class Tracer:
    """Follows values through the statements of one file."""

    def __init__(self, program: Program, facts: Facts, models: Collection[str] = ()) -> None:
        """`models` are spellings that are known to be called as models."""
        self.program, self.facts, self.models = program, facts, models
        self.project = facts.context.project

    def of(self, node: ast.AST, variables: Variables) -> History:
        if isinstance(node, ast.Name):
            return self._of_variable(node, variables)
        if isinstance(node, ast.Call):
            return self._of_call(node, variables)
        if isinstance(node, ast.Attribute):
            return self._of_attribute(node, variables)
        if isinstance(node, ast.Subscript):
            return self.of(node.value, variables)
        if isinstance(node, ast.Compare | ast.JoinedStr) or self.stops_gradients(node):
            return History.NONE
        if isinstance(node, Comprehension):
            variables = dict(variables)
            for generator in node.generators:
                history = self.of(generator.iter, variables)
                variables.update(dict.fromkeys(names.bound(generator.target), history))
        if isinstance(node, ast.IfExp | ast.If):
            return self._most((part for part in children(node) if part is not node.test), variables)
        return self._most(children(node), variables)

    def stops_gradients(self, node: ast.AST) -> bool:
        items = node.items if isinstance(node, ast.With) else ()
        return any(self.facts.stops_gradients(item.context_expr) for item in items)

    def _most(self, nodes: Iterable[ast.AST], variables: Variables) -> History:
        return max((self.of(node, variables) for node in nodes), default=History.NONE)

    def _of_variable(self, node: ast.Name, variables: Variables) -> History:
        found = self.facts.type_of(node)
        if not isinstance(node.ctx, ast.Load) or found.kind not in _MAY_HOLD_WEIGHTS:
            return History.NONE
        if found.state or found.kind is Kind.MODULE:
            return History.POSSIBLE
        return variables.get(node.id, History.POSSIBLE)

    def _of_attribute(self, node: ast.Attribute, variables: Variables) -> History:
        found = self.facts.type_of(node)
        if node.attr in _LEAVES_THE_GRAPH or found.kind not in _MAY_HOLD_WEIGHTS:
            return History.NONE
        if node.attr in _WEIGHTS or found.state:
            return History.LIKELY
        if node.attr in self.project.cell_members or node.attr in self.project.other_members:
            return max(History.POSSIBLE, self.of(node.value, variables))
        # Options such as `args.alpha` are the usual attributes of a value from outside.
        is_option = isinstance(node.value, ast.Name) and node.value.id not in variables
        if is_option and self.facts.type_of(node.value).kind is not Kind.MODULE:
            return History.NONE
        return self.of(node.value, variables)

    def _of_call(self, node: ast.Call, variables: Variables) -> History:
        facts, func = self.facts, node.func
        callee, given = facts.type_of(func), [*node.args, *node.keywords]
        method = func.attr if isinstance(func, ast.Attribute) else None
        if callee.kind is Kind.NAME and _CREATES.fullmatch(callee.name):
            return History.NONE
        if method in _LEAVES_THE_GRAPH and node not in facts.callees:
            return History.NONE
        if self.calls_model(node):
            return History.LIKELY
        if callee.kind is Kind.NAME and dotted(func) in ("next", "iter", "enumerate", "zip"):
            return _of_items(self._most(given, variables))
        arguments = self._most(given, variables)
        if functions := self.program.targets(facts, node):
            return max(arguments, *map(self._of_function, functions))
        if callee.kind is Kind.NAME:
            return min(arguments, History.POSSIBLE) if self._is_class(callee.name) else arguments
        if not isinstance(func, ast.Attribute) or method in self.project.cell_members:
            return max(arguments, History.POSSIBLE)
        receiver = self.of(func.value, variables)
        return receiver if method in _RECEIVER_ONLY else max(receiver, arguments)

    def calls_model(self, node: ast.Call) -> bool:
        is_module = self.facts.type_of(node.func).kind is Kind.MODULE
        is_forward = isinstance(node.func, ast.Attribute) and node.func.attr == "forward"
        return is_module or is_forward or dotted(node.func) in self.models

    def _is_class(self, name: str) -> bool:
        return bool(self.project.cls(name)) or name.rpartition(".")[2][:1].isupper()

    def _of_function(self, name: str) -> History:
        """What the function's result may carry, beyond what its arguments do."""
        known = self.program.histories
        if name not in known:
            known[name] = History.POSSIBLE  # ends recursion
            facts, node = self.program.definition(name)
            if node is None or name.rpartition(".")[0] in self.project.cell_classes:
                return History.POSSIBLE
            # Its own variables are made of the expressions that are looked at anyway.
            local = {arg.arg for arg in parameters(node.args)} | names.bound(*node.body)
            tracer = Tracer(self.program, facts, self.models)
            variables = tracer.trace(facts.source.tree.body, {}, shallow=True)
            variables.update(dict.fromkeys(local, History.NONE))
            is_off = any(map(facts.stops_gradients, node.decorator_list))
            history = History.NONE if is_off else tracer._most(node.body, variables)
            # A loop takes what it cannot see into for data, which a generator's items need not be.
            is_generator = any(isinstance(part, ast.Yield) for part in walk(node))
            known[name] = (
                History.LIKELY
                if history and is_generator and _calls_variable(facts, node)
                else history
            )
        return History(known[name])

    def trace(
        self, statements: Iterable[ast.stmt], variables: Variables, shallow: bool = False
    ) -> Variables:
        """The variables after the statements have run. `shallow` leaves out compound ones."""
        for statement in statements:
            if not (shallow and blocks(statement)):
                variables = self.after(statement, variables)
        return variables

    def after(self, statement: ast.stmt, variables: Variables) -> Variables:
        if isinstance(statement, Scope | ast.Import | ast.ImportFrom):
            return variables
        if self.stops_gradients(statement):
            cut = names.surely_bound([statement]) | (names.bound(statement) - variables.keys())
            return {**variables, **dict.fromkeys(cut, History.NONE)}
        if isinstance(statement, names.Loop):
            for _ in range(2):
                start = self.entering(statement, variables)
                variables = _merged(variables, self.trace(statement.body, start))
            return variables
        if inner := blocks(statement):
            ends = [self.trace(block, variables) for block in inner]
            is_total = isinstance(statement, ast.With) or (
                isinstance(statement, ast.If) and statement.orelse
            )
            return _merged(*ends) if is_total else _merged(variables, *ends)
        history = self.of(statement, variables)
        updated = names.changed(statement) | (
            names.bound(statement) if isinstance(statement, ast.AugAssign) else set()
        )
        return {
            **variables,
            **dict.fromkeys(names.bound(statement), history),
            **{name: max(history, variables.get(name, History.POSSIBLE)) for name in updated},
        }

    def entering(self, loop: names.Loop, variables: Variables) -> Variables:
        if not isinstance(loop, ast.For):
            return variables
        history = _of_items(self.of(loop.iter, variables))
        return {**variables, **dict.fromkeys(names.bound(loop.target), history)}


def _calls_variable(facts: Facts, function: ast.AST) -> bool:
    callees = (part.func for part in walk(function) if isinstance(part, ast.Call))
    return any(
        facts.type_of(callee).kind is not Kind.NAME
        and (dotted(callee) or "..").removeprefix("self.").isidentifier()
        for callee in callees
    )


def _of_items(iterable: History) -> History:
    """A loop over something unknown is a loop over data."""
    return iterable if iterable is History.LIKELY else History.NONE


def _merged(*states: Variables) -> Variables:
    return {name: max(s.get(name, History.NONE) for s in states) for s in states for name in s}

"""Whether a value may have been computed from parameters, and so carries a gradient."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterable
from enum import IntEnum

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.analysis.training.program import Program
from ms_port.transpiler.analysis.training.statements import (
    Loop,
    changed,
)
from ms_port.transpiler.flow.assignments import surely_bound
from ms_port.transpiler.flow.scopes import bound
from ms_port.transpiler.flow.walker import Flow
from ms_port.transpiler.kinds import Kind
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import (
    Comprehension,
    ScopeNode,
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
_PLAIN_RESULTS = re.compile(r"len|int|float|bool|str|range|math\..*")


class Tracer:
    """Follows values through the statements of one file."""

    def __init__(self, program: Program, facts: Facts, models: Collection[str] = ()) -> None:
        """`models` are spellings that are known to be called as models."""
        self.program, self.facts, self.models = program, facts, models
        self.project, self.book = facts.context.project, facts.context.book
        self._without_gradient = self.book.members(Trait.NO_GRADIENT)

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
                variables.update(dict.fromkeys(bound(generator.target), history))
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
        if node.attr in self._without_gradient or found.kind not in _MAY_HOLD_WEIGHTS:
            return History.NONE
        of_layer = kinds.RESULTS[self.book.names.layer_attributes.get(node.attr, "unknown")]
        if of_layer.state or found.state or node.attr in self.book.members(Trait.LISTS_PARAMETERS):
            return History.LIKELY
        if (
            node.attr in self.project.classes.cell_members
            or node.attr in self.project.classes.other_members
        ):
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
        if callee.kind is Kind.NAME and self._creates(callee.name):
            return History.NONE
        if method in self._without_gradient and node not in facts.callees:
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
        if not isinstance(func, ast.Attribute) or method in self.project.classes.cell_members:
            return max(arguments, History.POSSIBLE)
        receiver = self.of(func.value, variables)
        is_alone = method in self.book.members(Trait.GRADIENT_OF_RECEIVER_ONLY)
        return receiver if is_alone else max(receiver, arguments)

    def _creates(self, name: str) -> bool:
        is_array = name.partition(".")[0] in self.book.names.array_libraries
        return (
            is_array or self.book.has(name, Trait.CREATES) or bool(_PLAIN_RESULTS.fullmatch(name))
        )

    def calls_model(self, node: ast.Call) -> bool:
        is_module = self.facts.type_of(node.func).kind is Kind.MODULE
        is_forward = getattr(node.func, "attr", None) == self.book.names.forward
        return is_module or is_forward or dotted(node.func) in self.models

    def _is_class(self, name: str) -> bool:
        return bool(self.project.classes.get(name)) or name.rpartition(".")[2][:1].isupper()

    def _of_function(self, name: str) -> History:
        """What the function's result may carry, beyond what its arguments do."""
        known = self.program.histories
        if name not in known:
            known[name] = History.POSSIBLE  # ends recursion
            facts, node = self.program.definition(name)
            if node is None or name.rpartition(".")[0] in self.project.classes.cells:
                return History.POSSIBLE
            # Its own variables are made of the expressions that are looked at anyway.
            local = {arg.arg for arg in parameters(node.args)} | bound(*node.body)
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
        chosen = [statement for statement in statements if not (shallow and blocks(statement))]
        return _HistoryFlow(self, variables).run(chosen)

    def entering(self, loop: Loop, variables: Variables) -> Variables:
        if not isinstance(loop, ast.For):
            return variables
        history = _of_items(self.of(loop.iter, variables))
        return {**variables, **dict.fromkeys(bound(loop.target), history)}


class _HistoryFlow(Flow[Variables]):
    def __init__(self, tracer: Tracer, variables: Variables) -> None:
        super().__init__(variables)
        self._tracer = tracer

    def join(self, states: list[Variables]) -> Variables:
        return {name: max(s.get(name, History.NONE) for s in states) for s in states for name in s}

    def statement(self, node: ast.stmt) -> None:
        if self._tracer.stops_gradients(node):
            cut = surely_bound([node]) | (bound(node) - self.state.keys())
            self.state = {**self.state, **dict.fromkeys(cut, History.NONE)}
        else:
            super().statement(node)

    def bind(self, binder: ast.AST) -> None:
        if isinstance(binder, ast.For):
            self.state = self._tracer.entering(binder, self.state)

    def step(self, statement: ast.stmt) -> None:
        if isinstance(statement, ScopeNode | ast.Import | ast.ImportFrom):
            return
        variables, history = self.state, self._tracer.of(statement, self.state)
        assigned = bound(statement)
        updated = changed(statement) | (assigned if isinstance(statement, ast.AugAssign) else set())
        self.state = {
            **variables,
            **dict.fromkeys(assigned, history),
            **{name: max(history, variables.get(name, History.POSSIBLE)) for name in updated},
        }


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

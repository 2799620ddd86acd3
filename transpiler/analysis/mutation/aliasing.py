"""Follows tensors through one function, and plans each in-place change on the way."""

from __future__ import annotations

import ast
from dataclasses import replace

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis import evaluation_order as order
from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.analysis.mutation.evaluator import Evaluator
from ms_port.transpiler.analysis.mutation.helpers import Helper
from ms_port.transpiler.analysis.mutation.memory import (
    THE_CALLER,
    Memory,
    State,
    Value,
    fresh,
    join_states,
    overlapping,
    owned_by,
)
from ms_port.transpiler.analysis.mutation.planning import Plan, Planner
from ms_port.transpiler.analysis.mutation.sites import Change, Site, find_sites
from ms_port.transpiler.analysis.mutation.views import Sharing, root_of, step_of
from ms_port.transpiler.flow.liveness import bound_by
from ms_port.transpiler.flow.walker import Flow
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import ScopeNode, blocks, dotted, names_in


def plan_mutations(facts: Facts, helpers: dict[ast.FunctionDef, Helper]) -> list[Plan]:
    """A plan for every in-place change in the file, in order of evaluation within a statement."""
    sites = find_sites(facts, helpers.values())
    plans: list[Plan] = []
    for scope in sorted(
        {facts.scope_of(node) for node in sites}, key=lambda s: getattr(s, "lineno", 0)
    ):
        walk = _Walk(facts, scope, sites)
        if isinstance(scope, ast.FunctionDef) and scope in helpers:
            walk.treat_as_result(helpers[scope].parameter)
        plans += walk.plan_all()
    return plans


class _Walk(Evaluator, Flow[State]):
    def __init__(self, facts: Facts, scope: ScopeNode, sites: dict[ast.AST, list[Site]]) -> None:
        names = facts.scopes[scope]
        Evaluator.__init__(self, facts, names.variables)
        Flow.__init__(self, self.state)
        self.scope, self.sites, self.liveness = scope, sites, facts.liveness(scope)
        self._results: set[str] = set()
        self.plans: dict[Site, Plan] = {}
        self._written: dict[Memory, Plan] = {}
        for parameter in names.parameters:
            self.state.variables[parameter] = owned_by(THE_CALLER)

    def treat_as_result(self, parameter: str) -> None:
        self.state.variables[parameter] = fresh()
        self._results.add(parameter)

    def plan_all(self) -> list[Plan]:
        if isinstance(self.scope, ast.Lambda):
            self.evaluate(self.scope.body)
        else:
            self.run(self.scope.body)
        return list(self.plans.values())

    # Changes

    def evaluate(self, node: ast.expr) -> Value:
        sites = self.sites.get(node, [])
        if not sites:
            value = super().evaluate(node)
            if dotted(node):
                for memory in value.may_be & self._written.keys():
                    self._written[memory].later_reads.add(node)
            return value
        assert isinstance(node, ast.Call)
        if sites[0].change is Change.CALL:
            return self._chain(node, sites[0])
        result = super().evaluate(node)
        for site in sites:
            self._plan(site, [node])
        is_result = sites[0].change in (Change.LAYER, Change.HELPER, Change.OUT)
        return self.values[sites[0].receiver] if is_result else result

    def _chain(self, call: ast.Call, site: Site) -> Value:
        """`x.mul_(a).add_(b)` is one change, unless `b` can see the first half of it."""
        links, first = [call], site
        while (inner := self.sites.get(first.receiver)) and self._joins(first, inner[0], links):
            first = inner[0]
            assert isinstance(first.node, ast.Call)
            links.insert(0, first.node)
        value = self.evaluate(first.receiver)
        for link in links:
            for argument in self._other_arguments(link):
                self.evaluate(argument)
            self.values[link] = value
            if link is not call:
                self.plans.pop(self.sites[link][0], None)
        self._plan(replace(site, receiver=first.receiver), links, key=site)
        if site.reshapes:
            self._forget_shape(value)
            root = root_of(self.facts, first.receiver, frozenset({Sharing.SAME}))
            value = self.state.variables.get(dotted(root) or "", value)
            self.values[call] = self.values[root] = value
        return value

    def _other_arguments(self, link: ast.Call) -> list[ast.expr]:
        receiver = self.sites[link][0].receiver
        return [operand for operand in order.operands(link)[1:] if operand is not receiver]

    def _joins(self, outer: Site, inner: Site, links: list[ast.Call]) -> bool:
        if inner.change is not Change.CALL or inner.reshapes != outer.reshapes:
            return False
        root = root_of(self.facts, inner.receiver, frozenset(Sharing))
        changed = self.state.variables.get(dotted(root) or "")
        for argument in (a for link in links for a in self._other_arguments(link)):
            if ast.dump(root) in ast.dump(argument):
                return False
            for name in names_in(argument) & self.state.variables.keys():
                if changed and overlapping(self.state.variables[name].reach, changed.reach):
                    return False
        return True

    def _forget_shape(self, value: Value) -> None:
        """Views that were taken from the old shape can no longer be taken again."""
        token = object()
        for name, other in self.state.variables.items():
            if other.token is value.token:
                self.state.variables[name] = replace(other, token=token, definition=None)

    def _plan(self, site: Site, links: list[ast.Call], key: Site | None = None) -> None:
        facts, node = self.facts, site.node
        is_assigned = site.change in (Change.ITEM, Change.AUGMENTED)
        target = site.receiver
        if is_assigned and isinstance(target, ast.Subscript) and self.is_tensor_item(target):
            target = target.value  # even a mask, which reads as a copy, assigns in place
        root = self.reversible_root(target)
        plan = Plan(site, links)
        in_expression = isinstance(node, ast.expr) and order.guards(facts, node) is None
        planner = Planner(facts, self.state, self._live_after(node), self.local)
        planner.plan(plan, root, self.values[root], in_expression)
        if site.change is Change.HELPER:
            others = [o for o in order.operands(node)[1:] if o is not site.receiver]
            if any(overlapping(self.values[other].reach, plan.changed) for other in others):
                plan.lost.append("another argument of this call")
        for operand in order.evaluated_before(facts, node):
            shares = overlapping(self.values.get(operand, Value()).reach, plan.changed)
            if shares and not self._is_variable(operand) and not site.reshapes:
                plan.lost.append(f"`{' '.join(facts.source.segment(operand).split())}`")
        if site.heads and not isinstance(getattr(node, "func", None), ast.Attribute):
            # One layer of many, and hardly the first: its input is not the caller's tensor.
            plan.is_seen = bool(planner.waiting or plan.sharers)
        self._written.update(dict.fromkeys(planner.written, plan))
        if any(facts.has(link, Trait.FILLS) for link in links):
            for memory in plan.changed:
                memory.is_constant = True
        if previous := self.plans.get(key or site):
            plan.later_reads = previous.later_reads
        self.plans.pop(key or site, None)  # keeps the order of the last pass through a loop
        self.plans[key or site] = plan

    def _is_variable(self, node: ast.expr) -> bool:
        if isinstance(node, ast.Tuple | ast.List):
            return all(map(self._is_variable, node.elts))
        return dotted(root_of(self.facts, node, frozenset({Sharing.SAME}))) is not None

    def _live_after(self, node: ast.expr | ast.stmt) -> set[str]:
        live = self._results | self.liveness.always
        if isinstance(self.scope, ast.Lambda):
            return live | self.local
        statement = self.facts.statement_of(node)
        if blocks(statement):
            return live | self.liveness.before[statement] | self.liveness.after[statement]
        if not isinstance(statement, ast.Return):
            rebound = set() if node is statement else bound_by(statement)
            live |= self.liveness.after[statement] - rebound
        for later in order.evaluated_after(self.facts, node):
            if not isinstance(getattr(later, "ctx", None), ast.Store) or isinstance(
                later, ast.Subscript
            ):
                live |= names_in(later)
        for earlier in order.evaluated_before(self.facts, node):
            if self._is_variable(earlier):
                live |= names_in(earlier)
        return live

    # Statements

    def join(self, states: list[State]) -> State:
        return join_states(states)

    def copy(self, state: State) -> State:
        return state.copy()

    def is_settled(self, before: State, after: State) -> bool:
        return before.relations() == after.relations()

    def header(self, node: ast.expr) -> None:
        self.evaluate(node)

    def bind(self, binder: ast.AST) -> None:
        if isinstance(binder, ast.For | ast.AsyncFor):
            self.bind_item(binder.target, binder.iter)

    def step(self, statement: ast.stmt) -> None:
        node = statement
        if isinstance(node, ast.Assign | ast.AnnAssign):
            if node.value:
                self.evaluate(node.value)
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    self._assign(node, target, node.value)
            return
        for operand in () if isinstance(node, ScopeNode) else order.operands(node):
            self.evaluate(operand)
        if isinstance(node, ast.AugAssign):
            self._augment(node)
        elif isinstance(node, ast.Delete):
            for target in node.targets:
                if isinstance(target, ast.Subscript):
                    self.put_in(target.value, frozenset())

    def _assign(self, statement: ast.stmt, target: ast.expr, source: ast.expr) -> None:
        if isinstance(target, ast.Tuple | ast.List) and isinstance(source, ast.Tuple | ast.List):
            parts = [*target.elts, *source.elts]
            if len(target.elts) == len(source.elts) and not any(
                isinstance(p, ast.Starred) for p in parts
            ):
                for part, item in zip(target.elts, source.elts):
                    self._assign(statement, part, item)
                return
        self.store(target, self.values[source], source)
        for site in self.sites.get(statement, ()):
            if site.receiver in (target, *getattr(target, "elts", ())):
                self._plan(site, [])

    def _augment(self, node: ast.AugAssign) -> None:
        target, name = node.target, dotted(node.target)
        before = self.values[target]
        if node in self.sites:
            self._plan(self.sites[node][0], [])
            step = step_of(self.facts, target)
            if name and not step and self.facts.type_of(target).kind is not kinds.Kind.TENSOR:
                # A number becomes a new tensor.
                self.state.variables[name] = replace(before, may_be=before.may_be or fresh().may_be)
        elif self.facts.type_of(target).kind in kinds.CONTAINERS | kinds.UNDECIDED:
            self.put_in(target, self.values[node.value].holds)
        elif name:
            self.state.variables[name] = Value()

"""Which tensors an expression may be, be a view of, or hold."""

from __future__ import annotations

import ast
from dataclasses import replace
from functools import reduce

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.evaluation_order import has_effects, operands
from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.analysis.mutation.memory import (
    ITS_MAKER,
    Definition,
    Memories,
    Memory,
    Slots,
    State,
    Value,
    fresh,
    join_values,
    owned_by,
)
from ms_port.transpiler.analysis.mutation.views import (
    REVERSIBLE,
    Sharing,
    Step,
    is_ambiguous,
    is_basic_index,
    is_tensor_subscript,
    step_of,
    stretch_of,
)
from ms_port.transpiler.kinds import Kind
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import Comprehension, dotted, names_in

_STORING_METHODS = frozenset("append appendleft extend insert add put update setdefault".split())
_FETCHING = frozenset(
    "getattr next list tuple sorted reversed zip enumerate iter dict get pop values items "
    "copy".split()
)
_NO_TENSOR_INSIDE = kinds.NUMBERS | {Kind.STR, Kind.NONE, Kind.NAME, Kind.DEVICE, Kind.DTYPE}


class Evaluator:
    def __init__(self, facts: Facts, local: set[str]) -> None:
        self.facts, self.local = facts, local
        self.state = State()
        self.values: dict[ast.expr, Value] = {}
        self._copies: set[ast.expr] = set()  # reshapes that may have had to copy

    def evaluate(self, node: ast.expr) -> Value:
        value = self.values[node] = self._evaluate(node)
        return value

    def _evaluate(self, node: ast.expr) -> Value:
        if isinstance(node, ast.Lambda | ast.Constant):
            return Value()
        if isinstance(node, Comprehension):
            return self._comprehension(node)
        if isinstance(node, ast.NamedExpr):
            self.store(node.target, self.evaluate(node.value), node.value)
            return self.values[node.value]
        parts = [self.evaluate(operand) for operand in self._operands(node)]
        if isinstance(node, ast.Name):
            return self._variable(node.id, node)
        if self.facts.type_of(node).kind in _NO_TENSOR_INSIDE:
            if isinstance(node, ast.Call):
                self._call(node)
            return Value()
        if step := step_of(self.facts, node):
            return self._view(node, step)
        if isinstance(node, ast.Attribute):
            path = dotted(node)
            return self._variable(path, node) if path else self._owned(node)
        if isinstance(node, ast.Subscript):
            return fresh(node) if is_tensor_subscript(self.facts, node) else self.item(node.value)
        if isinstance(node, ast.Call):
            return self._call(node)
        if isinstance(node, ast.IfExp | ast.BoolOp):
            return reduce(join_values, parts[isinstance(node, ast.IfExp) :])
        if isinstance(node, ast.Starred):
            return self.item(node.value)
        if self.facts.type_of(node).kind in kinds.CONTAINERS:
            is_display = not isinstance(node, ast.BinOp)
            is_list = isinstance(node, ast.List) and not any(
                isinstance(e, ast.Starred) for e in node.elts
            )
            return Value(
                holds=_union([part.reach if is_display else part.holds for part in parts]),
                slots=reduce(Slots.appended, parts, Slots()) if is_list else None,
            )
        return fresh(node, self._are_constants(parts))

    @staticmethod
    def _operands(node: ast.expr) -> list[ast.expr]:
        found = operands(node)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            found[0] = node.func.value
        return found

    def _variable(self, name: str, node: ast.expr) -> Value:
        if name not in self.state.variables:
            is_plain = name in self.local or self.facts.type_of(node).kind in _NO_TENSOR_INSIDE
            self.state.variables[name] = Value() if is_plain else self._owned(node)
        return self.state.variables[name]

    def _owned(self, node: ast.expr) -> Value:
        return owned_by(f"`{' '.join(self.facts.source.segment(node).split())}`")

    @staticmethod
    def _are_constants(parts: list[Value]) -> bool:
        return all(memory.is_constant for part in parts for memory in part.reach)

    def _view(self, node: ast.expr, step: Step) -> Value:
        base = self.values[step.base]
        if step.sharing is Sharing.SAME:
            return base
        use = self.facts.uses.get(node)
        is_whole = step.sharing in (Sharing.RESHAPE, Sharing.UNTRACKED)
        axis, part = stretch_of(node) or (None, None)
        views = frozenset(
            Memory(
                base=memory,
                split=None if part is None else (base.token, axis),
                part=part,
                origin=node,
                is_constant=memory.is_constant,
                is_contiguous=(is_whole and memory.is_contiguous) or step.sharing is Sharing.CAST,
                is_cast=step.sharing is Sharing.CAST,
            )
            for memory in base.may_be or fresh(node).may_be
        )
        if step.sharing is Sharing.PIECES:
            return Value(holds=views)
        if isinstance(node, ast.Subscript) and base.holds:
            return Value(views | base.holds, base.holds)
        self._copies.discard(node)
        if use and use.has(Trait.MAY_COPY) and not all(m.is_contiguous for m in base.may_be):
            self._copies.add(node)
        return Value(views, definition=self._definition(node))

    def _definition(self, node: ast.expr) -> Definition | None:
        root = node
        while step := step_of(self.facts, root):
            is_unsure = isinstance(root, ast.Subscript) and not is_basic_index(
                self.facts, root.slice
            )
            if step.sharing is Sharing.CAST or root in self._copies or is_unsure:
                return None
            root = step.base
        name = dotted(root)
        if name is None or has_effects(self.facts, node):
            return None
        known = self.state.variables
        return Definition(
            node, root, tuple((n, known[n].token) for n in {*names_in(node), name} if n in known)
        )

    def reversible_root(self, node: ast.expr) -> ast.expr:
        """The expression under the views that a change can be written back through."""
        while (step := step_of(self.facts, node)) and step.sharing in REVERSIBLE:
            if node in self._copies:
                break
            node = step.base
        return node

    def is_tensor_item(self, node: ast.Subscript) -> bool:
        return is_tensor_subscript(self.facts, node)

    def item(self, container: ast.expr) -> Value:
        """One item of a container, or one row of a tensor."""
        value, kind = self.values[container], self.facts.type_of(container).kind
        if kind is Kind.TENSOR:
            return Value(frozenset(Memory(base=m, is_contiguous=False) for m in value.may_be))
        # What is known only as a whole stands for its items too.
        return Value(value.reach, value.holds)

    def _call(self, node: ast.Call) -> Value:
        facts, func = self.facts, node.func
        given = [self.values[operand] for operand in operands(node)[1:]]
        use, result = facts.uses.get(node), facts.type_of(node)
        name = func.attr if isinstance(func, ast.Attribute) else dotted(func)
        owner = [self.values[func.value]] if isinstance(func, ast.Attribute) else []
        is_kept = name in facts.context.book.names.storing_methods
        if use and use.is_modules and not is_kept:
            return self._owned(node)
        is_stored = is_kept or (name in _STORING_METHODS and not use)
        if is_stored and isinstance(func, ast.Attribute):
            appended = given[0] if name == "append" and len(given) == 1 else None
            self.put_in(func.value, _union([value.reach for value in given]), appended)
        elif use is None and dotted(func) != "len":
            self._forget_slots(owner + given)  # it may reorder a list
        if result.kind in (Kind.OBJECT, Kind.MODULE) or result.state:
            if facts.type_of(func).kind is Kind.NAME and (use is None or result.state):
                self._escape(_union([value.reach for value in given]), f"`{name}`")
        if use:
            sources = [self.values[use.receiver]] if use.receiver else []
            is_made = use.has(Trait.CREATES) and not use.has(Trait.DTYPE_OF_NUMBERS)
            return fresh(node, is_made or self._are_constants(sources + given))
        if name in _FETCHING:
            reach = _union([value.reach for value in owner + given])
            is_item = name in ("getattr", "next", "get", "pop")
            return Value(reach if is_item else frozenset(), reach)
        if dotted(func) in ("max", "min"):
            return Value(_union([value.reach for value in given]))
        return reduce(join_values, self._possible_results(node, given))

    def _possible_results(self, node: ast.Call, given: list[Value]) -> list[Value]:
        """A call gives a new tensor, unless the source shows that it may give an old one."""
        found, layer = [fresh(node)], self.facts.type_of(node.func)
        if layer.passes_input:
            found += given[:1]
        function = self.facts.context.project.function(self.facts.callees.get(node, ""))
        if function:
            for parameter, value in zip(function.parameters, given):
                if function.only_returns(parameter):
                    return [value]
            found += [v for p, v in zip(function.parameters, given) if p in function.returned]
        if function and function.returns_kept:
            found.append(self._owned(node))
        elif function is None and self.facts.type_of(node).kind is Kind.UNKNOWN:
            is_class = (dotted(node.func) or "").rpartition(".")[2][:1].isupper()
            found += [] if is_class or self.facts.is_compiled(node) else [owned_by(ITS_MAKER)]
        return found

    def _comprehension(self, node: Comprehension) -> Value:
        before = dict(self.state.variables)
        for generator in node.generators:
            self.evaluate(generator.iter)
            self.bind_item(generator.target, generator.iter)
            for condition in generator.ifs:
                self.evaluate(condition)
        parts = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        held = _union([self.evaluate(part).reach for part in parts])
        for name in {name for generator in node.generators for name in names_in(generator.target)}:
            self.state.variables.pop(name, None)
            self.state.variables.update({name: before[name]} if name in before else {})
        return Value(holds=held)

    # Storing

    def store(self, target: ast.expr, value: Value, source: ast.expr | None) -> None:
        if isinstance(target, ast.Name):
            self.state.variables[target.id] = value
            for path in [p for p in self.state.variables if p.startswith(f"{target.id}.")]:
                del self.state.variables[path]
            if target.id not in self.local:
                self._escape(value.reach, f"`{target.id}`")
        elif isinstance(target, ast.Tuple | ast.List):
            self._unpack(target, value, source)
        elif isinstance(target, ast.Starred):
            self.store(target.value, Value(holds=value.reach), None)
        else:
            for operand in operands(target):
                self.evaluate(operand)
            self._forget_slots([value])
            if isinstance(target, ast.Attribute):
                self._escape(value.reach, f"`{dotted(target) or target.attr}`")
                self.state.variables.update({dotted(target) or ".": value})
            elif isinstance(target, ast.Subscript) and is_ambiguous(self.facts, target):
                self.put_in(target.value, value.reach)

    def _unpack(self, target: ast.Tuple | ast.List, value: Value, source: ast.expr | None) -> None:
        """Each variable gets a piece of its own, unless the container had known tensors."""
        step = step_of(self.facts, source) if source else None
        is_split = step is not None and step.sharing is Sharing.PIECES
        is_split = is_split or (
            source is not None and self.facts.type_of(source).kind is Kind.TENSOR
        )
        split = object()
        for part in target.elts:
            if is_split:
                pieces = (Memory(m, split, is_contiguous=False) for m in value.reach)
                self.store(part, Value(frozenset(pieces)), None)
            else:
                own = (
                    Memory(origin=m.origin) if m.origin is source and source else m
                    for m in value.reach
                )
                self.store(part, Value(frozenset(own), value.holds), None)

    def bind_item(self, target: ast.expr, iterated: ast.expr) -> None:
        callee = dotted(iterated.func) if isinstance(iterated, ast.Call) else None
        if isinstance(iterated, ast.Call) and isinstance(target, ast.Tuple):
            sources = [None, *iterated.args[:1]] if callee == "enumerate" else [*iterated.args]
            if callee in ("zip", "enumerate") and len(sources) == len(target.elts):
                for part, source in zip(target.elts, sources):
                    if source:
                        self.bind_item(part, source)
                    else:
                        self.store(part, Value(), None)
                return
        known = self.facts.type_of(iterated)
        item = Value() if known.item == kinds.INT else self.item(iterated)
        if known.kind is Kind.TENSOR and not self.facts.is_compiled(iterated):
            for memory in item.may_be:
                memory.is_row = memory.base is memory.root
        self.store(target, item, None)

    def _forget_slots(self, lists: list[Value]) -> None:
        tokens = [value.token for value in lists if value.slots]
        for name, known in self.state.variables.items() if tokens else ():
            if known.token in tokens:
                self.state.variables[name] = replace(known, slots=None)

    def put_in(self, container: ast.expr, memories: Memories, last: Value | None = None) -> None:
        value, name = self.values[container], dotted(container)
        if name not in self.local or value.may_be:
            self._escape(memories, f"`{name or 'a container'}`")
        for other, known in self.state.variables.items():
            if known.token is value.token:
                slots = known.slots.appended(last) if known.slots and last else None
                self.state.variables[other] = replace(
                    known, holds=known.holds | memories, slots=slots
                )

    def _escape(self, memories: Memories, where: str) -> None:
        self.state.escaped.update(dict.fromkeys(memories, where))


def _union(groups: list[Memories]) -> Memories:
    return frozenset().union(*groups)

"""Decides how one in-place change reaches everything that would see it in PyTorch."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field

from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.analysis.mutation.memory import (
    THE_CALLER,
    Memories,
    Memory,
    State,
    Value,
    overlapping,
)
from ms_port.transpiler.analysis.mutation.sites import Site
from ms_port.transpiler.analysis.mutation.views import Sharing, root_of
from ms_port.transpiler.syntax import dotted

_SAME = frozenset({Sharing.SAME})
_MOST_VIEWS_RETAKEN = 6  # after one change; more would make the port grow as the square of its size


@dataclass
class Store:
    """Put a value in `target`, which is `root` or a view of it that is spelled out."""

    target: ast.expr
    root: ast.expr
    aliases: list[str] = field(default_factory=list)  # variables to rebind along with the root
    # Something that cannot be rebound has the same object, so it has to be really written to.
    writes: bool = False


@dataclass
class Plan:
    site: Site
    links: list[ast.Call]  # the calls of a chain that make this one change, innermost first
    # The receiver, then the bases of a named view
    stores: list[Store] = field(default_factory=list)
    refreshes: list[tuple[list[str], ast.expr]] = field(default_factory=list)  # views to take again
    lost: list[str] = field(default_factory=list)  # who will not see the change
    # Those that see it only because the tensor is really written to, apart from its owner
    sharers: list[str] = field(default_factory=list)
    later_reads: set[ast.expr] = field(default_factory=set)  # of a tensor that was written to
    is_seen: bool = True  # by anything but the expression's own result
    changed: Memories = frozenset()
    affected: set[str] = field(default_factory=set)  # every variable that shares the memory


class Planner:
    def __init__(self, facts: Facts, state: State, live: set[str], local: set[str]) -> None:
        self.facts, self.state, self.live, self.local = facts, state, live, local
        self.variables = state.variables

    def plan(self, plan: Plan, root: ast.expr, value: Value, in_expression: bool) -> None:
        """`value` is the root's. Inside an expression nothing can be rebound."""
        self.result, self.in_expression = plan, in_expression
        plan.changed = changed = value.may_be
        plan.affected = {n for n, v in self.variables.items() if overlapping(v.reach, changed)}
        self.waiting = sorted(plan.affected & (self.live | self._paths()))
        self.current: set[str] = set()  # variables that will have the new contents
        self.written: set[Memory] = set()
        if plan.site.reshapes:
            self._plan_reshape(root, value)
            return
        store = Store(plan.site.receiver, root)
        plan.is_seen = bool(self.waiting or self._owners(changed)) or self._may_be_the_callers(
            value
        )
        while True:
            self._add_store(store, value)
            base = self._base_to_update(value)
            if base is None:
                break
            store, value = base
        for name in self.waiting:
            if not self._bring_up_to_date(name):
                plan.lost.append(f"`{name}`")
        plan.lost += self._owners(changed, unless=self.written)

    def _paths(self) -> set[str]:
        return {name for name in self.variables if name not in self.local}

    def _is_rebindable(self, node: ast.expr) -> bool:
        return isinstance(node, ast.Name) and node.id in self.local and not self.in_expression

    def _same_object(self, value: Value) -> list[str]:
        return [name for name, other in self.variables.items() if other.token is value.token]

    def _add_store(self, store: Store, value: Value) -> None:
        twins = [n for n in self._same_object(value) if n in self.local]
        rebound = twins if self._is_rebindable(store.root) else []
        sharers = [
            name
            for name in self.waiting
            if name not in rebound and self.variables[name].reach & value.may_be
        ]
        items = {name: self._items_that_are(name, value) for name in sharers} if rebound else {}
        if all(items.values()) and items:
            sharers = []
        is_kept = any(m.owner or m in self.state.escaped for m in value.may_be)
        is_kept = is_kept or self._may_be_the_callers(value)
        is_row = bool(value.may_be) and all(memory.is_row for memory in value.may_be)
        store.writes = bool(sharers) or is_kept or is_row
        if store.writes:
            self.result.sharers += [f"`{name}`" for name in sharers if name != dotted(store.root)]
            self.result.sharers += [
                w for m, w in self.state.escaped.items() if m in value.may_be and not m.owner
            ]
            self.written |= value.may_be | {memory.root for memory in value.may_be if is_row}
            self.current.update(self._same_object(value))
        elif rebound:
            store.aliases = [n for n in rebound if n in self.waiting and n != dotted(store.root)]
            self.current.update([str(dotted(store.root)), *store.aliases, *items])
            store.aliases += [item for found in items.values() for item in found]
        self.result.stores.append(store)

    def _may_be_the_callers(self, value: Value) -> bool:
        """A cast that changes nothing gives the argument itself, which a real write reaches."""
        return any(m.is_cast and m.base and m.base.owner == THE_CALLER for m in value.may_be)

    def _items_that_are(self, name: str, value: Value) -> list[str]:
        """`items[2]`, if the list's only share in the change is to hold the object there."""
        container = self.variables[name]
        slots, changed = container.slots, self.result.changed
        if not slots or name not in self.local or self._same_object(container) != [name]:
            return []
        reached = [slot for slot in slots.known if overlapping(slot.reach, changed)]
        if overlapping(slots.loose, changed) or any(s.token is not value.token for s in reached):
            return []
        return [f"{name}[{slot.position}]" for slot in reached]

    def _base_to_update(self, value: Value) -> tuple[Store, Value] | None:
        """The base of a named view, if anything can see the change only through it."""
        definition = value.definition
        if self.in_expression or definition is None or not self.state.is_current(definition):
            return None
        if root_of(self.facts, definition.expression) is not definition.root:
            return None
        is_needed = self._owners(self.result.changed, unless=self.written) or any(
            not self._follows(name, value.token) for name in self.waiting
        )
        base = self.variables.get(dotted(definition.root) or "")
        return (Store(definition.expression, definition.root), base) if is_needed and base else None

    def _follows(self, name: str, token: object) -> bool:
        """Whether the variable is, or is a view taken from, something that is up to date."""
        value = self.variables.get(name)
        if value is None or value.token is token or self._is_up_to_date(name):
            return value is not None
        definition = value.definition
        is_current = definition is not None and self.state.is_current(definition)
        return bool(
            definition and is_current and self._follows(dotted(definition.root) or "", token)
        )

    def _is_up_to_date(self, name: str) -> bool:
        shared = overlapping(self.variables[name].reach, self.result.changed)
        return name in self.current or shared <= self.written

    def _bring_up_to_date(self, name: str) -> bool:
        if self._is_up_to_date(name):
            return True
        if self.in_expression or name not in self.local:
            return False
        value = self.variables[name]
        twins = [twin for twin in self._same_object(value) if twin in self.local]
        for store in self.result.stores:
            if dotted(store.root) in twins:
                store.aliases.append(name)
                self.current.add(name)
                return True
        definition = value.definition
        if definition is None or not self.state.is_current(definition):
            return False
        if not self._bring_up_to_date(dotted(definition.root) or ""):
            return False
        if len(self.result.refreshes) == _MOST_VIEWS_RETAKEN:
            return False
        self.result.refreshes.append((twins, definition.expression))
        self.current.update(twins)
        return True

    def _owners(self, changed: Memories, unless: set[Memory] | None = None) -> list[str]:
        """Those outside this function who share the memory, apart from the objects in `unless`."""
        found = {
            memory: where
            for memory, where in self.state.escaped.items()
            if overlapping([memory], changed)
        }
        for memory in changed:
            is_past_cast = False
            for above in memory.lineage():
                # A real write settles whether a cast gave the caller's own tensor.
                if above.owner and not (is_past_cast and above.owner == THE_CALLER):
                    found[above] = above.owner
                is_past_cast = is_past_cast or above.is_cast
        return sorted({where for memory, where in found.items() if memory not in (unless or ())})

    def _plan_reshape(self, root: ast.expr, value: Value) -> None:
        """Only the very same object sees a new shape, and there is no way to write one."""
        plan, own = self.result, dotted(root)
        sharers = [n for n in self.waiting if self.variables[n].reach & value.may_be]
        owners = {m.owner or self.state.escaped.get(m) for m in value.may_be} - {None, f"`{own}`"}
        is_view = root is not root_of(self.facts, plan.site.receiver, _SAME)
        plan.is_seen = not is_view and bool(sharers or owners)
        if is_view or not (own or plan.is_seen):
            return
        twins = [] if self.in_expression else self._same_object(value)
        aliases = [name for name in sharers if name in twins and name in self.local and name != own]
        plan.stores.append(Store(root, root, aliases))
        updated = [] if self.in_expression else [own, *aliases]
        plan.lost = [f"`{name}`" for name in sharers if name not in updated]
        plan.lost += sorted(filter(None, owners))

"""The statements that put a new value where an in-place change would have put it."""

from __future__ import annotations

import ast

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.mutation.planning import Plan, Store
from ms_port.transpiler.analysis.mutation.sites import Change
from ms_port.transpiler.analysis.mutation.views import (
    Sharing,
    Step,
    is_ambiguous,
    is_tensor_subscript,
    step_of,
)
from ms_port.transpiler.kinds import Kind
from ms_port.transpiler.rewrite.api.calls import applied_to
from ms_port.transpiler.rewrite.api.subscripts import assigned_base, assigns_as_written, key_of
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rewrite.engine.edits import Line, assignment
from ms_port.transpiler.rewrite.engine.printer import AsWritten, Text
from ms_port.transpiler.rewrite.mutation.new_values import new_value
from ms_port.transpiler.rulebook.matching import match_call
from ms_port.transpiler.rulebook.model import IN_PLACE_ARGUMENT
from ms_port.transpiler.rulebook.templates import expression, substitute
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import dotted, literal, walk


class Stores:
    def __init__(self, draft: Draft, plan: Plan) -> None:
        self.draft, self.facts, self.plan = draft, draft.facts, plan
        self.is_compiled = draft.facts.is_compiled(plan.site.node)
        self.has_written = False

    @property
    def condition(self) -> ast.expr | None:
        """The `inplace` argument, if only the running program knows it."""
        use = self.facts.uses.get(self.plan.links[-1]) if self.plan.links else None
        if use and use.match and use.match.flag(IN_PLACE_ARGUMENT) is None:
            return use.match.bound.arguments.get(IN_PLACE_ARGUMENT)
        return None

    @property
    def is_untracked(self) -> bool:
        """Whether autograd does not see the change, although it may see the tensor."""
        plan = self.plan
        if not plan.stores or plan.site.reshapes:
            return False
        return self._hides_gradient(plan.stores[0]) and (plan.is_seen or self._is_statement)

    @property
    def _is_statement(self) -> bool:
        node = self.plan.site.node
        return isinstance(node, ast.stmt) or isinstance(self.facts.parents[node], ast.Expr)

    def _hides_gradient(self, store: Store) -> bool:
        if any(step.sharing is Sharing.UNTRACKED for _, step in self._steps(store)):
            return True
        block = self.facts.no_grad_around(self.plan.site.node)
        origins = [memory.origin for memory in self.plan.changed]
        is_made_inside = all(o and self.facts.no_grad_around(o) is block for o in origins)
        return block is not None and not is_made_inside

    def _steps(self, store: Store) -> list[tuple[ast.expr, Step]]:
        found, node = [], store.target
        while node is not store.root:
            step = step_of(self.facts, node)
            if step is None:  # a mask or an index tensor that is assigned to
                assert isinstance(node, ast.Subscript)
                step = Step(node.value, Sharing.ITEM)
            found.append((node, step))
            node = step.base
        return found

    def writes_through_views(self) -> bool:
        """Whether a support function that writes to the argument reaches everything, eagerly."""
        steps = self._steps(self.plan.stores[0])
        return len(self.plan.stores) == 1 and all(s.sharing is Sharing.SAME for _, s in steps)

    # Whole changes

    def as_statements(self, value: ast.expr | None = None) -> list[Line]:
        first = self.plan.stores[0]
        if value is None and (initialiser := self._initialiser(first)):
            return [ast.Expr(initialiser), *self.afterwards()]
        if value is None and (copied := self._copy_from(first)):
            return [*copied, *self.afterwards()]
        if value is None:
            value = self._number_for_item(first)
        if value is None:
            is_whole = all(step.sharing is Sharing.SAME for _, step in self._steps(first))
            keeps_old = first.writes and is_whole and not self._is_assigned(first)
            value = new_value(self.draft, self.plan, is_stored=True, is_overwritten=keeps_old)
        return [*self._store(first, value), *self.afterwards()]

    def _initialiser(self, store: Store) -> ast.expr | None:
        """`weight.data.normal_(0, 0.02)` reads best as a call of the `init` function."""
        links, whole = self.plan.links, (Sharing.SAME, Sharing.UNTRACKED)
        if len(links) != 1 or self.is_compiled or self.plan.site.change is not Change.CALL:
            return None
        (call,), use = links, self.facts.uses[links[0]]
        name = use.match.rule.initialiser if use.match else None
        if not name or not self._hides_gradient(store) or not dotted(store.root):
            return None
        if any(step.sharing not in whole for _, step in self._steps(store)):
            return None
        rule, arguments = self.draft.book.rules[name], [AsWritten(store.root), *call.args]
        match = match_call(rule, arguments, call.keywords, self.facts, is_method=False)
        if match.problem or match.bound.dynamic or rule.rename is None:
            return None
        self.has_written = True
        return ast.Call(substitute(rule.rename, {}), arguments, list(call.keywords))

    def _number_for_item(self, store: Store) -> ast.expr | None:
        """`weight[0].zero_()` is an assignment of 0. Every dtype takes a 0 or a 1 as it is."""
        links, whole = self.plan.links, (Sharing.SAME, Sharing.UNTRACKED)
        if len(links) != 1 or links[0].keywords or not self.facts.has(links[0], Trait.FILLS):
            return None
        use, (number, *_) = self.facts.uses[links[0]], (*links[0].args, ast.Constant(0))
        is_constant = use.match and use.match.rule.initialiser
        steps = [step.sharing for _, step in self._steps(store) if step.sharing not in whole]
        is_item = steps == [Sharing.ITEM] and self.facts.type_of(store.root).kind is Kind.TENSOR
        return number if is_constant and is_item and literal(number) in (0, 1) else None

    def _copy_from(self, store: Store) -> list[Line]:
        """A write or an item assignment broadcasts and casts as `copy_` does, so needs no more."""
        links = self.plan.links
        use = self.facts.uses.get(links[0]) if len(links) == 1 else None
        if use is None or use.match is None or not use.has(Trait.COPIES):
            return []
        source = use.match.bound.arguments.get(use.match.bound.signature.positional[1])
        steps = [step.sharing for _, step in self._steps(store) if step.sharing is not Sharing.SAME]
        if (
            source is None
            or self.is_compiled
            or self.facts.type_of(store.root).kind in kinds.CONTAINERS
        ):
            return []
        if steps == [Sharing.ITEM]:
            return self._store(store, source)
        is_real = store.writes or self._hides_gradient(store)
        if is_real and set(steps) <= {Sharing.UNTRACKED}:
            return [ast.Expr(self._write(store, source, may_assign=False))]
        return []

    @property
    def may_need_new_shape(self) -> bool:
        """Whether this `out` is really written to, as a whole. PyTorch would resize it."""
        store = self.plan.stores[0]
        is_whole = store.target is store.root and len(self.plan.stores) == 1
        return is_whole and store.writes and not (self.is_compiled or self.plan.refreshes)

    def as_output(self) -> ast.expr:
        holes = {"target": self.plan.stores[0].root, "value": new_value(self.draft, self.plan)}
        return self.draft.idiom("write_output", **holes)

    def as_expression(self) -> ast.expr:
        """A real write, for a place where no statement can stand."""
        plan, first = self.plan, self.plan.stores[0]
        value = new_value(
            self.draft, plan, is_stored=True, is_overwritten=not self._is_assigned(first)
        )
        if plan.site.reshapes:
            return value
        if len(plan.stores) > 1 or plan.refreshes:
            plan.lost.append("the views that share its memory")
        written = self._write(first, self._whole(first, value), may_assign=False)
        if any(
            step.sharing not in (Sharing.SAME, Sharing.UNTRACKED) for _, step in self._steps(first)
        ):
            written = expression("(written, view)[1]", written=written, view=first.target)
        if self.condition is None:
            return written
        holes = {"written": written, "flag": self.condition, "value": new_value(self.draft, plan)}
        return expression("written if flag else value", **holes)

    def afterwards(self) -> list[Line]:
        """Once the receiver's root has its value: write back to bases, and take views again."""
        lines: list[Line] = []
        for inner, store in zip(self.plan.stores, self.plan.stores[1:]):
            lines += self._store(store, inner.root)
        for names, view in self.plan.refreshes:
            lines.append(assignment(view, *map(Text, names)))
        return lines

    # Item assignment

    def assigns_item_natively(self, target: ast.Subscript, value: ast.expr | None) -> bool:
        store = self.plan.stores[0]
        is_whole = target.value is store.root and self._index(store, target) is target.slice
        return is_whole and self._takes_native_item(store, target, value)

    def _is_state_in_graph(self, store: Store) -> bool:
        return self.is_compiled and self.facts.type_of(store.root).state

    def _index(self, store: Store, item: ast.Subscript) -> ast.expr:
        """A graph loses what is assigned to a Parameter under a lone slice, or a lone `...`."""
        if self._is_state_in_graph(store) and isinstance(item.slice, ast.Slice):
            return ast.Tuple([item.slice, ast.Constant(...)], ast.Load())
        return item.slice

    def _takes_native_item(
        self, store: Store, target: ast.Subscript, value: ast.expr | None
    ) -> bool:
        if self.facts.type_of(store.root).kind is Kind.UNKNOWN and not self.is_compiled:
            return True
        if is_ambiguous(self.facts, target):
            # It may be a tuple, which takes no assignment, or a list, which takes nothing else.
            site = self.plan.site
            is_assigned = isinstance(site.node, ast.stmt) and site.receiver is target
            if not is_assigned or site.change is Change.ITEM:
                return is_assigned
        # In a graph, item assignment only rebinds the variable, unless that holds a Parameter.
        if self._is_state_in_graph(store) and isinstance(store.root, ast.Attribute):
            is_lost = literal(target.slice) is ...
        else:
            is_lost = self.is_compiled and (store.writes or self._hides_gradient(store))
        return not is_lost and assigns_as_written(self.facts, target, value)

    def after_native_item(self) -> list[Line]:
        return [*self._rebind_aliases(self.plan.stores[0]), *self.afterwards()]

    @staticmethod
    def _rebind_aliases(store: Store) -> list[Line]:
        return [assignment(store.root, *map(Text, store.aliases))] if store.aliases else []

    # One store

    def _store(self, store: Store, value: ast.expr) -> list[Line]:
        steps = [(n, step) for n, step in self._steps(store) if step.sharing is not Sharing.SAME]
        if steps and steps[-1][1].sharing is Sharing.ITEM:
            item = steps[-1][0]
            assert isinstance(item, ast.Subscript)
            given = value if self.plan.site.change is Change.ITEM and len(steps) == 1 else None
            if item.value is store.root and self._takes_native_item(store, item, given):
                base = assigned_base(self.draft, item, _as_target(item.value))
                place = ast.Subscript(base, self._index(store, item), ast.Store())
                line = assignment(self._undo(steps[:-1], value), place)
                return [line, *self._rebind_aliases(store)]
        whole = self._undo(steps, value)
        is_hidden = self._hides_gradient(store) and not self.plan.site.reshapes
        is_own = self.is_compiled and not self.facts.type_of(store.root).state
        if store.writes or (is_hidden and not is_own):
            return [ast.Expr(self._write(store, whole))]
        if is_hidden:
            whole = self.draft.idiom("with_data", t=store.root, value=whole)
        return [assignment(whole, AsWritten(store.root), *map(Text, store.aliases))]

    def _whole(self, store: Store, value: ast.expr) -> ast.expr:
        return self._undo(self._steps(store), value)

    def _undo(self, steps: list[tuple[ast.expr, Step]], value: ast.expr) -> ast.expr:
        """The new value of the base, from the new value of a view."""
        for node, (base, sharing) in steps:
            if isinstance(node, ast.Subscript):
                holes = {"base": base, "key": key_of(self.draft, node.slice), "value": value}
                is_sure = self.facts.type_of(base).kind in kinds.TENSOR_LIKE
                function = (
                    "index_put" if is_sure and not is_ambiguous(self.facts, node) else "with_item"
                )
                value = self.draft.idiom(function, **holes)
            elif sharing is Sharing.RESHAPE:
                value = self.draft.idiom("shaped_as", value=value, base=base)
            elif sharing is Sharing.VIEW:
                positions = self.draft.idiom("positions", base=base)
                viewed = applied_to(self.draft, node, positions)
                holes = {"base": base, "positions": viewed, "value": value}
                value = self.draft.idiom("put_back", **holes)
            elif sharing is Sharing.SWAP:
                use = self.facts.uses[node]
                axes = list(use.match.bound.arguments.values())[1:] if use.match else []
                holes = {"value": value, **dict(zip(("first", "second"), axes))}
                value = self.draft.idiom("swapped" if axes else "transposed", **holes)
        return value

    def _is_assigned(self, store: Store) -> bool:
        return self.facts.type_of(store.root).state or self._hides_gradient(store)

    def _may_lose_gradient(self, store: Store) -> bool:
        """Whether a tensor goes into a buffer that is then read. `write` looks for a gradient."""
        if self._hides_gradient(store) or not self.plan.later_reads:
            return False
        names = (part for part in walk(self.plan.site.node) if isinstance(part, ast.Name))
        return any(self.facts.type_of(name).kind in kinds.TENSOR_LIKE for name in names)

    def _write(self, store: Store, value: ast.expr, may_assign: bool = True) -> ast.expr:
        root, known = store.root, self.facts.type_of(store.root)
        self.has_written = True
        if isinstance(root, ast.Subscript) and not is_tensor_subscript(self.facts, root):
            is_key = self.facts.type_of(root.slice).kind is Kind.STR
            if self.facts.type_of(root.value).kind in kinds.UNDECIDED and not is_key:
                holes = {"items": root.value, "key": key_of(self.draft, root.slice), "value": value}
                return self.draft.idiom("write_item", **holes)
        is_recorded = self._hides_gradient(store) and not self.facts.no_grad_around(root)
        may_assign = may_assign and not (is_recorded or self._may_lose_gradient(store))
        if known.state and may_assign and dotted(root):
            function = "assign"
        else:
            function = "write_data" if self._hides_gradient(store) else "write"
        return self.draft.idiom(function, target=_as_target(root), value=value)


def _as_target(root: ast.expr) -> ast.expr:
    """A call may have been moved to a variable, so that it runs once."""
    return root if isinstance(root, ast.Call) else AsWritten(root)

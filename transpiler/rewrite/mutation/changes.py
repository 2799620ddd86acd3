"""Makes each in-place change the way that its plan says."""

from __future__ import annotations

import ast
from functools import cached_property

from ms_port.transpiler.analysis import evaluation_order as order
from ms_port.transpiler.analysis.mutation.aliasing import plan_mutations
from ms_port.transpiler.analysis.mutation.helpers import returning_helpers
from ms_port.transpiler.analysis.mutation.memory import ITS_MAKER
from ms_port.transpiler.analysis.mutation.planning import Plan
from ms_port.transpiler.analysis.mutation.sites import Change, is_likely_tensor, output_of
from ms_port.transpiler.analysis.mutation.views import (
    Sharing,
    is_ambiguous,
    is_tensor_subscript,
    may_be_a_row,
    root_of,
    step_of,
)
from ms_port.transpiler.flow.scopes import bound
from ms_port.transpiler.kinds import Kind
from ms_port.transpiler.rewrite.api.subscripts import entries_of, key_of
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rewrite.engine.edits import Indented, Line, assignment
from ms_port.transpiler.rewrite.engine.printer import AsWritten, Text
from ms_port.transpiler.rewrite.mutation.in_place_layers import keep_layers_in_place
from ms_port.transpiler.rewrite.mutation.new_values import new_value
from ms_port.transpiler.rewrite.mutation.stores import Stores
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import dotted, is_cheap, names_in, walk_scope

_SAME = frozenset({Sharing.SAME})
_WHOLE = _SAME | {Sharing.UNTRACKED}


def rewrite_mutations(draft: Draft) -> None:
    helpers = returning_helpers(draft.facts)
    plans = plan_mutations(draft.facts, helpers)
    rewriter = _Rewriter(draft, {plan.site.node for plan in plans})
    for plan in plans:
        rewriter.rewrite(plan)
    rewriter.copy_later_reads()
    keep_layers_in_place(draft, plans)
    _write_several_outputs(draft)
    if draft.facts.context.training.tapes:
        _assign_items_in_place(draft)
    for function, helper in helpers.items():
        result = ast.Return(Text(helper.parameter))
        for node in walk_scope(function):
            if isinstance(node, ast.Return) and node.value is None:
                draft.edits.replace_statement(node, [result])
        if not isinstance(function.body[-1], ast.Return):
            draft.edits.insert_after(function.body[-1], result)


def _write_several_outputs(draft: Draft) -> None:
    for call, use in draft.facts.uses.items():
        out = output_of(call, use) if isinstance(call, ast.Call) and use.match else None
        if out is not None and len(draft.facts.type_of(out).items) > 1:
            holes = {"target": out, "value": draft.edits.current(call)}
            draft.edits.replace(call, draft.idiom("write_output", **holes))


def _assign_items_in_place(draft: Draft) -> None:
    """On the tape, assigning an item gives a tensor new memory, which a detached one had shared.

    A caller that passes such a tensor writes the change back, but cannot see one in a container.
    """
    facts = draft.facts
    for statement in facts.all(ast.Assign):
        target, *others = statement.targets
        if others or not isinstance(target, ast.Subscript) or draft.edits.is_replaced(statement):
            continue
        is_tensors = is_tensor_subscript(facts, target) and not is_ambiguous(facts, target)
        if not is_tensors or facts.type_of(target.value).state:
            continue
        loops = (above for above in facts.ancestors(statement) if isinstance(above, ast.For))
        is_item = any(dotted(target.value) in bound(loop.target) for loop in loops)
        if is_item and not facts.is_compiled(statement):
            holes = {"items": target.value, "key": key_of(draft, target.slice)}
            call = draft.idiom("set_item", value=statement.value, **holes)
            draft.edits.replace_statement(statement, [ast.Expr(call)])


class _Rewriter:
    def __init__(self, draft: Draft, writers: set[ast.expr | ast.stmt]) -> None:
        self._writers = writers
        self.draft, self.facts, self.edits = draft, draft.facts, draft.edits
        self._stale_reads: set[ast.expr] = set()  # that a graph may answer with the old values
        self._moved: set[ast.expr] = set()

    def rewrite(self, plan: Plan) -> None:
        node, stores = plan.site.node, Stores(self.draft, plan)
        if plan.site.change is Change.CALLEE:
            if not plan.is_seen:
                return
            if plan.site.asks_layer:
                assert isinstance(node, ast.Call)
                asking = self.draft.idiom.call("call_in_place", node.func, *node.args)
                asking.keywords += node.keywords
                self.edits.replace(node, asking)
            self._callee(plan, stores)
        elif isinstance(node, ast.AugAssign):
            self._augmented(plan, stores, node)
        elif isinstance(node, ast.Assign):
            self._item(plan, stores, node)
        else:
            assert isinstance(node, ast.Call)
            self._call(plan, stores, node)
        if stores.is_compiled and (stores.has_written or plan.site.change is Change.CALLEE):
            self._guard_graph_write(plan, stores)
        if stores.is_compiled and any(self.facts.type_of(s.root).state for s in plan.stores):
            parents, reads = self.facts.parents, plan.later_reads | self._reads_elsewhere(plan)
            self._stale_reads.update(r for r in reads if _is_slice_of(parents[r], r))
        if lost := [who for who in dict.fromkeys(plan.lost) if who != ITS_MAKER]:
            who = " or ".join([*lost[:3], "others"] if lost[4:] else lost)
            message = f"in PyTorch this change in place can reach {who}, and here it may not"
            remedy = "if that matters, assign the result there too"
            finding = self.draft.warn(node, "MP301", message, remedy)
            is_statement = isinstance(node, ast.stmt) or type(self.facts.parents[node]) is ast.Expr
            if is_statement and isinstance(plan.site.receiver, ast.Name):
                self.draft.subjects[finding] = plan.site.receiver

    def _reads_elsewhere(self, plan: Plan) -> set[ast.expr]:
        """Those of the changed buffer in other compiled functions, which may run afterwards."""
        facts, names = self.facts, {getattr(store.root, "attr", "") for store in plan.stores}
        here = facts.scope_of(plan.site.node)
        return {
            read
            for name in names
            for read in self._state_reads.get(name, ())
            if facts.scope_of(read) is not here
        }

    @cached_property
    def _state_reads(self) -> dict[str, list[ast.Attribute]]:
        found: dict[str, list[ast.Attribute]] = {}
        for node in self.facts.all(ast.Attribute):
            is_read = isinstance(getattr(self.facts.parents[node], "ctx", None), ast.Load)
            if is_read and self.facts.type_of(node).state and self.facts.is_compiled(node):
                found.setdefault(node.attr, []).append(node)
        return found

    def _call(self, plan: Plan, stores: Stores, call: ast.Call) -> None:
        statement = self.facts.statement_of(call)
        guards = order.guards(self.facts, call)
        is_statement = isinstance(statement, ast.Expr) and statement.value is call
        is_named = bool(plan.stores) and (dotted(plan.stores[0].root) or plan.stores[0].writes)
        if plan.site.reshapes and plan.lost and self._reshapes_object(plan, call, is_statement):
            plan.lost.clear()
        elif plan.site.change is Change.OUT and plan.stores and stores.may_need_new_shape:
            self.edits.replace(call, stores.as_output())
        elif is_statement and self._is_unshared_item(plan):
            self._make_room(plan, call)
            item = plan.site.receiver
            self.edits.replace_statement(statement, [assignment(new_value(self.draft, plan), item)])
            plan.lost.clear()
        elif not is_named or not (plan.is_seen or is_statement or stores.is_untracked):
            self.edits.replace(call, new_value(self.draft, plan))
            if is_statement and may_be_a_row(self.facts, root_of(self.facts, plan.site.receiver)):
                plan.lost.append("the tensor that is indexed")
        elif guards is None or stores.condition is not None:
            self.edits.replace(call, stores.as_expression())
        else:
            self._make_room(plan, call)
            lines = stores.as_statements()
            for test, outcome in guards:
                self._move_if_affected(test, plan, has_effects=False)
                header = ast.If(test if outcome else ast.UnaryOp(ast.Not(), test), [], [])
                lines = [header, *map(Indented, lines)]
            if is_statement:
                self.edits.replace_statement(statement, lines)
                return
            result = root_of(self.facts, plan.site.receiver, _SAME)
            self._moved.add(call)
            self.edits.insert_before(statement, *lines)
            self.edits.replace(call, AsWritten(result) if dotted(result) else result)
            if isinstance(statement, ast.Assign) and statement.value is call:
                if [dotted(target) or "" for target in statement.targets] == [dotted(result)]:
                    self.edits.replace_statement(statement, [])

    def _reshapes_object(self, plan: Plan, call: ast.Call, is_statement: bool) -> bool:
        """Where others hold the tensor, it has to change shape itself. A graph cannot do that."""
        root, statement = plan.stores[0].root, self.facts.statement_of(call)
        if self.facts.is_compiled(call):
            return False
        if not (is_cheap(root) or order.runs_exactly_once(self.facts, call)):
            return False
        self._make_room(plan, call)
        changed = self.draft.idiom("change_shape", t=root, value=new_value(self.draft, plan))
        if self.facts.has(call, Trait.UNTRACKED):
            changed = self.draft.idiom("detach_in_place", t=root)
        if is_statement and isinstance(root, ast.Name):
            line = assignment(changed, root, *map(Text, plan.stores[0].aliases))
            self.edits.replace_statement(statement, [line])
        else:
            self.edits.replace(call, changed)
        return True

    def _augmented(self, plan: Plan, stores: Stores, statement: ast.AugAssign) -> None:
        target, store = statement.target, plan.stores[0]
        is_sure = self.facts.type_of(target).kind is Kind.TENSOR or store.root is not target
        if not is_likely_tensor(self.facts, statement):
            if not (
                store.writes or store.aliases or plan.stores[1:] or plan.refreshes or plan.lost
            ):
                return  # with nothing else to see it, it is right as written for any type
            lines = self._update_of_anything(plan, stores, statement)
        else:
            self._make_room(plan, statement)
            if self._is_unshared_item(plan):
                lines = [assignment(new_value(self.draft, plan), target)]
            elif is_sure or not (store.writes or stores.is_untracked):
                lines = stores.as_statements()
            else:
                lines = self._update_of_anything(plan, stores, statement)
        if lines:
            self.edits.replace_statement(statement, lines)

    def _update_of_anything(
        self, plan: Plan, stores: Stores, statement: ast.AugAssign
    ) -> list[Line]:
        """The running program sees whether the target is a tensor."""
        target = statement.target
        if plan.stores[0].root is not target:
            # `a[i, j] += b` assigns the item for an array and a tensor alike.
            self.edits.insert_after(statement, *stores.after_native_item())
            return []
        self._make_room(plan, statement)
        idiom = f"in_place_{type(statement.op).__name__}"
        place = self.edits.current(target) if type(target) is ast.Subscript else AsWritten(target)
        value = self.draft.idiom(idiom, x=place, y=statement.value)
        stores.has_written = True
        if not stores.is_compiled:
            plan.lost.clear()  # there a real write reaches all that shares the memory
        return [assignment(value, place), *stores.afterwards()]

    def _is_unshared_item(self, plan: Plan) -> bool:
        """Whether the change is to `items[i]`, which nothing but its list or dict holds."""
        item = plan.site.receiver
        if not isinstance(item, ast.Subscript) or is_tensor_subscript(self.facts, item):
            return False
        is_assignable = self.facts.type_of(item.value).kind in (Kind.LIST, Kind.DICT)
        others = {*plan.sharers, *plan.lost} - {f"`{dotted(item.value)}`"}
        is_shared = others or plan.refreshes or (plan.lost and not plan.site.reshapes)
        is_owned = any(memory.owner for memory in plan.changed)
        return (is_assignable or isinstance(plan.site.node, ast.stmt)) and not (
            is_shared or is_owned
        )

    def _item(self, plan: Plan, stores: Stores, statement: ast.Assign) -> None:
        target = plan.site.receiver
        assert isinstance(target, ast.Subscript)
        if stores.assigns_item_natively(target, statement.value):
            self.edits.insert_after(statement, *stores.after_native_item())
        elif statement.targets == [target]:
            self._make_room(plan, statement)
            self.edits.replace_statement(statement, stores.as_statements())
        else:
            # One of several targets: a variable takes its place, and is stored afterwards.
            holder = self.draft.new_variable("item")
            self.edits.replace(target, holder)
            self.edits.insert_after(statement, *stores.as_statements(holder))

    def _callee(self, plan: Plan, stores: Stores) -> None:
        """The callee writes to the object that it gets, which reaches no base and no other view."""
        call, argument = plan.site.node, plan.site.receiver
        assert isinstance(call, ast.Call)
        use, whole = self.facts.uses.get(call), root_of(self.facts, argument, _WHOLE)
        if use and use.match and use.match.rule.writes and whole is not argument:
            is_statement = isinstance(self.facts.parents[call], ast.Expr)
            if is_statement and dotted(whole) and not (stores.is_compiled or plan.stores[1:]):
                # `init.normal_(weight.data)`: an initialiser is not recorded anyway.
                self.edits.replace(argument, whole)
                return
        is_view = plan.stores[0].root is not root_of(self.facts, argument, _SAME)
        # In a graph, a slice of a tensor that was written to can still see the old values.
        needs_copy = stores.is_compiled and not plan.stores[0].writes and dotted(argument)
        if not (is_view or needs_copy or len(plan.stores) > 1 or plan.refreshes):
            return
        if (
            call in self.facts.uses
            and not self.facts.is_compiled(call)
            and stores.writes_through_views()
        ):
            return
        if not order.runs_exactly_once(self.facts, call):
            plan.lost.append("the tensor that it is a view of")
            return
        statement = self.facts.statement_of(call)
        self._make_room(plan, call)
        if is_view:
            part = self.draft.new_variable("part")
            copy = self.draft.idiom("copy", t=self.edits.current(argument))
            self.edits.insert_before(statement, assignment(copy, part))
            written = self.draft.idiom("copy", t=part) if stores.is_compiled else part
            lines = stores.as_statements(written)
            self.edits.replace(argument, part)
        elif needs_copy:
            copy = self._copy(argument, argument)
            if any(memory.is_constant for memory in plan.changed):  # a graph would fold it
                self.edits.insert_before(statement, assignment(copy, argument))
            lines = stores.as_statements(copy)
        else:
            lines = stores.afterwards()
        if isinstance(statement, ast.Expr) and statement.value is call:
            self.edits.insert_after(statement, *lines)
        else:
            self._move_out(call, "result")
            self.edits.insert_before(statement, *lines)

    def _make_room(self, plan: Plan, node: ast.expr | ast.stmt) -> None:
        """Evaluate first whatever ran before the change, and what would otherwise run twice."""
        has_effects = order.has_effects(self.facts, plan.site.receiver) or any(
            order.has_effects(self.facts, part)
            for link in plan.links
            for part in order.operands(link)[1:]
        )
        for operand in order.evaluated_before(self.facts, node):
            self._move_if_affected(operand, plan, has_effects)
        receiver = plan.site.receiver
        for part in self._repeated_parts(receiver, plan.stores[0].root):
            if order.has_effects(self.facts, part):
                self._move_out(part, "index" if part is not plan.stores[0].root else "target")
        if plan.stores[0].writes and isinstance(root := plan.stores[0].root, ast.Call):
            self._keep_object_of_idle_cast(root)
            self._move_out(root, "target")  # each call may make a new tensor

    def _keep_object_of_idle_cast(self, call: ast.Call) -> None:
        """A cast to the dtype that a tensor has gives that tensor, so a write must reach it."""
        step = step_of(self.facts, call)
        if not step or step.sharing is not Sharing.CAST or not dotted(step.base):
            return
        keywords = {keyword.arg for keyword in call.keywords}
        may_copy = len(call.args) > 1 or self.draft.book.names.copy_argument in keywords
        if not (may_copy or call in self._moved or self.facts.is_compiled(call)):
            same = self.draft.idiom("cast_or_same", cast=self.edits.current(call), t=step.base)
            self.edits.replace(call, same)

    def _move_if_affected(self, operand: ast.expr, plan: Plan, has_effects: bool) -> None:
        if isinstance(operand, ast.Tuple | ast.List | ast.Starred | ast.Slice):
            for part in order.operands(operand):
                self._move_if_affected(part, plan, has_effects)
        elif dotted(operand) is None and not isinstance(operand, ast.Constant):
            roots = {name.partition(".")[0] for name in plan.affected}
            is_affected = names_in(operand) & roots or order.has_effects(self.facts, operand)
            if is_affected or (has_effects and not is_cheap(operand)):
                self._move_out(operand, "earlier")

    def _repeated_parts(self, receiver: ast.expr, root: ast.expr) -> list[ast.expr]:
        parts: list[ast.expr] = []
        while isinstance(receiver, ast.Subscript | ast.Attribute):
            if isinstance(receiver, ast.Subscript):
                index = receiver.slice
                parts = [*_index_parts(index), *parts]
            receiver = receiver.value
        is_call = isinstance(receiver, ast.Call) and receiver not in self.facts.uses
        return [receiver] * is_call + parts

    def _move_out(self, node: ast.expr, wish: str) -> None:
        if node not in self._moved:
            self._moved.add(node)
            variable = self.draft.new_variable(wish)
            statement = self.facts.statement_of(node)
            self.edits.insert_before(statement, assignment(self.edits.current(node), variable))
            self.edits.replace(node, variable)

    def _guard_graph_write(self, plan: Plan, stores: Stores) -> None:
        """A graph is sure to show a real write only to the caller, and only through a copy."""
        if stores.is_untracked or self.facts.type_of(plan.stores[-1].root).state:
            return
        plan.lost += plan.sharers
        if stores.has_written and not any(m.owner for c in plan.changed for m in c.lineage()):
            plan.lost += [f"`{name}`" for name in sorted(plan.affected) if not plan.sharers]
        self._stale_reads |= plan.later_reads

    def copy_later_reads(self) -> None:
        """Call this last: it must know which assignments stay as they are written."""
        for read in self._stale_reads - self._moved:
            parent = self.facts.parents[read]
            is_sliced = isinstance(parent, ast.Subscript) and parent.value is read
            if is_sliced and isinstance(getattr(parent, "ctx", None), ast.Store):
                is_sliced = self.edits.is_replaced(self.facts.statement_of(read))
            is_argument = isinstance(parent, ast.Call) and read in parent.args
            callee = (dotted(getattr(parent, "func", parent)) or "").rpartition(".")[2]
            is_kept = parent in self._writers or callee in ("len", "append", "isinstance")
            is_stale = is_sliced or self._may_be_cast(read)
            if is_stale or (is_argument and parent not in self.facts.uses and not is_kept):
                self._moved.add(read)
                self.edits.replace(read, self._copy(read, self.edits.current(read)))

    def _copy(self, node: ast.expr, spelled: ast.expr) -> ast.expr:
        is_sure = self.facts.type_of(node).kind is Kind.TENSOR
        return self.draft.idiom("copy" if is_sure else "copy_if_tensor", t=spelled)

    def _may_be_cast(self, read: ast.expr) -> bool:
        """Like a slice, a cast that changes nothing can give a graph the old values."""
        parent = self.facts.parents[read]
        holder = self.facts.parents[parent] if isinstance(parent, ast.Tuple | ast.List) else parent
        casts = self.draft.book.members(Trait.DTYPE_OF_ARGUMENT) - self.draft.book.members(
            Trait.MOVES
        )
        return isinstance(holder, ast.Return) or getattr(parent, "attr", "") in casts


def _is_slice_of(node: ast.AST, tensor: ast.expr) -> bool:
    if not (isinstance(node, ast.Subscript) and node.value is tensor):
        return False
    return any(isinstance(entry, ast.Slice) for entry in entries_of(node))


def _index_parts(index: ast.expr) -> list[ast.expr]:
    if isinstance(index, ast.Tuple | ast.Slice):
        return [part for operand in order.operands(index) for part in _index_parts(operand)]
    return [index]

"""In code that a graph compiles, mends or flags what would lose a change of state."""

from __future__ import annotations

import ast

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.mutation.views import is_ambiguous
from ms_port.transpiler.flow.assignments import Assignments
from ms_port.transpiler.index.resolver import split_name
from ms_port.transpiler.kinds import Kind
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rewrite.engine.edits import assignment
from ms_port.transpiler.rulebook.model import TENSOR
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import Function, dotted, walk, walk_scope

_CHANGING_METHODS = frozenset(
    "append extend insert pop remove clear reverse sort update setdefault popleft "
    "appendleft".split()
)
_HOLDERS = (Kind.UNKNOWN, Kind.OBJECT, Kind.LIST, Kind.DICT)
OR_PYNATIVE = "or run the port in PyNative mode"


def rewrite_graph_state(draft: Draft) -> None:
    for function in draft.facts.compiled_functions:
        nodes = draft.facts.code_of(function)
        _attribute_state(draft, function, nodes)
        _shared_containers(draft, function, nodes)
        for node in nodes:
            if isinstance(node, ast.Call):
                _frozen_call(draft, node)
            elif isinstance(node, ast.FormattedValue):
                _format_spec(draft, node)
            elif isinstance(node, ast.Global):
                message = "a graph does not keep changes to a global variable"
                draft.warn(node, "MP402", message, f"return the value, {OR_PYNATIVE}")
        _changing_globals(draft, function, nodes)
        if any(_reads_inner_setting(draft, node) for node in nodes):
            draft.bundle("watch_settings")
        if any(_reads_changing_tensor(draft, node) for node in nodes):
            draft.bundle("watch_settings")
            draft.bundle("watch_contents")


def _reads_changing_tensor(draft: Draft, node: ast.AST) -> bool:
    """Whether this may be a plain tensor that code outside the graphs changes in place."""
    if not isinstance(node, ast.Attribute) or node.attr in draft.book.names.written_in_place:
        return False
    known, changers = draft.facts.type_of(node), draft.project.usage.changers.get(node.attr)
    if not changers or known.state or known.kind not in {*kinds.MAY_BE_TENSOR, *kinds.CONTAINERS}:
        return False
    return not changers <= {split_name(name)[1] for name in draft.facts.context.compiled}


def _reads_inner_setting(draft: Draft, node: ast.AST) -> bool:
    """Whether this is a record or a container whose contents can change with no cell knowing."""
    facts = draft.facts
    if isinstance(node, ast.Name):
        holder = facts.scopes[facts.scope_of(node)].holder_of(node.id)
        is_kept = holder is not None and holder.outer is None
    else:
        is_kept = isinstance(node, ast.Attribute) and facts.type_of(node.value).kind is Kind.MODULE
    if not (is_kept and isinstance(node, ast.expr)):
        return False
    is_called = getattr(facts.parents[node], "func", None) is node
    return not is_called and facts.type_of(node).kind in _HOLDERS


def _attribute_state(draft: Draft, function: Function, nodes: list[ast.expr | ast.stmt]) -> None:
    facts = draft.facts
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    for node in attributes:
        statement = facts.parents[node]
        is_tensors_own = facts.type_of(node.value).kind in kinds.TENSOR_LIKE
        if is_tensors_own and node.attr == draft.book.names.data_member:
            _set_data(draft, node, statement)
        if facts.type_of(node.value).state and _is_added_member(draft, node.attr):
            message = f"a graph sees a parameter as a bare tensor, without its `{node.attr}`"
            draft.warn(node, "MP402", message, f"keep that on the cell, {OR_PYNATIVE}")
        if _changes_nothing(draft, node, statement):
            continue
        if not isinstance(node.ctx, ast.Store) or is_tensors_own:
            continue
        if facts.type_of(node).state:
            _warn_of_new_shape(draft, node)
            continue
        if isinstance(statement, ast.AugAssign) and facts.type_of(node).kind is Kind.TENSOR:
            continue  # a real write
        same = [other for other in attributes if dotted(other) == dotted(node)]
        if not _use_variable(draft, function, node, same):
            name = dotted(node) or node.attr
            message = f"a graph reads `{name}` once, so it misses this change and its gradient"
            draft.warn(node, "MP402", message, f"register it as a buffer, {OR_PYNATIVE}")


def _warn_of_new_shape(draft: Draft, target: ast.Attribute) -> None:
    """A buffer that is replaced when its size does not fit is a cache."""
    tests = (above.test for above in draft.facts.ancestors(target) if isinstance(above, ast.If))
    sizes = {f"{dotted(target)}.{member}" for member in draft.book.members(Trait.GIVES_SIZES)}
    if any(dotted(node) in sizes for test in tests for node in walk(test)):
        message = f"a graph cannot give `{dotted(target)}` another shape"
        draft.warn(
            target, "MP402", message, f"build it at its full size in __init__, {OR_PYNATIVE}"
        )


def _is_added_member(draft: Draft, name: str) -> bool:
    return (
        name in draft.project.usage.attributes_written
        and name not in draft.book.names.tensor_members
    )


def _changes_nothing(draft: Draft, target: ast.Attribute, statement: ast.AST) -> bool:
    """As in `self.mask = self.mask`, with or without a move to a device."""
    if not isinstance(statement, ast.Assign):
        return False
    is_itself = dotted(target) and {*map(dotted, [statement.value, *statement.targets])} == {
        dotted(target)
    }
    return bool(is_itself) or draft.edits.statements.get(statement) == []


def _set_data(draft: Draft, data: ast.Attribute, statement: ast.AST) -> None:
    """A graph has no CPU kernel for assigning to `data`."""
    if isinstance(statement, ast.Assign) and statement.targets == [data]:
        call = draft.idiom("set_data", t=data.value, values=statement.value)
        draft.edits.replace_statement(statement, [ast.Expr(call)])


def _use_variable(
    draft: Draft, function: Function, store: ast.Attribute, same: list[ast.Attribute]
) -> bool:
    """Where each call sets the attribute before it reads it, the reads can use a variable."""
    facts, path = draft.facts, dotted(store) or ""
    stores = [node for node in same if isinstance(node.ctx, ast.Store)]
    statements = [facts.statement_of(node) for node in stores]
    if not all(isinstance(s, ast.Assign) and len(s.targets) == 1 for s in statements):
        return False
    if path.count(".") != 1 or _is_read_elsewhere(draft, function, store.attr):
        return False
    loads = (node for node in same if isinstance(node.ctx, ast.Load))
    reads = [node for node in loads if not _is_cast_in_place(draft, node, statements)]
    if not all(_is_set_before(draft, statements, read) for read in reads):
        return False
    if reads and store is stores[0]:
        variable = draft.new_variable(store.attr.strip("_") or "value")
        for node in reads:
            draft.edits.replace(node, variable)
        for node, statement in zip(stores, statements):
            assert isinstance(statement, ast.Assign)
            draft.edits.insert_after(statement, assignment(variable, draft.edits.current(node)))
            draft.edits.replace(node, variable)
    return True


def _is_cast_in_place(draft: Draft, read: ast.Attribute, stores: list[ast.stmt]) -> bool:
    """As in `self.mean = self.mean.type_as(x)`, which gives the same each time."""
    facts = draft.facts
    call = facts.parents[facts.parents[read]]
    if not (isinstance(call, ast.Call) and call.func is facts.parents[read]):
        return False
    is_cast = facts.has(call, Trait.CAST) or facts.has(call, Trait.DTYPE_OF_ARGUMENT)
    return is_cast and stores == [facts.parents[call]]


def _is_read_elsewhere(draft: Draft, function: Function, attribute: str) -> bool:
    """Outside the graph too, the attribute keeps the value from the first call."""
    calls, own = draft.facts.context.calls, draft.facts.names.get(function, "")
    if attribute in draft.project.usage.attributes_used:
        return True
    cls = f"{draft.facts.module}:{calls.functions[own].owner}" if own in calls.functions else ""
    family = {
        *draft.project.classes.ancestors(cls),
        *draft.project.classes.descendants.get(cls, ()),
    }
    methods = (f"{c}.{m}" for c in family if (s := draft.project.classes.get(c)) for m in s.methods)
    return any(
        f"self.{attribute}" in calls.functions[name].mentions
        for name in methods
        if name != own and not name.endswith(".__init__")
    )


def _is_set_before(draft: Draft, stores: list[ast.stmt], read: ast.expr) -> bool:
    """Whether one of the stores has always run when `read` does."""

    function = draft.facts.scope_of(read)
    if not isinstance(function, Function):
        return False
    flow = Assignments(function.body, lambda code: {"it"} if code in stores else set())
    return bool(flow.before[draft.facts.statement_of(read)])


def _shared_containers(draft: Draft, function: Function, nodes: list[ast.expr | ast.stmt]) -> None:
    """A graph changes a list or dict by rebinding its variable, which nobody else sees."""
    facts = draft.facts
    scope = facts.scopes[function]
    assigned = {*scope.stores, *scope.loop_variables}
    own = assigned | {arg.arg for arg in (function.args.vararg, function.args.kwarg) if arg}
    pairs = [
        {dotted(node.targets[0]), dotted(node.value)}
        for node in nodes
        if isinstance(node, ast.Assign) and dotted(node.value) and dotted(node.targets[0])
    ]
    for node in nodes:
        container = _changed_container(draft, node)
        name = dotted(container) if container else None
        if name is None:
            continue
        live = facts.liveness(function).after[facts.statement_of(node)]
        twins = {
            other for pair in pairs if name in pair for other in pair if other and other != name
        }
        is_shared = any(twin in live or "." in twin or twin in scope.parameters for twin in twins)
        if is_shared or (name not in own and not _is_own_argument(function, name, live)):
            message = f"in a graph, nothing else that holds `{name}` sees this change"
            draft.warn(node, "MP402", message, f"build a new one and return it, {OR_PYNATIVE}")


def _is_own_argument(function: Function, name: str, live: frozenset[str]) -> bool:
    """A parameter that the function goes on to return reaches the caller that way."""
    returns = (n.value for n in walk_scope(function) if isinstance(n, ast.Return) and n.value)
    returned = {dotted(part) for value in returns for part in getattr(value, "elts", [value])}
    return name in live and name in returned and "." not in name


def _changed_container(draft: Draft, node: ast.expr | ast.stmt) -> ast.expr | None:
    facts = draft.facts
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        kind = facts.type_of(node.func.value).kind
        is_change = node.func.attr in _CHANGING_METHODS and node not in facts.uses
        if kind is Kind.UNKNOWN and node.func.attr in draft.project.classes.cell_methods:
            is_change = not (dotted(node.func.value) or "").startswith("self.")  # a child's own
        return node.func.value if is_change and kind in kinds.CONTAINERS | kinds.UNDECIDED else None
    if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
        kind = facts.type_of(node.value).kind
        is_item = kind in kinds.UNDECIDED and is_ambiguous(facts, node)
        return node.value if kind in kinds.CONTAINERS or is_item else None
    return None


def _changing_globals(draft: Draft, function: Function, nodes: list[ast.expr | ast.stmt]) -> None:
    changing = draft.project.summaries[draft.facts.module].changing_globals
    scope = draft.facts.scopes[function]
    for name in (node for node in nodes if isinstance(node, ast.Name) and node.id in changing):
        holder = scope.holder_of(name.id)
        is_global = (holder is None or holder.outer is None) and name.id not in scope.stores
        if is_global and draft.facts.type_of(name).kind not in (Kind.MODULE, Kind.NAME):
            message = f"a graph reads the global `{name.id}` once, and misses later changes"
            draft.warn(name, "MP403", message, "pass it as an argument")


def _frozen_call(draft: Draft, call: ast.Call) -> None:
    callee = draft.facts.type_of(call.func)
    if callee.kind is Kind.NAME and callee.name.startswith(
        tuple(draft.book.names.random_libraries)
    ):
        message = "a graph draws this number once, when it is compiled"
        draft.warn(call, "MP403", message, f"draw it with mindspore.ops, {OR_PYNATIVE}")
    if callee.kind is Kind.NAME and callee.name in ("setattr", "delattr"):
        message = f"a graph reads each attribute once, so it misses this `{callee.name}`"
        draft.warn(call, "MP402", message, f"pass the value as an argument, {OR_PYNATIVE}")


def _format_spec(draft: Draft, field: ast.FormattedValue) -> None:
    statement = draft.facts.statement_of(field)
    if field.format_spec and not isinstance(statement, ast.Expr | ast.Raise | ast.Assert):
        message = "a graph ignores the format specification in an f-string"
        draft.warn(statement, "MP403", message, "use `%` or build the text outside construct")


def rewrite_data_swaps(draft: Draft) -> None:
    """Outside graphs, `p.data = new` has to reach those that are already compiled."""
    facts, member = draft.facts, draft.book.names.data_member
    if member not in draft.project.usage.attributes_written:
        return
    for node in facts.all(ast.Attribute):
        if node.attr != member:
            continue
        is_unknown = facts.type_of(node.value).kind not in kinds.TENSOR_LIKE
        if facts.is_compiled(node) and not (is_unknown and isinstance(node.ctx, ast.Store)):
            continue  # An unknown one still needs this, where its function runs uncompiled.
        use, parent = facts.uses.get(node), facts.parents[node]
        is_sure = use is not None and use.certain and use.name == TENSOR + member
        if isinstance(node.ctx, ast.Store):
            is_open = facts.type_of(node.value).kind in kinds.UNDECIDED and facts.torch_bindings
            if is_sure or is_open:
                _set_data(draft, node, parent)
        elif is_sure and draft.options.mode == "graph" and _is_kept(node, parent):
            draft.edits.replace(node, draft.idiom("kept_data", t=node.value))


def _is_kept(value: ast.expr, parent: ast.AST) -> bool:
    if isinstance(parent, ast.Assign):
        return parent.value is value
    is_appended = isinstance(parent, ast.Call) and getattr(parent.func, "attr", "") == "append"
    return is_appended or isinstance(parent, ast.ListComp | ast.DictComp)

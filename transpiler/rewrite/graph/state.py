"""In code that a graph compiles, mends or flags what would lose a change of state."""

from __future__ import annotations

import ast

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.mutation.views import is_ambiguous
from ms_port.transpiler.kinds import Kind
from ms_port.transpiler.rewrite.engine.draft import Port
from ms_port.transpiler.rewrite.engine.edits import assignment
from ms_port.transpiler.rulebook.templates import expression
from ms_port.transpiler.syntax import Function, blocks, dotted, parameters, walk, walk_scope

_CHANGING_METHODS = frozenset(
    "append extend insert pop remove clear reverse sort update setdefault popleft "
    "appendleft".split()
)
OR_PYNATIVE = "or run the port in PyNative mode"


def rewrite_graph_state(port: Port) -> None:
    for function in port.facts.compiled_functions:
        nodes = port.facts.code_of(function)
        _attribute_state(port, function, nodes)
        _shared_containers(port, function, nodes)
        for node in nodes:
            if isinstance(node, ast.Call):
                _frozen_call(port, node)
            elif isinstance(node, ast.FormattedValue):
                _format_spec(port, node)
            elif isinstance(node, ast.Global):
                message = "a graph does not keep changes to a global variable"
                port.warn(node, "MP402", message, f"return the value, {OR_PYNATIVE}")
        _changing_globals(port, function, nodes)


def _attribute_state(port: Port, function: Function, nodes: list[ast.expr | ast.stmt]) -> None:
    facts = port.facts
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    for node in attributes:
        statement = facts.parents[node]
        is_tensors_own = facts.type_of(node.value).kind in kinds.TENSOR_LIKE
        if is_tensors_own and node.attr == "data":
            _set_data(port, node, statement)
        if facts.type_of(node.value).state and _is_added_member(port, node.attr):
            message = f"a graph sees a parameter as a bare tensor, without its `{node.attr}`"
            port.warn(node, "MP402", message, f"keep that on the cell, {OR_PYNATIVE}")
        if _only_moves_to_device(port, node, statement):
            continue
        if not isinstance(node.ctx, ast.Store) or is_tensors_own:
            continue
        if facts.type_of(node).state:
            _warn_of_new_shape(port, node)
            continue
        if isinstance(statement, ast.AugAssign) and facts.type_of(node).kind is Kind.TENSOR:
            continue  # a real write
        same = [other for other in attributes if dotted(other) == dotted(node)]
        if not _use_variable(port, function, node, same):
            name = dotted(node) or node.attr
            message = f"a graph reads `{name}` once, so it misses this change and its gradient"
            port.warn(node, "MP402", message, f"register it as a buffer, {OR_PYNATIVE}")


def _warn_of_new_shape(port: Port, target: ast.Attribute) -> None:
    """A buffer that is replaced when its size does not fit is a cache."""
    tests = (above.test for above in port.facts.ancestors(target) if isinstance(above, ast.If))
    sizes = {f"{dotted(target)}.{member}" for member in ("shape", "size", "numel")}
    if any(dotted(node) in sizes for test in tests for node in walk(test)):
        message = f"a graph cannot give `{dotted(target)}` another shape"
        port.warn(target, "MP402", message, f"build it at its full size in __init__, {OR_PYNATIVE}")


def _is_added_member(port: Port, name: str) -> bool:
    return name in port.project.attributes_written and name not in port.book.names.tensor_members


def _only_moves_to_device(port: Port, target: ast.Attribute, statement: ast.AST) -> bool:
    """Nothing is left of `self.mask = self.mask.to(device)`."""
    if not (isinstance(statement, ast.Assign) and port.edits.is_replaced(statement)):
        return False
    return dotted(target) is not None and dotted(port.edits.current(statement.value)) == dotted(
        target
    )


def _set_data(port: Port, data: ast.Attribute, statement: ast.AST) -> None:
    """A graph has no CPU kernel for assigning to `data`."""
    if isinstance(statement, ast.Assign) and statement.targets == [data]:
        call = expression("ms_support.set_data(t, values)", t=data.value, values=statement.value)
        port.edits.replace_statement(statement, [ast.Expr(call)])


def _use_variable(
    port: Port, function: Function, store: ast.Attribute, same: list[ast.Attribute]
) -> bool:
    """Where each call sets the attribute before it reads it, the reads can use a variable."""
    facts, path = port.facts, dotted(store) or ""
    stores = [node for node in same if isinstance(node.ctx, ast.Store)]
    statements = [facts.statement_of(node) for node in stores]
    if not all(isinstance(s, ast.Assign) and len(s.targets) == 1 for s in statements):
        return False
    if path.count(".") != 1 or _is_read_elsewhere(port, function, store.attr):
        return False
    reads = [node for node in same if isinstance(node.ctx, ast.Load)]
    if not all(_is_set_before(port, statements, read) for read in reads):
        return False
    if reads and store is stores[0]:
        variable = port.new_variable(store.attr.strip("_") or "value")
        for node in reads:
            port.edits.replace(node, variable)
        for node, statement in zip(stores, statements):
            assert isinstance(statement, ast.Assign)
            port.edits.insert_after(statement, assignment(variable, port.edits.current(node)))
            port.edits.replace(node, variable)
    return True


def _is_read_elsewhere(port: Port, function: Function, attribute: str) -> bool:
    """Outside the graph too, the attribute keeps the value from the first call."""
    calls, own = port.facts.context.calls, port.facts.names.get(function, "")
    if attribute in port.project.attributes_used:
        return True
    cls = f"{port.facts.module}:{calls.functions[own].owner}" if own in calls.functions else ""
    family = {*port.project.ancestors(cls), *port.project.descendants.get(cls, ())}
    methods = (f"{c}.{m}" for c in family if (s := port.project.cls(c)) for m in s.methods)
    return any(
        f"self.{attribute}" in calls.functions[name].mentions
        for name in methods
        if name != own and not name.endswith(".__init__")
    )


def _is_set_before(port: Port, stores: list[ast.stmt], read: ast.expr) -> bool:
    """Whether one of the stores has always run when `read` does."""

    def sets(statement: ast.stmt) -> bool:
        if isinstance(statement, ast.If):
            return all(any(map(sets, branch)) for branch in (statement.body, statement.orelse))
        return statement in stores or isinstance(statement, ast.Raise | ast.Return)

    for above in port.facts.ancestors(read):
        if isinstance(above, Function):
            break
        if isinstance(above, ast.stmt):
            block = next(b for b in blocks(port.facts.parents[above]) if above in b)
            if any(map(sets, block[: block.index(above)])):
                return True
    return False


def _shared_containers(port: Port, function: Function, nodes: list[ast.expr | ast.stmt]) -> None:
    """A graph changes a list or dict by rebinding its variable, which nobody else sees."""
    facts = port.facts
    assigned = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    own = assigned | {arg.arg for arg in (function.args.vararg, function.args.kwarg) if arg}
    pairs = [
        {dotted(node.targets[0]), dotted(node.value)}
        for node in nodes
        if isinstance(node, ast.Assign) and dotted(node.value) and dotted(node.targets[0])
    ]
    for node in nodes:
        container = _changed_container(port, node)
        name = dotted(container) if container else None
        if name is None:
            continue
        live = facts.liveness(function).after[facts.statement_of(node)]
        twins = {
            other for pair in pairs if name in pair for other in pair if other and other != name
        }
        given = {arg.arg for arg in parameters(function.args)}
        is_shared = any(twin in live or "." in twin or twin in given for twin in twins)
        if is_shared or (name not in own and not _is_own_argument(function, name, live)):
            message = f"in a graph, nothing else that holds `{name}` sees this change"
            port.warn(node, "MP402", message, f"build a new one and return it, {OR_PYNATIVE}")


def _is_own_argument(function: Function, name: str, live: frozenset[str]) -> bool:
    """A parameter that the function goes on to return reaches the caller that way."""
    returns = (n.value for n in walk_scope(function) if isinstance(n, ast.Return) and n.value)
    returned = {dotted(part) for value in returns for part in getattr(value, "elts", [value])}
    return name in live and name in returned and "." not in name


def _changed_container(port: Port, node: ast.expr | ast.stmt) -> ast.expr | None:
    facts = port.facts
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        kind = facts.type_of(node.func.value).kind
        is_change = node.func.attr in _CHANGING_METHODS and node not in facts.uses
        return node.func.value if is_change and kind in kinds.CONTAINERS | kinds.UNDECIDED else None
    if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
        kind = facts.type_of(node.value).kind
        is_item = kind in kinds.UNDECIDED and is_ambiguous(facts, node)
        return node.value if kind in kinds.CONTAINERS or is_item else None
    return None


def _changing_globals(port: Port, function: Function, nodes: list[ast.expr | ast.stmt]) -> None:
    changing = port.project.summaries[port.facts.module].changing_globals
    names = [node for node in nodes if isinstance(node, ast.Name) and node.id in changing]
    local = {n.id for n in names if isinstance(n.ctx, ast.Store)}
    local |= {
        arg.arg
        for scope in (function, *port.facts.ancestors(function))
        if isinstance(scope, Function)
        for arg in parameters(scope.args)
    }
    for name in names:
        if name.id not in local and port.facts.type_of(name).kind not in (Kind.MODULE, Kind.NAME):
            message = f"a graph reads the global `{name.id}` once, and misses later changes"
            port.warn(name, "MP403", message, "pass it as an argument")


def _frozen_call(port: Port, call: ast.Call) -> None:
    callee = port.facts.type_of(call.func)
    if callee.kind is Kind.NAME and callee.name.startswith(("random.", "numpy.random.")):
        message = "a graph draws this number once, when it is compiled"
        port.warn(call, "MP403", message, f"draw it with mindspore.ops, {OR_PYNATIVE}")
    if callee.kind is Kind.NAME and callee.name in ("setattr", "delattr"):
        message = f"a graph reads each attribute once, so it misses this `{callee.name}`"
        port.warn(call, "MP402", message, f"pass the value as an argument, {OR_PYNATIVE}")


def _format_spec(port: Port, field: ast.FormattedValue) -> None:
    statement = port.facts.statement_of(field)
    if field.format_spec and not isinstance(statement, ast.Expr | ast.Raise | ast.Assert):
        message = "a graph ignores the format specification in an f-string"
        port.warn(statement, "MP403", message, "use `%` or build the text outside construct")


def rewrite_data_swaps(port: Port) -> None:
    """Outside graphs, `p.data = new` has to reach those that are already compiled."""
    facts = port.facts
    if port.options.mode != "graph" or "data" not in port.project.attributes_written:
        return
    for node, use in facts.uses.items():
        if use.name == "Tensor.data" and use.certain and not facts.is_compiled(node):
            assert isinstance(node, ast.Attribute)
            parent = facts.parents[node]
            if isinstance(node.ctx, ast.Store):
                _set_data(port, node, parent)
            elif _is_kept(node, parent):
                port.edits.replace(node, expression("ms_support.kept_data(t)", t=node.value))


def _is_kept(value: ast.expr, parent: ast.AST) -> bool:
    if isinstance(parent, ast.Assign):
        return parent.value is value
    is_appended = isinstance(parent, ast.Call) and getattr(parent.func, "attr", "") == "append"
    return is_appended or isinstance(parent, ast.ListComp | ast.DictComp)

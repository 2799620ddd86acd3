"""In code that a graph compiles, respells calls of Python's own functions.

The compiler hands these to the interpreter, and whatever comes back has lost its gradient.
"""

from __future__ import annotations

import ast
import builtins

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.evaluation_order import runs_exactly_once
from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.kinds import Kind, Sort, Type
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rewrite.engine.edits import assignment
from ms_port.transpiler.rewrite.engine.printer import Text
from ms_port.transpiler.rulebook.templates import expression
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import (
    Function,
    blocks,
    dotted,
    is_cheap,
    literal,
    names_in,
    parameters,
    walk,
    walk_scope,
)

_OF_CONTAINERS = ("sorted", "itertools.", "copy.", "heapq.", "collections.deque")
# By the owner's kind, the method and its number of arguments
_METHODS = {
    (Kind.MODULE, "__getattr__", 1): "getattr(owner, a)",
    (Kind.LIST, "copy", 0): "owner[:]",
}
_LIST_CHANGES = {
    ("reverse", 0): "owner[::-1]",
    ("extend", 1): "owner + list(a)",
    ("insert", 2): "inserted",
}


def rewrite_graph_builtins(draft: Draft) -> None:
    nodes = draft.facts.compiled_nodes
    for display in nodes:
        if isinstance(display, ast.Dict) and None in display.keys:
            draft.edits.replace(display, _merged(draft, display))
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        if call in draft.facts.uses or draft.edits.is_replaced(call):
            continue
        callee = draft.facts.type_of(call.func)
        if callee.kind is Kind.NAME:
            new = _function(draft, call, callee.name)
        else:
            new = _method(draft, call, call.func) if isinstance(call.func, ast.Attribute) else None
        if new:
            draft.edits.replace(call, new)
    if draft.options.mode == "graph":
        _stored_partials(draft)


def _function(draft: Draft, call: ast.Call, name: str) -> ast.expr | None:
    given = list(map(draft.facts.type_of, call.args))
    if name == "dict":
        return _dict(draft, call, given)
    if name == "map" and given[1:] and not any(isinstance(a, ast.Starred) for a in call.args):
        return _comprehension(draft, call)
    if name == "functools.partial" and given and not _is_class(draft, given[0].name):
        draft.edits.replace(call.func, draft.idiom("partial"))
    if name == "super" and not given:
        return _explicit_super(draft, call)
    if name in ("max", "min") and call.keywords:
        message = f"GRAPH mode does not compile `{name}` with a keyword"
        draft.warn(call, "MP401", message, "rewrite it, or run the port in PyNative mode")
    is_plain = not call.keywords and not any(isinstance(a, ast.Starred) for a in call.args)
    if is_plain and (new := _respelled(draft, call, name, given)):
        return new
    if name == "itertools.chain" and any(map(_holds_tensors, given)):
        return draft.idiom("chained", groups=ast.List(call.args, ast.Load()))
    if not draft.facts.no_grad_around(call) and _is_interpreted(draft, call, name, given):
        message = f"in a graph, what is computed from this `{name}` loses all of its gradient"
        draft.warn(call, "MP403", message, "keep to tensor operations, or run in PyNative mode")
    return None


def _is_interpreted(draft: Draft, call: ast.Call, name: str, given: list[Type]) -> bool:
    if name.startswith(_OF_CONTAINERS):
        return any(map(_holds_tensors, given))
    is_math = name.partition(".")[0] in {"math", *draft.book.names.array_libraries}
    if is_math and any(t.kind is Kind.TENSOR for t in given):
        return True
    is_numeric = name in ("max", "min", "abs") or is_math
    return is_numeric and any(_is_read_from_tensor(draft, argument) for argument in call.args)


def _is_read_from_tensor(draft: Draft, number: ast.expr) -> bool:
    """Whether the number comes from `item()` or counts a mask, directly or through one variable."""
    facts = draft.facts
    if facts.type_of(number).kind in kinds.TENSOR_LIKE:
        return False
    sources = [number, *_assigned_to_names_in(facts, number)]
    calls = (node for source in sources for node in walk(source) if isinstance(node, ast.Call))
    return any(_reads_a_value(facts, call) for call in calls)


def _compares_an_item(draft: Draft, call: ast.Call) -> bool:
    """With a written number. What a graph gets from `len` may lose the gradient all the same."""
    facts = draft.facts
    others = [arg for arg in call.args if not isinstance(literal(arg), int | float)]
    if len(others) != 1 or facts.no_grad_around(call):
        return False
    values = _assigned_to_names_in(facts, others[0]) if isinstance(others[0], ast.Name) else others
    are_items = all(facts.has(value, Trait.READS_A_NUMBER) for value in values)
    return bool(values) and are_items and _is_read_from_tensor(draft, others[0])


def _assigned_to_names_in(facts: Facts, node: ast.expr) -> list[ast.expr]:
    names = names_in(node)
    assignments = (n for n in walk_scope(facts.scope_of(node)) if isinstance(n, ast.Assign))
    return [n.value for n in assignments if names & set(map(dotted, n.targets))]


def _reads_a_value(facts: Facts, call: ast.Call) -> bool:
    if call in facts.uses:
        return facts.has(call, Trait.READS_A_NUMBER)
    counted = call.args[0] if dotted(call.func) == "len" and call.args else None
    return isinstance(counted, ast.Subscript) and facts.type_of(counted.slice).dtype == "bool"


def _respelled(draft: Draft, call: ast.Call, name: str, given: list[Type]) -> ast.expr | None:
    holes, idiom = dict(zip("ab", call.args)), draft.idiom
    if name == "functools.reduce":
        return idiom.call("reduce", *call.args)
    if len(given) == 2:
        has_tensor = any(known.kind is Kind.TENSOR for known in given)
        is_mixed = has_tensor and any(map(kinds.is_number, given))
        if name == "divmod" or (name in ("max", "min") and is_mixed):
            return idiom(name, **holes)
        if name in ("max", "min") and _compares_an_item(draft, call):
            return idiom(f"{name}_of_numbers", **holes)
        template = {"typing.cast": "b", "itertools.repeat": "[a] * b"}.get(name)
        return expression(template, **holes) if template else None
    if len(given) != 1:
        return None
    kind = given[0].kind
    if name == "callable":
        return idiom("callable", **holes)
    if name == "round" and kind is not Kind.TENSOR:  # a graph rounds to a float
        return expression("int(call)", call=draft.edits.current(call))
    if name == "reversed" and given[0].sort is not Sort.RANGE:
        is_sequence = kind in (Kind.TUPLE, Kind.MODULE)  # A dict's view counts as a list.
        return expression("a[::-1]" if is_sequence else "list(a)[::-1]", **holes)
    if name in ("copy.copy", "copy.deepcopy") and kind is Kind.TENSOR:
        return idiom("copy", t=call.args[0])
    return expression("a[:]", **holes) if name == "copy.copy" and kind is Kind.LIST else None


def _holds_tensors(value: Type) -> bool:
    if value.kind in kinds.SEQUENCES:
        return any(map(_holds_tensors, value.items or (kinds.element(value),)))
    return value.kind is Kind.TENSOR or value == kinds.DATA


def _dict(draft: Draft, call: ast.Call, given: list[Type]) -> ast.expr | None:
    if not given and call.keywords and all(keyword.arg for keyword in call.keywords):
        keys: list[ast.expr | None] = [ast.Constant(keyword.arg) for keyword in call.keywords]
        return ast.Dict(keys, [keyword.value for keyword in call.keywords])
    if len(given) != 1 or call.keywords or given[0].kind not in kinds.CONTAINERS:
        return None
    if given[0].kind is Kind.DICT:
        return draft.idiom.call("merged", call.args[0])
    return expression("{key: value for key, value in a}", a=call.args[0])


def _comprehension(draft: Draft, call: ast.Call) -> ast.expr | None:
    """A graph's `map` refuses a function that reads variables from around it, or binds keywords."""
    function, *sequences = call.args
    if isinstance(function, ast.Lambda) and len(sequences) == 1:
        own = [arg.arg for arg in parameters(function.args)]
        if len(own) == 1 and function.args.args:
            loop = ast.comprehension(Text(own[0]), sequences[0], [], 0)
            return ast.ListComp(function.body, [loop])
    named = draft.facts.type_of(function)
    if named.kind is Kind.NAME and hasattr(builtins, named.name):
        return None
    return draft.idiom.call("mapped", *call.args)


def _is_class(draft: Draft, name: str) -> bool:
    return bool(draft.project.classes.get(name) or draft.book.is_layer(name))


def _explicit_super(draft: Draft, call: ast.Call) -> ast.expr | None:
    """A graph starts a bare `super()` from the instance's class, and so recurses for ever."""
    facts = draft.facts
    cls = next((node for node in facts.ancestors(call) if isinstance(node, ast.ClassDef)), None)
    if cls not in facts.cell_classes or isinstance(facts.parents[cls], ast.ClassDef):
        return None
    is_inherited = facts.names[cls] in draft.project.classes.descendants
    return expression(f"super({cls.name}, self)") if is_inherited else None


def _method(draft: Draft, call: ast.Call, method: ast.Attribute) -> ast.expr | None:
    owner, kind = method.value, draft.facts.type_of(method.value).kind
    holes = {"owner": owner, **dict(zip("ab", call.args))}
    shape = (method.attr, len(call.args))
    if call.keywords:
        if kind is Kind.DICT and shape == ("update", 0):
            _update_by_keywords(draft, call, owner)
        return None
    if template := _METHODS.get((kind, *shape)):
        return expression(template, **holes)
    if kind is Kind.DICT and shape == ("copy", 0):
        return draft.idiom.call("merged", owner)
    statement = draft.facts.parents[call]
    is_change = shape in _LIST_CHANGES or method.attr == "pop"
    if not (is_change and isinstance(owner, ast.Name) and _is_own(draft, owner)):
        return None
    if kind is Kind.LIST and shape in _LIST_CHANGES and isinstance(statement, ast.Expr):
        is_prepended = method.attr == "insert" and literal(call.args[0]) == 0
        template = "[b] + owner" if is_prepended else _LIST_CHANGES[shape]
        value = (draft.idiom if template in draft.idiom else expression)(template, **holes)
        draft.edits.replace_statement(statement, [assignment(value, owner)])
    elif kind is Kind.DICT and method.attr == "pop":
        return _dict_pop(draft, call, owner)
    return None


def _update_by_keywords(draft: Draft, call: ast.Call, owner: ast.expr) -> None:
    statement, added = draft.facts.parents[call], _dict(draft, call, [])
    is_own = isinstance(owner, ast.Name) and _is_own(draft, owner)
    if added and is_own and isinstance(statement, ast.Expr):
        merged = draft.idiom.call("merged", owner, added)
        draft.edits.replace_statement(statement, [assignment(merged, owner)])


def _is_own(draft: Draft, variable: ast.Name) -> bool:
    """Whether the function made this container and has no other name for it."""
    function = draft.facts.scope_of(variable)
    if not isinstance(function, Function):
        return False
    assignments = [node for node in walk_scope(function) if isinstance(node, ast.Assign)]
    values = [node.value for node in assignments if variable.id in map(dotted, node.targets)]
    if any(dotted(node.value) == variable.id for node in assignments) or any(map(dotted, values)):
        return False
    if function.args.kwarg and function.args.kwarg.arg == variable.id:
        return True
    return bool(values) and all(arg.arg != variable.id for arg in parameters(function.args))


def _dict_pop(draft: Draft, call: ast.Call, mapping: ast.Name) -> ast.expr | None:
    facts = draft.facts
    statement, key = facts.statement_of(call), call.args[0]
    reads = [n for n in walk(statement) if isinstance(n, ast.Name) and n.id == mapping.id]
    is_alone = reads == [mapping] and not blocks(statement) and runs_exactly_once(facts, call)
    if not (is_alone and is_cheap(key)):
        message = "in a graph, what is computed from this `pop` loses its gradient"
        draft.warn(call, "MP403", message, "give the `pop` a statement of its own")
        return None
    if mapping.id in facts.liveness(facts.scope_of(call)).after[statement]:
        rest = draft.idiom("without", mapping=mapping, key=key)
        draft.edits.insert_after(statement, assignment(rest, mapping))
    template = "mapping.get(key, default)" if call.args[1:] else "mapping[key]"
    return expression(template, mapping=mapping, key=key, default=call.args[-1])


def _merged(draft: Draft, display: ast.Dict) -> ast.expr:
    """A graph misreads `{**first, "key": value}`."""
    parts = [
        value if key is None else ast.Dict([key], [value])
        for key, value in zip(display.keys, display.values)
    ]
    return draft.idiom.call("merged", *parts)


def _stored_partials(draft: Draft) -> None:
    """`self.activation = partial(F.softmax, dim=1)`, which a graph would interpret."""
    facts = draft.facts
    for statement in facts.all(ast.Assign):
        call, target = statement.value, statement.targets[0]
        if not (isinstance(call, ast.Call) and call.args and isinstance(target, ast.Attribute)):
            continue
        if facts.type_of(call.func).name != "functools.partial" or dotted(target.value) != "self":
            continue
        is_class = _is_class(draft, facts.type_of(call.args[0]).name)
        if facts.type_of(target.value).kind is Kind.MODULE and not is_class:
            draft.edits.replace(call.func, draft.idiom("partial"))

"""Small questions about `ast` nodes that every stage asks."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from typing import get_args

Function = ast.FunctionDef | ast.AsyncFunctionDef
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
ScopeNode = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

NOT_LITERAL = object()
_NO_NODES = frozenset(
    {"ctx", "op", "ops", "id", "attr", "arg", "name", "asname", "module", "level", "kind"}
    | {"type_comment", "conversion", "is_async", "simple", "type_ignores", "kwd_attrs", "rest"}
)
_CHILD_FIELDS: dict[type, tuple[str, ...]] = dict.fromkeys(
    [ast.Constant, ast.Global, ast.Nonlocal, ast.MatchSingleton], ()
)
_LEAVES = frozenset({ast.Name, ast.Constant})
_LEAVES_AND_SCOPES = _LEAVES | set(get_args(ScopeNode))
_SIMPLE_STATEMENTS = frozenset({ast.Assign, ast.AugAssign, ast.Expr, ast.Return, ast.Raise})


def children(node: ast.AST) -> list[ast.AST]:
    """Like `ast.iter_child_nodes`, without operators and contexts, and several times as fast."""
    if type(node) is ast.Attribute or type(node) is ast.keyword:
        return [node.value]
    if type(node) is ast.Call:
        return [node.func, *node.args, *node.keywords]
    fields = _CHILD_FIELDS.get(type(node))
    if fields is None:
        fields = _CHILD_FIELDS[type(node)] = tuple(f for f in node._fields if f not in _NO_NODES)
    found: list[ast.AST] = []
    for field in fields:
        value = getattr(node, field, None)
        if type(value) is list:
            found += filter(None, value)
        elif value is not None:
            found.append(value)
    return found


def walk(node: ast.AST) -> Iterator[ast.AST]:
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        if type(node) not in _LEAVES:
            pending += reversed(children(node))


def walk_scope(scope: ast.AST) -> Iterator[ast.AST]:
    """The nodes under `scope`, stopping at the functions and classes that it defines."""
    pending = children(scope)[::-1]
    while pending:
        node = pending.pop()
        yield node
        if type(node) not in _LEAVES_AND_SCOPES:
            pending += reversed(children(node))


def walk_statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """The statements of a block and of the blocks in it, stopping at functions and classes."""
    for statement in body:
        yield statement
        for block in () if isinstance(statement, ScopeNode) else blocks(statement):
            yield from walk_statements(block)


def dotted(node: ast.AST) -> str | None:
    """`a.b.c` for a name or a chain of attributes on one."""
    tail = ""
    while type(node) is ast.Attribute:
        tail = f".{node.attr}{tail}"
        node = node.value
    return node.id + tail if type(node) is ast.Name else None


def literal(node: ast.AST) -> object:
    """The value of a constant, a signed number or a sequence of those; else `NOT_LITERAL`."""
    if isinstance(node, ast.Constant):
        return node.value
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        value = literal(node.operand)
        return -value if isinstance(value, int | float) else NOT_LITERAL
    if isinstance(node, ast.Tuple | ast.List):
        items = [literal(item) for item in node.elts]
        if all(item is not NOT_LITERAL for item in items):
            return tuple(items) if isinstance(node, ast.Tuple) else items
    return NOT_LITERAL


def is_original(node: ast.AST) -> bool:
    """Whether the node was parsed from the user's file. Nodes that we make have no position."""
    return hasattr(node, "lineno")


def is_cheap(node: ast.AST) -> bool:
    """Whether writing the expression twice costs nothing and changes nothing."""
    if isinstance(node, ast.Subscript):
        return is_cheap(node.value) and is_cheap(node.slice)
    if isinstance(node, ast.Attribute):
        return is_cheap(node.value)
    if isinstance(node, ast.Slice | ast.Tuple | ast.List | ast.UnaryOp):
        return all(is_cheap(child) for child in children(node))
    if isinstance(node, ast.BinOp):
        return is_cheap(node.left) and isinstance(node.right, ast.Constant)
    return isinstance(node, ast.Name | ast.Constant)


def is_super_call(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and dotted(node.func) == "super"


def parameters(arguments: ast.arguments) -> list[ast.arg]:
    starred = [arg for arg in (arguments.vararg, arguments.kwarg) if arg]
    return [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs, *starred]


def defaults(arguments: ast.arguments) -> dict[str, ast.expr]:
    positional = [*arguments.posonlyargs, *arguments.args]
    pairs: list[tuple[ast.arg, ast.expr | None]] = [
        *zip(reversed(positional), reversed(arguments.defaults)),
        *zip(arguments.kwonlyargs, arguments.kw_defaults),
    ]
    return {arg.arg: default for arg, default in pairs if default is not None}


def takes_self(function: Function) -> bool:
    """For a function in a class body: whether its first parameter is the instance."""
    decorators = {dotted(decorator) for decorator in function.decorator_list}
    has_parameter = bool(function.args.posonlyargs or function.args.args)
    return has_parameter and not decorators & {"staticmethod", "classmethod"}


def names_in(node: ast.AST) -> set[str]:
    return {child.id for child in walk(node) if isinstance(child, ast.Name)}


def blocks(statement: ast.AST) -> list[list[ast.stmt]]:
    """The statement lists directly inside a compound statement."""
    if type(statement) in _SIMPLE_STATEMENTS:
        return []
    found = [getattr(statement, field, None) for field in ("body", "orelse", "finalbody")]
    found += [
        part.body for field in ("handlers", "cases") for part in getattr(statement, field, ())
    ]
    return [block for block in found if isinstance(block, list) and block]


def is_in_place_name(name: str) -> bool:
    return name.endswith("_") and not name.endswith("__")


def is_changed_in_place(node: ast.AST, parents: Mapping[ast.AST, ast.AST], data: str) -> bool:
    """By a store into it, an in-place method, or either of those on its member `data`."""
    above = parents[node]
    if not (isinstance(above, ast.Attribute | ast.Subscript) and above.value is node):
        return False
    if isinstance(above, ast.Attribute) and above.attr != data:
        return is_in_place_name(above.attr)
    return type(above.ctx) is ast.Store or is_changed_in_place(above, parents, data)


def first_line(statement: ast.stmt) -> int:
    return min(node.lineno for node in [statement, *getattr(statement, "decorator_list", ())])

"""Gives a name to each lambda that a model stores, and that a graph could not find again.

The compiler reads a stored function from its source line, and understands only `f = lambda ...`
and `return lambda ...` there.
"""

from __future__ import annotations

import ast
from itertools import takewhile

from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.kinds import Kind
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rewrite.engine.edits import Indented, definition
from ms_port.transpiler.syntax import (
    Comprehension,
    Function,
    blocks,
    defaults,
    literal,
    parameters,
    walk,
)

_PASSING_ON = (ast.IfExp, ast.BoolOp, ast.List, ast.Tuple, ast.Dict, ast.keyword, ast.ListComp)
_STORING_METHODS = ("append", "insert", "setdefault")


def rewrite_graph_lambdas(draft: Draft) -> None:
    facts = draft.facts
    if draft.options.mode != "graph":
        return
    for function in sorted(facts.all(ast.Lambda), key=draft.source.span):
        if _may_run_in_graph(facts, function) and not _is_readable(facts, function):
            _name(draft, function)


def _may_run_in_graph(facts: Facts, function: ast.Lambda) -> bool:
    if facts.is_compiled(function) or not parameters(function.args):
        return False
    if facts.type_of(function.body).kind in (Kind.MODULE, Kind.OBJECT, Kind.STR, Kind.BOOL):
        return False  # it builds a layer, or is no function of tensors
    holder = next(n for n in facts.ancestors(function) if not isinstance(n, _PASSING_ON))
    in_cell = any(above in facts.cell_classes for above in facts.ancestors(function))
    if isinstance(holder, ast.Call):
        is_layer = facts.type_of(holder.func).name in facts.context.project.classes.cells
        return is_layer or (in_cell and getattr(holder.func, "attr", "") in _STORING_METHODS)
    if not isinstance(holder, ast.Assign | ast.AnnAssign | ast.Return | ast.arguments):
        return False
    uses_torch = any(node in facts.uses for node in walk(function))
    return in_cell or (uses_torch and bool(facts.context.project.classes.cells))


def _is_readable(facts: Facts, function: ast.Lambda) -> bool:
    statement = facts.parents[function]
    if not isinstance(statement, ast.Assign | ast.AnnAssign | ast.Return):
        return False
    return statement.lineno == function.lineno and facts.source.has_own_lines(statement)


def _name(draft: Draft, function: ast.Lambda) -> None:
    facts, statement = draft.facts, draft.facts.statement_of(function)
    around = takewhile(lambda node: node is not statement, facts.ancestors(function))
    is_nested = any(isinstance(node, Comprehension | ast.Lambda) for node in around)
    is_header = bool(blocks(statement)) and not isinstance(statement, Function)
    given = [node for default in defaults(function.args).values() for node in walk(default)]
    has_ported_default = any(node in facts.references or node in facts.uses for node in given)
    if is_nested or is_header or has_ported_default or not draft.source.has_own_lines(statement):
        message = "a graph cannot read this lambda, since it is not all that its line assigns"
        draft.warn(function, "MP401", message, "make it a named function")
        return
    while isinstance(facts.parents[statement], ast.ClassDef):
        statement = facts.statement_of(facts.parents[statement])  # or it would become a method
    name = draft.new_variable(_wish(facts, function))
    header = definition(name.text, function.args)
    gap = [""] * (2 if isinstance(facts.parents[statement], ast.Module) else 1)
    draft.edits.insert_before(statement, header, Indented(ast.Return(function.body)), *gap)
    draft.edits.replace(function, name)


def _wish(facts: Facts, node: ast.AST) -> str:
    """The name under which the program keeps the lambda."""
    for above in facts.ancestors(node):
        found: object = None
        if isinstance(above, ast.Dict) and node in above.values:
            found = literal(above.keys[above.values.index(node)] or above)
        elif isinstance(above, ast.keyword):
            found = above.arg
        elif isinstance(above, ast.arguments):
            found = next(name for name, value in defaults(above).items() if value is node)
        elif isinstance(above, ast.Assign):
            found = getattr(above.targets[0], "attr", getattr(above.targets[0], "id", None))
        if isinstance(found, str) and found.isidentifier():
            return f"{found.strip('_')}_function"
        if isinstance(above, ast.stmt):
            break
        node = above
    return "function"

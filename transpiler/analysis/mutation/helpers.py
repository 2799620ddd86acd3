"""Finds the helpers that can return their changed argument, for each caller to store."""

from __future__ import annotations

import ast
from collections import defaultdict
from typing import NamedTuple

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.evaluation_order import runs_exactly_once
from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.index.summary import FunctionSummary
from ms_port.transpiler.kinds import Kind
from ms_port.transpiler.syntax import walk_scope


class Helper(NamedTuple):
    parameter: str
    arguments: dict[ast.Call, ast.expr]  # what each call passes for it


def returning_helpers(facts: Facts) -> dict[ast.FunctionDef, Helper]:
    """Those of a model, with one changed tensor, no other result, and every caller in this file."""
    graph, found = facts.context.calls, {}
    calls = defaultdict(list)
    for call, name in facts.callees.items():
        calls[name].append(call)
    for node in facts.all(ast.FunctionDef):
        name = facts.names.get(node, "")
        changed = graph.mutated.get(name, ())
        if (
            len(changed) != 1
            or name not in facts.context.compiled
            or graph.has_unseen_callers(name)
        ):
            continue
        (parameter,), summary = changed, graph.functions[name]
        arguments = {call: _argument(call, summary, parameter) for call in calls[name]}
        if (
            0 < len(arguments) == len(graph.callers[name])
            and _can_return(facts, node, summary, parameter)
            and all(_can_store(facts, call, given, summary) for call, given in arguments.items())
        ):
            found[node] = Helper(parameter, {c: given for c, given in arguments.items() if given})
    return found


def _argument(call: ast.Call, summary: FunctionSummary, parameter: str) -> ast.expr | None:
    if any(isinstance(argument, ast.Starred) for argument in call.args):
        return None
    given = [*zip(summary.parameters, call.args), *((k.arg, k.value) for k in call.keywords)]
    return dict(given).get(parameter)


def _can_return(facts: Facts, node: ast.FunctionDef, summary: FunctionSummary, name: str) -> bool:
    project, owner = facts.context.project, f"{facts.module}:{summary.owner}"
    is_inherited = summary.owner is not None and (
        owner in project.classes.descendants
        or project.classes.find_method(owner, node.name, skip_own=True)
    )
    inside = list(walk_scope(node))
    reads = [n for n in inside if isinstance(n, ast.Name) and n.id == name]
    return (
        not (node.decorator_list or is_inherited or name in summary.rebound)
        and summary.results <= {name}
        and not any(isinstance(n, ast.Yield | ast.YieldFrom) for n in inside)
        and facts.source.has_own_lines(node.body[-1])
        and all(facts.type_of(read).kind is Kind.TENSOR for read in reads)
    )


def _can_store(
    facts: Facts, call: ast.Call, argument: ast.expr | None, summary: FunctionSummary
) -> bool:
    has_use_for_result = bool(summary.results) or isinstance(facts.parents[call], ast.Expr)
    is_tensor = argument is not None and facts.type_of(argument).kind in kinds.TENSOR_LIKE
    return is_tensor and has_use_for_result and runs_exactly_once(facts, call)

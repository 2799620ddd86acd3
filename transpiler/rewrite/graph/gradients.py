"""In compiled code, stops gradients where PyTorch does, and flags those that a graph loses."""

from __future__ import annotations

import ast

from ms_port.transpiler import kinds
from ms_port.transpiler.kinds import Kind
from ms_port.transpiler.rewrite.engine.draft import Port
from ms_port.transpiler.rewrite.engine.edits import assignment
from ms_port.transpiler.rewrite.engine.printer import Text
from ms_port.transpiler.rewrite.graph.state import OR_PYNATIVE
from ms_port.transpiler.rulebook.templates import expression
from ms_port.transpiler.syntax import Function, dotted, walk, walk_scope

_MAY_HOLD_TENSORS = kinds.MAY_BE_TENSOR | kinds.CONTAINERS


def rewrite_graph_gradients(port: Port) -> None:
    for function in port.facts.compiled_functions:
        nodes = port.facts.code_of(function)
        _stop_gradients(port, function, nodes)
        for node in nodes:
            if isinstance(node, ast.Call):
                _interpreted_call(port, node)


# no_grad


def _stop_gradients(port: Port, function: Function, nodes: list[ast.expr | ast.stmt]) -> None:
    """A graph ignores `no_grad`, so whatever leaves such a block is cut off by hand."""
    facts = port.facts

    def cut(value: ast.expr) -> None:
        if facts.type_of(value).kind in _MAY_HOLD_TENSORS:
            port.edits.replace(
                value, expression("ops.stop_gradient(v)", v=port.edits.current(value))
            )

    for node in nodes:
        if isinstance(node, ast.With):
            for item in node.items:
                _after_block(port, function, node, item.context_expr)
        elif not isinstance(node, ast.Return | ast.Call) or facts.no_grad_around(node) is None:
            continue
        elif isinstance(node, ast.Return) and node.value:
            cut(node.value)
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("append", "extend"):
            if isinstance(facts.no_grad_around(node), ast.With):
                cut(node.args[0])


def _after_block(port: Port, function: Function, block: ast.With, manager: ast.expr) -> None:
    facts = port.facts
    use = facts.uses.get(manager)
    if facts.stops_gradients(manager):
        template, holes = "ops.stop_gradient(value)", {}
    elif (
        use
        and use.name == "torch.set_grad_enabled"
        and isinstance(manager, ast.Call)
        and manager.args
    ):
        template, holes = "ms_support.stop_gradient_unless(flag, value)", {"flag": manager.args[0]}
    else:
        return
    liveness, assigned = facts.liveness(function), {}
    for statement in (n for n in walk_scope(block) if isinstance(n, ast.Assign | ast.AnnAssign)):
        if statement.value and facts.type_of(statement.value).kind in _MAY_HOLD_TENSORS:
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            names = (n for target in targets for n in walk(target) if isinstance(n, ast.Name))
            assigned.update({n.id: statement for n in names if isinstance(n.ctx, ast.Store)})
    for name in assigned:
        if name in liveness.after[block] | liveness.always:
            value = expression(template, value=Text(name), **holes)
            port.edits.insert_after(block, assignment(value, Text(name)))


# Values that a graph hands to Python


def _interpreted_call(port: Port, call: ast.Call) -> None:
    facts = port.facts
    use = facts.uses.get(call)
    if facts.no_grad_around(call) or getattr(facts.parents[call], "attr", "") == "dtype":
        return
    is_export = use and use.certain and use.name in ("Tensor.tolist", "Tensor.numpy")
    if use and use.receiver and is_export and not kinds.is_integral(facts.type_of(use.receiver)):
        message = f"in a graph, what is computed from `{use.member}()` loses all of its gradient"
        port.warn(call, "MP403", message, f"keep to tensor operations, {OR_PYNATIVE}")
    given = [*call.args, *(keyword.value for keyword in call.keywords)]
    if _makes_record(port, call) and any(facts.type_of(g).kind in kinds.TENSOR_LIKE for g in given):
        message = (
            f"in a graph, tensors that are read back from a `{dotted(call.func)}` have no gradient"
        )
        port.warn(call, "MP403", message, f"use a tuple or a dict, {OR_PYNATIVE}")


def _makes_record(port: Port, call: ast.Call) -> bool:
    callee = port.facts.type_of(call.func)
    if callee.kind is Kind.NAME:
        is_class = port.project.cls(callee.name) and callee.name not in port.project.cell_classes
        return bool(is_class) or callee.name == "types.SimpleNamespace"
    return callee.name == "record class"

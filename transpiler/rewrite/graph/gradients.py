"""In compiled code, stops gradients where PyTorch does, and flags those that a graph loses."""

from __future__ import annotations

import ast

from ms_port.transpiler import kinds
from ms_port.transpiler.kinds import Kind, Sort
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rewrite.engine.edits import assignment
from ms_port.transpiler.rewrite.engine.printer import Text
from ms_port.transpiler.rewrite.graph.state import OR_PYNATIVE
from ms_port.transpiler.rulebook.templates import Filler
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import Function, dotted, walk, walk_scope

_MAY_HOLD_TENSORS = kinds.MAY_BE_TENSOR | kinds.CONTAINERS


def rewrite_graph_gradients(draft: Draft) -> None:
    for function in draft.facts.compiled_functions:
        nodes = draft.facts.code_of(function)
        _stop_gradients(draft, function, nodes)
        for node in nodes:
            if isinstance(node, ast.Call):
                _interpreted_call(draft, node)
            elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
                _question_for_the_tape(draft, node)


def _question_for_the_tape(draft: Draft, member: ast.Attribute) -> None:
    """A wrong answer in an `assert` changes no value."""
    facts = draft.facts
    is_asked = facts.has(member, Trait.TELLS_OF_THE_TAPE)
    if is_asked and not isinstance(facts.statement_of(member), ast.Assert):
        message = f"a graph has no tape, so it does not know `{member.attr}`"
        draft.warn(member, "MP403", message, f"test `self.training` instead, {OR_PYNATIVE}")


# no_grad


def _stop_gradients(draft: Draft, function: Function, nodes: list[ast.expr | ast.stmt]) -> None:
    """A graph ignores `no_grad`, so whatever leaves such a block is cut off by hand."""
    facts = draft.facts
    managers = (item.context_expr for n in nodes if isinstance(n, ast.With) for item in n.items)
    enabling = [m for m in managers if facts.allows_gradients(m) and facts.no_grad_around(m)]
    for manager in enabling:
        message = "a graph cannot switch gradients on again inside a block that has them off"
        draft.warn(manager, "MP403", message, f"end the outer block first, {OR_PYNATIVE}")
    if enabling:
        return  # cutting would also lose the gradients that PyNative mode keeps

    def cut(value: ast.expr) -> None:
        if facts.type_of(value).kind in _MAY_HOLD_TENSORS:
            draft.edits.replace(
                value, draft.idiom("stop_gradient", value=draft.edits.current(value))
            )

    for node in nodes:
        if isinstance(node, ast.With):
            for item in node.items:
                _after_block(draft, function, node, item.context_expr)
        elif not isinstance(node, ast.Return | ast.Call) or facts.no_grad_around(node) is None:
            continue
        elif isinstance(node, ast.Return) and node.value:
            cut(node.value)
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("append", "extend"):
            if isinstance(facts.no_grad_around(node), ast.With):
                cut(node.args[0])


def _after_block(draft: Draft, function: Function, block: ast.With, manager: ast.expr) -> None:
    facts = draft.facts
    use = facts.uses.get(manager)
    switch = use.match.rule.gradients if use and use.match else None
    if facts.stops_gradients(manager):
        idiom, holes = "stop_gradient", {}
    elif use and use.match and switch and facts.allows_gradients(manager) is None:
        flag = Filler(use.match.conditions, draft.idiom).fill(switch)
        idiom, holes = "stop_gradient_unless", {"flag": flag}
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
            value = draft.idiom(idiom, value=Text(name), **holes)
            draft.edits.insert_after(block, assignment(value, Text(name)))


# Values that a graph hands to Python


def _interpreted_call(draft: Draft, call: ast.Call) -> None:
    facts = draft.facts
    use, member = facts.uses.get(call), getattr(facts.parents[call], "attr", "")
    if facts.no_grad_around(call) or member in draft.book.members(Trait.READS_NO_VALUES):
        return
    is_export = use and use.certain and use.has(Trait.EXPORTS)
    if use and use.receiver and is_export and not kinds.is_integral(facts.type_of(use.receiver)):
        message = f"in a graph, what is computed from `{use.member}()` loses all of its gradient"
        draft.warn(call, "MP403", message, f"keep to tensor operations, {OR_PYNATIVE}")
    given = [*call.args, *(keyword.value for keyword in call.keywords)]
    if _makes_record(draft, call) and any(
        facts.type_of(g).kind in kinds.TENSOR_LIKE for g in given
    ):
        message = (
            f"in a graph, tensors that are read back from a `{dotted(call.func)}` have no gradient"
        )
        draft.warn(call, "MP403", message, f"use a tuple or a dict, {OR_PYNATIVE}")


def _makes_record(draft: Draft, call: ast.Call) -> bool:
    callee = draft.facts.type_of(call.func)
    if callee.kind is Kind.NAME:
        is_class = (
            draft.project.classes.get(callee.name)
            and callee.name not in draft.project.classes.cells
        )
        return bool(is_class) or callee.name == "types.SimpleNamespace"
    return callee.sort is Sort.RECORD_CLASS

"""Prepares the process for training, starts the tape, and says where a graph cannot join it."""

from __future__ import annotations

import ast

from ms_port.transpiler.analysis.training.choice import gradient_calls, records_gradients
from ms_port.transpiler.analysis.training.plan import SetUp
from ms_port.transpiler.analysis.training.statements import is_main_guard
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rewrite.engine.edits import Line, Place
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import Function, first_line, walk


def rewrite_set_up(draft: Draft) -> None:
    plan, module = draft.facts.context.training, draft.facts.module
    if module in plan.entries:
        _set_up_process(draft, plan.entries[module])
    if module in plan.libraries:
        _start_tape_in_functions(draft)
    if draft.options.mode == "graph" and plan.tapes:
        _warn_of_what_needs_pynative(draft)


def _warn_of_what_needs_pynative(draft: Draft) -> None:
    facts = draft.facts
    for node, use in facts.uses.items():
        needs_tape = use.has(Trait.DIFFERENTIATES) or use.has(Trait.WATCHES_GRADIENTS)
        if needs_tape and facts.is_in_model(node):
            message = f"a graph has no tape for `{use.member}`, so this model runs uncompiled"
            draft.warn(node, "MP501", message, "move it out of the model's forward pass")
        elif use.has(Trait.DIFFERENTIATES) and records_gradients(facts, node):
            message = "graphs have no higher derivatives, so training is uncompiled once this runs"
            draft.warn(node, "MP501", message, "run in PyNative mode")


def _start_tape_in_functions(draft: Draft) -> None:
    """No script of the project starts it, and an import must not. So what needs it does."""
    facts = draft.facts
    starts: dict[Function, str] = {}
    for call in gradient_calls(facts):
        idiom = "start_higher_derivatives" if records_gradients(facts, call) else "start_tape"
        scope = facts.scope_of(call)
        for function in (scope, *_constructor_beside(draft, scope)):
            if isinstance(function, Function) and starts.get(function) in (None, "start_tape"):
                starts[function] = idiom
    for function, idiom in starts.items():
        has_docstring = ast.get_docstring(function) is not None and len(function.body) > 1
        _insert_above_warnings(draft, function.body[has_docstring], ast.Expr(draft.idiom(idiom)))


def _constructor_beside(draft: Draft, method: ast.AST) -> list[Function]:
    """A trainer is built before the forward pass, also if its method is only given the loss."""
    owner = draft.facts.parents.get(method)
    if (
        not isinstance(owner, ast.ClassDef)
        or draft.facts.names[owner] in draft.project.classes.cells
    ):
        return []
    return [each for each in owner.body if isinstance(each, Function) and each.name == "__init__"]


def _insert_above_warnings(draft: Draft, statement: ast.stmt, line: Line) -> None:
    source = draft.source
    indent, start = source.indent(statement.lineno), source.line_starts[statement.lineno - 1]
    if len(indent) != statement.col_offset or getattr(statement, "decorator_list", None):
        draft.edits.insert_before(statement, line)
    else:
        draft.edits.insert_lines(start, Place.SET_UP, indent, line)


def _set_up_process(draft: Draft, wanted: SetUp) -> None:
    idioms = ["set_up_tape" if wanted.tape else "set_up"]
    idioms += ["start_higher_derivatives"] * wanted.higher_derivatives
    idioms += ["export_ranks"] * wanted.distributed
    lines = [ast.Expr(draft.idiom(idiom)) for idiom in idioms]
    body, source = draft.source.tree.body, draft.source
    definitions = Function | ast.ClassDef | ast.Import | ast.ImportFrom
    work = [s for s in body if not isinstance(s, definitions) and _calls_anything(s)]
    if work and is_main_guard(work[0]) and isinstance(work[0], ast.If) and not wanted.spawns:
        # A spawned process, or a launcher that calls `main`, skips the guard and needs the tape.
        guarded = lines[1 + wanted.higher_derivatives :] if wanted.tape else lines
        lines = lines[: len(lines) - len(guarded)]
        if guarded:
            draft.edits.insert_before(work[0].body[0], *guarded)
    leading = 0
    while leading < len(body) - 1 and _is_preamble(body[leading]):
        leading += 1
    offset = source.line_starts[
        body[leading - 1].end_lineno or 0 if leading else first_line(body[0]) - 1
    ]
    if lines:
        draft.edits.insert_lines(offset, Place.SET_UP, "", "", *lines)


def _calls_anything(statement: ast.stmt) -> bool:
    return is_main_guard(statement) or any(isinstance(n, ast.Call) for n in walk(statement))


def _is_preamble(statement: ast.stmt) -> bool:
    is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_docstring or isinstance(statement, ast.Import | ast.ImportFrom)

"""Chooses one style of gradient for the whole project, since the two cannot share a process."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator

from ms_port.transpiler.analysis.context import Context
from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.analysis.training import elsewhere, names
from ms_port.transpiler.analysis.training.plan import (
    GRADIENT_CALLS,
    NeedsTape,
    Step,
    TapeReason,
    TrainingPlan,
)
from ms_port.transpiler.analysis.training.program import Program
from ms_port.transpiler.analysis.training.step import plan_step
from ms_port.transpiler.project.index import Project, split_name
from ms_port.transpiler.project.summary import Summary


def plan_training(context: Context, read: Callable[[str], bytes], debug: bool) -> TrainingPlan:
    """`read` gives the bytes of one of the project's files. With `debug`, a bug here raises."""
    program, project, plan = Program(context, read), context.project, TrainingPlan()
    modules = [key for key, summary in project.summaries.items() if _may_differentiate(summary)]
    try:
        modules = [module for module in modules if gradient_calls(program.facts(module))]
        plan.tape = _plan_steps(program, modules, plan.steps) if modules else None
    except Exception:
        if debug:
            raise
        # The tape is right for any program.
        plan.tape = TapeReason(project.paths[modules[0]], 1, "ms-port could not follow the loops")
    if plan.tape:
        plan.steps.clear()
    context.calls.compiled.update(
        name for steps in plan.steps.values() for step in steps for name in step.calls
    )
    _plan_entries(context, modules, plan)
    return plan


def gradient_calls(facts: Facts) -> list[ast.Call]:
    calls = (node for node, use in facts.uses.items() if use.name in GRADIENT_CALLS)
    return sorted((node for node in calls if isinstance(node, ast.Call)), key=facts.source.span)


def _may_differentiate(summary: Summary) -> bool:
    imported = {name for name, to in summary.imports.items() if to.endswith((".grad", ".backward"))}
    return any(
        "backward" in function.methods
        or any(c.callee in imported or c.callee.endswith(".grad") for c in function.calls)
        for function in summary.functions.values()
    )


def _plan_steps(
    program: Program, modules: list[str], steps: dict[str, list[Step]]
) -> TapeReason | None:
    """Fill `steps`, or return the first reason why they cannot all be functions."""
    project = program.project
    others = [m for m, s in project.summaries.items() if m not in modules and elsewhere.may_matter(s)]
    for module in (*modules, *others):
        facts, loops = program.facts(module), []
        try:
            for call in gradient_calls(facts):
                if facts.uses[call].name != "Tensor.backward":
                    raise NeedsTape(call.lineno, f"the program calls `{facts.uses[call].name}`")
                around = names.surroundings(facts, facts.statement_of(call))
                outermost = [node for node, _, _ in around if isinstance(node, names.Loop)][-1:]
                if outermost and outermost[0] in loops:
                    raise NeedsTape(call.lineno, "one loop has several backward passes")
                loops += outermost
            planned = [plan_step(program, facts, call) for call in gradient_calls(facts)]
            elsewhere.check_file(facts, loops)
        except NeedsTape as reason:
            return TapeReason(project.paths[module], reason.line, reason.text)
        if planned:
            steps[module] = planned
    if unused := elsewhere.unused_layer(project):
        module, cls = split_name(unused[0])
        definitions = program.facts(module).names.items()
        line = next(getattr(node, "lineno", 1) for node, name in definitions if name == unused[0])
        text = f"`{cls}.{unused[1]}` is never used, and weight decay must leave it alone"
        return TapeReason(project.paths[module], line, text)
    return None


def _plan_entries(context: Context, modules: list[str], plan: TrainingPlan) -> None:
    project = context.project
    distributed = {
        module
        for module, summary in project.summaries.items()
        for function in summary.functions.values()
        if any(call.callee.endswith("init_process_group") for call in function.calls)
    }
    plan.distributed = bool(distributed)
    if not (modules or distributed):
        return
    plan.libraries = set(modules) if plan.tape else set()
    for module, summary in project.summaries.items():
        has_work = summary.has_main_guard or summary.has_top_level_work
        if context.layout.is_entry_script(module) and (has_work or context.calls.callees.get(f"{module}:")):
            imported = _imported_by(project, module)
            if imported & {*modules, *distributed}:
                plan.entries[module] = bool(plan.tape and imported & set(modules))
                plan.libraries -= imported


def _imported_by(project: Project, start: str) -> set[str]:
    """The module and every module of the project that importing it runs."""
    found, pending = set(), [start]
    while pending:
        module = pending.pop()
        if module in project.summaries and module not in found:
            found.add(module)
            pending += _direct_imports(project, module)
    return found


def _direct_imports(project: Project, module: str) -> Iterator[str]:
    for name in project.summaries[module].imported_modules:
        for spelled in (name, name.rpartition(".")[0] or name):
            target = project.resolve_import(module, spelled).name
            if ":" in target:
                yield split_name(target)[0]

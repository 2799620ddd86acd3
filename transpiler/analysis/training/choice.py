"""Chooses one style of gradient for each program, since the two cannot share a process."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from ms_port.transpiler.analysis.context import Context
from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.analysis.training import elsewhere
from ms_port.transpiler.analysis.training.plan import (
    NeedsTape,
    SetUp,
    Step,
    TapeReason,
    TrainingPlan,
)
from ms_port.transpiler.analysis.training.program import Program
from ms_port.transpiler.analysis.training.statements import (
    Loop,
    surroundings,
)
from ms_port.transpiler.analysis.training.step import plan_step
from ms_port.transpiler.index.project import Project
from ms_port.transpiler.index.resolver import split_name
from ms_port.transpiler.index.summary import Summary
from ms_port.transpiler.rulebook.book import Rulebook
from ms_port.transpiler.rulebook.traits import Trait


def plan_training(context: Context, read: Callable[[str], bytes], debug: bool) -> TrainingPlan:
    """`read` gives the bytes of one of the project's files. With `debug`, a bug here raises."""
    program, project, plan = Program(context, read), context.project, TrainingPlan()
    book = context.book
    trainers = {
        key for key, summary in project.summaries.items() if _may_differentiate(summary, book)
    }
    distributed = _callers(project, book.members(Trait.JOINS_PROCESSES))
    if not (trainers or distributed):
        return plan
    imports = cache(lambda module: set(_direct_imports(project, module)))
    scripts = {
        key: _imported_by(project, imports, key)
        for key in project.summaries
        if _is_script(context, key)
    }
    for modules in _programs(project, trainers, scripts.values()):
        try:
            _plan_program(program, modules, trainers, plan)
        except Exception:
            if debug:
                raise
            for module in modules & trainers:  # The tape is right for any program.
                plan.tapes[module] = TapeReason(project.paths[module], 1, "ms-port lost its way")
    spawning = _callers(project, book.members(Trait.STARTS_PROCESSES))
    plan.libraries = set(plan.tapes).difference(*scripts.values())
    for script, modules in scripts.items():
        if modules & {*plan.steps, *plan.tapes, *distributed}:
            plan.entries[script] = SetUp(
                bool(modules & plan.tapes.keys()),
                bool(modules & distributed),
                bool(modules & spawning),
            )
    return plan


def _programs(project: Project, trainers: set[str], scripts: Iterable[set[str]]) -> list[set[str]]:
    """The modules that may share a process. Scripts that share training code are one program."""
    groups = [modules for modules in scripts if modules & trainers]
    if trainers.difference(*groups):
        return [set(project.summaries)]  # a library, of which anything may be imported
    merged: list[set[str]] = []
    for group in groups:
        related = [other for other in merged if other & group & trainers]
        merged = [other for other in merged if other not in related] + [group.union(*related)]
    return merged


def gradient_calls(facts: Facts) -> list[ast.Call]:
    calls = (node for node, use in facts.uses.items() if use.has(Trait.DIFFERENTIATES))
    return sorted((node for node in calls if isinstance(node, ast.Call)), key=facts.source.span)


def _may_differentiate(summary: Summary, book: Rulebook) -> bool:
    members = book.members(Trait.DIFFERENTIATES)
    imported = {name for name, to in summary.imports.items() if to.rpartition(".")[2] in members}
    return any(
        members & function.methods or any(call.callee in imported for call in function.calls)
        for function in summary.functions.values()
    )


def _callers(project: Project, members: frozenset[str]) -> set[str]:
    summaries = project.summaries.items()
    return {key for key, summary in summaries if members & summary.last_names_called()}


def _is_script(context: Context, module: str) -> bool:
    summary = context.project.summaries[module]
    has_work = summary.has_main_guard or summary.has_top_level_work
    is_running = has_work or bool(context.calls.callees.get(f"{module}:"))
    return is_running and context.layout.is_entry_script(module)


def _plan_program(
    program: Program, modules: set[str], trainers: set[str], plan: TrainingPlan
) -> None:
    project = program.project
    training = [m for m in sorted(modules & trainers) if gradient_calls(program.facts(m))]
    if not training:
        return
    others = [
        m
        for m in sorted(modules - {*training})
        if elsewhere.may_matter(project.summaries[m], project.book)
    ]
    steps, module = {}, training[0]
    try:
        for module in (*training, *others):
            steps[module] = _plan_module(program, program.facts(module))
        for module, line, layer in elsewhere.unused_layers(program, modules):  # noqa: B007
            raise NeedsTape(line, f"`{layer}` is never used, and weight decay must leave it alone")
    except NeedsTape as reason:
        tape = TapeReason(project.paths[module], reason.line, reason.text)
        plan.tapes.update(dict.fromkeys(training, tape))
    else:
        plan.steps.update((module, steps[module]) for module in training)


def _plan_module(program: Program, facts: Facts) -> list[Step]:
    calls, loops = gradient_calls(facts), []
    for call in calls:
        if not facts.uses[call].is_tensors:
            raise NeedsTape(call.lineno, f"the program calls `{facts.uses[call].name}`")
        around = surroundings(facts, facts.statement_of(call))
        outermost = [node for node, _, _ in around if isinstance(node, Loop)][-1:]
        if outermost and outermost[0] in loops:
            raise NeedsTape(call.lineno, "one loop has several backward passes")
        loops += outermost
    steps = [plan_step(program, facts, call) for call in calls]
    elsewhere.check_file(facts, loops)
    return steps


def _imported_by(project: Project, imports: Callable[[str], set[str]], start: str) -> set[str]:
    """The module and every module of the project that importing it runs."""
    found, pending = set(), [start]
    while pending:
        module = pending.pop()
        if module in project.summaries and module not in found:
            found.add(module)
            pending += imports(module)
    return found


def _direct_imports(project: Project, module: str) -> Iterator[str]:
    for name in project.summaries[module].imported_modules:
        for spelled in (name, name.rpartition(".")[0] or name):
            target = project.names.resolve_import(module, spelled).name
            if ":" in target:
                yield split_name(target)[0]

"""Chooses one style of gradient for each program, since the two cannot share a process."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable

from ms_port.transpiler.analysis.context import Context
from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.analysis.training import elsewhere
from ms_port.transpiler.analysis.training.libraries import library_trainers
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
from ms_port.transpiler.index.summary import Summary
from ms_port.transpiler.rulebook.book import Rulebook
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import literal

_RUNS_MODULES = ("runpy", "importlib")


def plan_training(context: Context, read: Callable[[str], bytes], debug: bool) -> TrainingPlan:
    """`read` gives the bytes of one of the project's files. With `debug`, a bug here raises."""
    program, project, plan = Program(context, read), context.project, TrainingPlan()
    book = context.book
    trainers = {
        key for key, summary in project.summaries.items() if _may_differentiate(summary, book)
    }
    if project.is_library:
        return _plan_library(program, trainers)
    called = {key: summary.last_names_called() for key, summary in project.summaries.items()}
    distributed, optimizing, spawning = (
        {key for key, names in called.items() if names & book.members(trait)}
        for trait in (Trait.JOINS_PROCESSES, Trait.OPTIMIZES, Trait.STARTS_PROCESSES)
    )
    through_libraries = library_trainers(project)
    if not (trainers or distributed or optimizing or through_libraries):
        return plan
    scripts = {
        key: _imported_by(project, key) for key in project.summaries if _is_script(context, key)
    }
    for modules in _programs(project, trainers, scripts.values()):
        try:
            _plan_program(program, modules, trainers, through_libraries, plan)
        except Exception:
            if debug:
                raise
            for module in modules & trainers:  # The tape is right for any program.
                plan.tapes[module] = TapeReason(project.paths[module], 1, "ms-port lost its way")
    plan.libraries = set(plan.tapes).difference(*scripts.values())
    plan.higher_order = {m for m in plan.tapes if _differentiates_twice(program.facts(m))}
    for script, modules in scripts.items():
        summary = project.summaries[script]
        if any(name.startswith(_RUNS_MODULES) for name in summary.imported_modules):
            modules = modules | plan.libraries
        # Without a backward pass in sight, some library takes the gradients for its optimizer.
        is_hidden = script in optimizing and not modules & plan.steps.keys()
        is_hidden |= not modules.isdisjoint(through_libraries)
        tape = is_hidden or bool(modules & plan.tapes.keys())
        if tape or modules & {*plan.steps, *distributed}:
            plan.entries[script] = SetUp(
                tape,
                bool(modules & plan.higher_order),
                bool(modules & distributed),
                bool(modules & spawning),
            )
    return plan


def _plan_library(program: Program, trainers: set[str]) -> TrainingPlan:
    """Any program may use it, so it is ready for the tape, even if it takes no gradient itself."""
    modules = {module for module in trainers if gradient_calls(program.facts(module))}
    reason = TapeReason("", 1, "this is a library")
    return TrainingPlan(tapes=dict.fromkeys(modules or [""], reason), libraries=modules)


def _differentiates_twice(facts: Facts) -> bool:
    return any(records_gradients(facts, call) for call in facts.all(ast.Call))


def records_gradients(facts: Facts, call: ast.AST) -> bool:
    """Whether the call may give gradients that are differentiated again."""
    assert isinstance(call, ast.Call)
    name, use = facts.context.book.names.recording_argument, facts.uses.get(call)
    flags = [keyword.value for keyword in call.keywords if keyword.arg == name]
    if use and use.has(Trait.DIFFERENTIATES):
        is_unpacked = any(isinstance(argument, ast.Starred) for argument in call.args)
        is_unpacked |= any(keyword.arg is None for keyword in call.keywords)
        # A trainer hands its caller's options on. Told to record too late, the tape warns.
        if is_unpacked and not facts.context.project.is_library:
            return True
        if use.has(Trait.DIFFERENTIATES_TWICE):
            return True
        if use.match and name in use.match.bound.arguments:
            flags.append(use.match.bound.arguments[name])
    return any(literal(flag) is not False for flag in flags)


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
    methods = (function.methods for function in summary.functions.values())
    return bool(imported & summary.called) or not all(map(members.isdisjoint, methods))


def _is_script(context: Context, module: str) -> bool:
    summary = context.project.summaries[module]
    has_work = summary.has_main_guard or summary.has_top_level_work
    members, top = context.book.members(Trait.DIFFERENTIATES), summary.functions.get("")
    if top and members & {*top.methods, *(call.callee for call in top.calls)}:
        return True
    is_running = has_work or bool(context.calls.callees.get(f"{module}:"))
    return is_running and context.layout.is_entry_script(module)


def _plan_program(
    program: Program,
    modules: set[str],
    trainers: set[str],
    through_libraries: dict[str, str],
    plan: TrainingPlan,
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
        for module in sorted(modules & through_libraries.keys()):
            raise NeedsTape(1, f"`{through_libraries[module]}` takes gradients too")
        for module in (*training, *others):
            steps[module] = _plan_module(program, program.facts(module))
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


def _imported_by(project: Project, start: str) -> set[str]:
    """The module and every module of the project that importing it runs."""
    found, pending = set(), [start]
    while pending:
        module = pending.pop()
        if module in project.summaries and module not in found:
            found.add(module)
            pending += project.names.modules_imported(module)
    return found

"""Things anywhere in a project that `value_and_grad` would get wrong."""

from __future__ import annotations

import ast
from collections.abc import Collection

from ms_port.transpiler.analysis.facts import Facts, Use
from ms_port.transpiler.analysis.training import owners
from ms_port.transpiler.analysis.training.plan import NeedsTape
from ms_port.transpiler.index.summary import Summary
from ms_port.transpiler.rulebook.book import Rulebook
from ms_port.transpiler.rulebook.model import GRADIENT_ARGUMENT
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import dotted, literal


def may_matter(summary: Summary, book: Rulebook) -> bool:
    """Whether `check_file` could find anything, so that other files need no analysis."""
    traits = (Trait.WATCHES_GRADIENTS, Trait.STORED_GRADIENT, Trait.ASKS_FOR_GRADIENTS)
    members = {book.names.step_method}.union(*map(book.members, traits))
    called = summary.last_names_called()
    return bool(
        members & (summary.attributes_read | summary.attributes_written)
        or any(members & function.methods for function in summary.functions.values())
        or book.members(Trait.CLIPS_GRADIENTS) & called
        or book.members(Trait.CHANGES_PRECISION) & called
        or GRADIENT_ARGUMENT in summary.keywords
    )


def check_file(facts: Facts, loops: Collection[ast.AST]) -> None:
    """`loops` are the outermost ones around the planned steps, whose parameters are known."""
    project = facts.context.project
    for node in sorted(facts.all(ast.Call, ast.Attribute), key=facts.source.span):
        assert isinstance(node, ast.Call | ast.Attribute)
        use, above = facts.uses.get(node), list(facts.ancestors(node))
        if use and use.has(Trait.WATCHES_GRADIENTS):
            raise NeedsTape(node.lineno, f"the program uses `{use.member}`")
        if use and _lowers_precision(facts, use) and facts.context.options.mode == "graph":
            raise NeedsTape(node.lineno, "a graph can only follow an autocast from outside it")
        if use and _asks_for_gradient(facts, node, use):
            raise NeedsTape(node.lineno, "a tensor that may be no Parameter requires a gradient")
        classes = (facts.names.get(cls, "") for cls in above if isinstance(cls, ast.ClassDef))
        bases = (base for cls in classes for base in project.classes.ancestors(cls))
        if any(base.startswith(project.book.names.optimizer_package) for base in bases):
            continue
        in_step = any(loop in above for loop in loops)
        if isinstance(node, ast.Attribute):
            is_read = use and use.has(Trait.STORED_GRADIENT) and isinstance(node.ctx, ast.Load)
            if is_read and not (in_step and owners.iterated_for(facts, node)):
                raise NeedsTape(node.lineno, "the program reads `.grad`, which may be None")
        elif not in_step:
            optimizer = owners.stepped(facts, node)
            if owners.clipped_by(facts, node) or (
                optimizer and "opt" in ast.unparse(optimizer).lower()
            ):
                raise NeedsTape(node.lineno, "gradients are used here, away from their loop")


def _lowers_precision(facts: Facts, use: Use) -> bool:
    name = facts.context.book.names.switch_argument
    switch = use.match.bound.arguments.get(name) if use.match else None
    return use.has(Trait.CHANGES_PRECISION) and (switch is None or literal(switch) is not False)


def _asks_for_gradient(facts: Facts, node: ast.Call | ast.Attribute, use: Use) -> bool:
    if isinstance(node, ast.Attribute):
        statement = facts.parents[node]
        if not use.has(Trait.ASKS_FOR_GRADIENTS) or not isinstance(statement, ast.Assign):
            return False
        flag: ast.expr | None = statement.value if node in statement.targets else None
    elif use.has(Trait.ASKS_FOR_GRADIENTS):
        flag = next(iter([*node.args, *(k.value for k in node.keywords)]), ast.Constant(True))
    else:
        flag = use.match.bound.arguments.get(GRADIENT_ARGUMENT) if use.match else None
        parent = facts.parents[node]
        wrapper = facts.uses.get(parent) if isinstance(parent, ast.Call) else None
        if facts.context.book.names.parameter_class in (use.name, wrapper and wrapper.name):
            return False
    if flag is None or literal(flag) is False or use.is_modules:
        return False
    return use.receiver is None or not _is_parameter(facts, use.receiver)


def _is_parameter(facts: Facts, node: ast.expr) -> bool:
    loops = (above for above in facts.ancestors(node) if isinstance(above, ast.For))
    listers = facts.context.book.members(Trait.LISTS_PARAMETERS)
    is_listed = any(
        any(lister in ast.unparse(loop.iter) for lister in listers)
        and dotted(node) in ast.unparse(loop.target).strip("()").split(", ")
        for loop in loops
    )
    return is_listed or facts.type_of(node).state

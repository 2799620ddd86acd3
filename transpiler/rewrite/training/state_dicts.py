"""Keeps gradients out of a `state_dict` whose values the program computes with."""

from __future__ import annotations

import ast

from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import dotted, literal

_READ_NO_VALUES = ("keys", "len", "list", "set", "sorted", "print", "deepcopy")


def detach_state_dicts(draft: Draft) -> None:
    facts, training = draft.facts, draft.facts.context.training
    if not (training.steps or training.tapes) or draft.project.is_library:
        return
    for call, use in facts.uses.items():
        if not (use.has(Trait.LISTS_STATE) and use.match and isinstance(call, ast.Call)):
            continue
        keeps_weights = any(literal(given) is True for given in use.match.bound.arguments.values())
        is_optimizers = draft.book.names.optimizer_like.search(dotted(use.receiver or call) or "")
        if not (
            keeps_weights or is_optimizers or facts.is_compiled(call) or _is_stored(facts, call)
        ):
            draft.edits.replace(
                call, draft.idiom("detached_state", state=draft.edits.current(call))
            )


def _is_stored(facts: Facts, state: ast.expr) -> bool:
    """Whether it goes straight into a checkpoint or another model, or only its keys are read."""
    holder = facts.parents[state]
    if isinstance(holder, ast.IfExp):
        return _is_stored(facts, holder)
    if isinstance(holder, ast.Call):
        name = getattr(holder.func, "attr", dotted(holder.func))
        return holder in facts.uses or name in _READ_NO_VALUES
    if isinstance(holder, ast.Attribute):
        return holder.attr in _READ_NO_VALUES
    return isinstance(holder, ast.Dict | ast.keyword | ast.Compare | ast.Expr)

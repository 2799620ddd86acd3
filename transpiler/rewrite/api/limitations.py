"""Warns of the limitations that may apply to a call."""

from __future__ import annotations

import ast

from ms_port.transpiler.analysis.facts import Use
from ms_port.transpiler.index.libraries import is_in_library
from ms_port.transpiler.kinds import Kind
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rulebook.matching import Match
from ms_port.transpiler.rulebook.model import MODULE, Limitation
from ms_port.transpiler.syntax import dotted

_CARRIERS = (ast.Tuple, ast.List, ast.Dict, ast.IfExp, ast.Subscript, ast.keyword)


def warn_of_limitations(draft: Draft, node: ast.expr, use: Use) -> None:
    if use.match is None:
        return
    for limitation in draft.book.limitations_of(use.name, use.match.rule):
        if _may_apply(draft, node, limitation, use.match):
            draft.warn(node, limitation.code, limitation.message, limitation.remedy)


def warn_of_limited_dtypes(draft: Draft) -> None:
    """A dtype is flagged where it is named, since any later operator may be the one that fails."""
    if draft.project.is_library:
        return  # it names every dtype that its users may choose
    for node, name in draft.facts.references.items():
        if draft.facts.type_of(node).kind is Kind.DTYPE and (rule := draft.book.rules.get(name)):
            for limitation in draft.book.limitations_of(name, rule):
                is_target = not set(limitation.devices).isdisjoint(draft.options.devices)
                if is_target and _may_reach_a_tensor(draft, node):
                    draft.warn(node, limitation.code, limitation.message, limitation.remedy)


def _may_reach_a_tensor(draft: Draft, dtype: ast.AST, follows_names: bool = True) -> bool:
    facts = draft.facts
    above = next(node for node in facts.ancestors(dtype) if not isinstance(node, _CARRIERS))
    if isinstance(above, ast.Call):
        if is_in_library(facts.type_of(above.func).name) and draft.options.mode == "pynative":
            return False  # a library makes weights of it, which bring their own kernels
        callee = (dotted(above.func) or "").rpartition(".")[2]
        return not (
            callee in draft.book.names.describe_a_dtype or _is_widened_at_once(draft, above)
        )
    if isinstance(above, ast.Assign) and isinstance(above.targets[0], ast.Name) and follows_names:
        name = above.targets[0].id
        reads = [n for n in facts.all(ast.Name) if n.id == name and isinstance(n.ctx, ast.Load)]
        return not reads or any(_may_reach_a_tensor(draft, read, False) for read in reads)
    return not isinstance(above, ast.Compare)


def _is_widened_at_once(draft: Draft, cast: ast.expr) -> bool:
    """As in `x.bfloat16().float()`, which only rounds."""
    return getattr(draft.facts.parents[cast], "attr", "") in draft.book.names.widening_casts


def _may_apply(draft: Draft, node: ast.expr, limitation: Limitation, match: Match) -> bool:
    if limitation.devices and not set(limitation.devices) & set(draft.options.devices):
        return False
    is_of_a_dtype = limitation.code == "MP205" and limitation.devices
    if is_of_a_dtype and _is_widened_at_once(draft, node):
        return False
    if limitation.modes and draft.options.mode not in limitation.modes:
        return False
    # A method of a module, such as adding a hook, limits graphs from outside them.
    is_from_outside = match.rule.name.startswith(MODULE) and not limitation.only_compiled
    if limitation.modes == ("graph",) and not (is_from_outside or draft.facts.is_compiled(node)):
        return False
    if limitation.gradient and draft.facts.no_grad_around(node):
        return False
    return limitation.when is None or match.conditions.holds(limitation.when) is not False

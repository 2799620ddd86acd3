"""Warns of the limitations that may apply to a call."""

from __future__ import annotations

import ast

from ms_port.transpiler.analysis.facts import Use
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rulebook.matching import Match
from ms_port.transpiler.rulebook.model import MODULE, Limitation


def warn_of_limitations(draft: Draft, node: ast.expr, use: Use) -> None:
    if use.match is None:
        return
    for limitation in draft.book.limitations_of(use.name, use.match.rule):
        if _may_apply(draft, node, limitation, use.match):
            draft.warn(node, limitation.code, limitation.message, limitation.remedy)


def _may_apply(draft: Draft, node: ast.expr, limitation: Limitation, match: Match) -> bool:
    if limitation.devices and not set(limitation.devices) & set(draft.options.devices):
        return False
    if limitation.modes and draft.options.mode not in limitation.modes:
        return False
    # A method of a module, such as adding a hook, limits graphs from outside them.
    is_from_outside = match.rule.name.startswith(MODULE)
    if limitation.modes == ("graph",) and not (is_from_outside or draft.facts.is_compiled(node)):
        return False
    if limitation.gradient and draft.facts.no_grad_around(node):
        return False
    return limitation.when is None or match.conditions.holds(limitation.when) is not False

"""Warns of the limitations that may apply to a call."""

from __future__ import annotations

import ast

from ms_port.transpiler.analysis.facts import Use
from ms_port.transpiler.rewrite.engine.draft import Port
from ms_port.transpiler.rulebook.matching import Match
from ms_port.transpiler.rulebook.model import Limitation


def warn_of_limitations(port: Port, node: ast.expr, use: Use) -> None:
    if use.match is None:
        return
    for limitation in port.book.limitations_of(use.name, use.match.rule):
        if _may_apply(port, node, limitation, use.match):
            port.warn(node, limitation.code, limitation.message, limitation.remedy)


def _may_apply(port: Port, node: ast.expr, limitation: Limitation, match: Match) -> bool:
    if limitation.devices and not set(limitation.devices) & set(port.options.devices):
        return False
    if limitation.modes and port.options.mode not in limitation.modes:
        return False
    # A method of a module, such as adding a hook, limits graphs from outside them.
    is_from_outside = match.rule.name.startswith("Module.")
    if limitation.modes == ("graph",) and not (is_from_outside or port.facts.is_compiled(node)):
        return False
    if limitation.gradient and port.facts.no_grad_around(node):
        return False
    return limitation.when is None or match.conditions.holds(limitation.when) is not False

"""Chooses between MindSpore's own layer and the support package's."""

from __future__ import annotations

import ast

from ms_port.transpiler import kinds
from ms_port.transpiler.index.clues import asks_for_in_place
from ms_port.transpiler.kinds import IN_PLACE
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rulebook.matching import Match
from ms_port.transpiler.rulebook.model import (
    SUPPORT_PACKAGE,
)
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import (
    dotted,
)


def under_the_seed(draft: Draft, layer: ast.expr) -> ast.expr:
    """A native layer draws from NumPy's generator: it disturbs that, and misses torch's seed."""
    if not (isinstance(layer, ast.Call) and draft.project.usage.seeds):
        return layer
    if (dotted(layer.func) or "").startswith(SUPPORT_PACKAGE):
        return layer
    return ast.Call(draft.idiom("seeded_layer"), [layer.func, *layer.args], layer.keywords)


def suits_native_layer(draft: Draft, node: ast.expr, match: Match) -> bool:
    """Whether a native layer can do all that the project does with this one."""
    rule, project, facts = match.rule, draft.project, draft.facts
    if not rule.is_class:
        return True
    if rule.lacks and draft.book.members(Trait.LISTS_PARAMETERS) & facts.context.methods_in_graphs:
        return False  # a graph cannot list a native layer's
    if project.usage.compared_classes & {rule.name, *rule.also, draft.book.names.module_class}:
        return False
    if rule.lacks and (
        rule.lacks & project.usage.attributes_used
        or draft.book.names.fixed_when_built & project.usage.attributes_written
    ):
        return False
    if asks_for_in_place(node) and _leaves_its_function(draft, node):
        return False  # its callers ask it whether it works in place
    given = [facts.type_of(value) for value in match.bound.arguments.values()]
    if any(kinds.may_be(t, "numpy") or "list" in t.suspected for t in given):
        return False
    return not rule.needs_parent or any(
        above in facts.cell_classes for above in facts.ancestors(node)
    )


def _leaves_its_function(draft: Draft, layer: ast.expr) -> bool:
    holder = draft.facts.parents[layer]
    holder = draft.facts.parents[holder] if isinstance(holder, ast.keyword) else holder
    if isinstance(holder, ast.Call) and holder not in draft.facts.uses:
        if ":" in draft.facts.type_of(holder.func).name:
            return True
    scope = draft.facts.scope_of(layer)
    function = draft.project.function(draft.facts.names.get(scope, ""))
    return IN_PLACE in function.returns if function else isinstance(scope, ast.Lambda)

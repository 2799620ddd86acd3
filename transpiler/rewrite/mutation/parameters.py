"""Lets a Parameter share the memory of its data, and warns of the views that it cannot have."""

from __future__ import annotations

import ast

from ms_port.transpiler.analysis.evaluation_order import evaluated_after, evaluated_before
from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.analysis.mutation.views import Sharing, root_of, step_of
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import dotted, names_in

_WHOLE = frozenset({Sharing.SAME, Sharing.UNTRACKED, Sharing.CAST})
_TRACKED = frozenset(Sharing) - {Sharing.UNTRACKED}


def share_parameters(draft: Draft) -> None:
    facts = draft.facts
    for call, use in facts.uses.items():
        if use.name != draft.book.names.parameter_class or not isinstance(call, ast.Call):
            continue
        if use.subject is None or use.match is None or use.match.bound.dynamic:
            continue
        whole = root_of(facts, use.subject, _WHOLE)
        if step_of(facts, whole) is None:
            if _has_other_holders(facts, whole, call):
                new = draft.idiom.call("shared_parameter", *use.match.bound.arguments.values())
                if use.subject is new.args[0]:
                    draft.edits.keep_layout(new, call)
                    draft.edits.replace(call, new)
        elif facts.type_of(root_of(facts, whole, frozenset(Sharing))).state:
            message = "in PyTorch this parameter is a view of another weight, and here it is a copy"
            draft.warn(call, "MP301", message, "to tie them, take the view in the forward pass")


def warn_of_kept_views(draft: Draft) -> None:
    """PyTorch trains a weight through a view that was taken once, before all the steps."""
    facts, training = draft.facts, draft.facts.context.training
    for statement in facts.all(ast.Assign) if training.steps or training.tapes else ():
        assert isinstance(statement, ast.Assign)
        view = statement.value
        weight = root_of(facts, view, _TRACKED)
        if not (facts.type_of(weight).state and dotted(weight)) or weight in facts.uses:
            continue
        is_view = root_of(facts, view, _WHOLE) is not weight and not facts.no_grad_around(view)
        if is_view and _is_kept_for_all_steps(facts, statement):
            message = f"no gradient reaches `{dotted(weight)}` through this view in later steps"
            draft.warn(view, "MP301", message, "take the view in the forward pass")


def _is_kept_for_all_steps(facts: Facts, statement: ast.Assign) -> bool:
    scope, target = facts.scope_of(statement), statement.targets[0]
    if isinstance(target, ast.Attribute):
        return getattr(scope, "name", "") == "__init__"
    around = set(facts.ancestors(statement))
    steps = (n for n, use in facts.uses.items() if use.has(Trait.DIFFERENTIATES))
    loops = (
        loop
        for step in steps
        if facts.scope_of(step) is scope and step.lineno > statement.lineno
        for loop in facts.ancestors(step)
        if isinstance(loop, ast.For | ast.While) and loop not in around
    )
    return any(dotted(target) in names_in(loop) for loop in loops)


def _has_other_holders(facts: Facts, data: ast.expr, call: ast.Call) -> bool:
    if not isinstance(data, ast.Name):
        return isinstance(data, ast.Attribute | ast.Subscript) and data not in facts.uses
    function = facts.scope_of(call)
    scope, statement = facts.scopes[function], facts.statement_of(call)
    if isinstance(function, ast.Lambda) or data.id not in scope.stores.keys() - {*scope.parameters}:
        return True
    liveness = facts.liveness(function)
    beside = [*evaluated_before(facts, call), *evaluated_after(facts, call)]
    if data.id in liveness.always.union(liveness.after[statement], *map(names_in, beside)):
        return True
    values = [facts.scopes.value_of(store) for store in scope.stores[data.id]]
    return any(
        v is None or dotted(root_of(facts, v, _WHOLE)) not in (None, data.id) for v in values
    )

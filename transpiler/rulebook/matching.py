"""Chooses the form of a rule that fits one call."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from typing import Protocol

from ms_port.transpiler.kinds import Type
from ms_port.transpiler.rulebook.binding import LACKS, BindError, Bound, bind
from ms_port.transpiler.rulebook.conditions import Conditions
from ms_port.transpiler.rulebook.model import COMMON_ARGUMENTS, RECEIVER_ONLY, Form, Rule, Signature
from ms_port.transpiler.syntax import NOT_LITERAL, literal

_ANY_ARGUMENTS = Signature((), (), "*", "**", {})


class Evidence(Protocol):
    def type_of(self, node: ast.expr) -> Type: ...

    def shows(self, test: str, *operands: ast.expr) -> bool: ...


@dataclass
class Match:
    """With no `form` and no `problem`, the call goes to the rule's rename or to its adapter."""

    rule: Rule
    conditions: Conditions
    form: Form | None = None
    problem: str | None = None  # completes "this call ..."
    kept: bool = False

    @property
    def bound(self) -> Bound:
        return self.conditions.bound

    @property
    def returns(self) -> str | None:
        return (self.form and self.form.returns) or self.rule.returns

    @property
    def lacks_argument(self) -> bool:
        """Whether PyTorch would refuse the call too."""
        return (self.problem or "").startswith(LACKS)

    def flag(self, name: str) -> bool | None:
        """The truth of an argument such as `inplace`; None if the source does not say."""
        value = self.bound.arguments.get(name) or self.bound.signature.defaults.get(name)
        return False if value is None else self.conditions.holds(value)


def match_call(
    rule: Rule,
    args: list[ast.expr],
    keywords: list[ast.keyword],
    source: Evidence,
    *,
    is_method: bool,
) -> Match:
    signature = rule.signature or _ANY_ARGUMENTS
    try:
        bound = bind(signature, args, keywords)
    except BindError as error:
        return Match(rule, Conditions(Bound(signature), source.type_of), problem=str(error))
    return _choose(Match(rule, Conditions(bound, source.type_of, source.shows)), may_keep=is_method)


def match_attribute(rule: Rule, receiver: ast.expr, source: Evidence) -> Match:
    bound = Bound(RECEIVER_ONLY, {"self": receiver})
    return _choose(Match(rule, Conditions(bound, source.type_of, source.shows)), may_keep=True)


def match_template(match: Match, template: ast.expr) -> bool:
    """Whether a template from outside the rule would leave out no argument of the call."""
    return not match.bound.dynamic and _unhandled(match, Form(template)) is None


def _choose(match: Match, may_keep: bool) -> Match:
    rule, conditions = match.rule, match.conditions
    needs_respelling = match.bound.has_synonym or match.bound.keywords & COMMON_ARGUMENTS
    if may_keep and rule.keep and conditions.holds(rule.keep):
        if not needs_respelling or not (rule.forms or rule.rename):
            match.kept = True
            # The form that would have applied still says what the call returns.
            match.form = next((f for f in rule.forms if f.when and conditions.holds(f.when)), None)
            return match
    if match.bound.dynamic:
        return match
    undecided, unhandled = False, None
    for form in rule.forms:
        answer = conditions.holds(form.when) if form.when else True
        if answer is not False:
            lost = _unhandled(match, form)
            if answer and not lost:
                match.form = form
                return match
            undecided = undecided or not lost
            unhandled = lost or unhandled
    if not (undecided or rule.rename):
        match.problem = (
            f"has the argument `{unhandled}`, which has no MindSpore form"
            if unhandled
            else "has arguments for which MindSpore has no form"
        )
    return match


def _unhandled(match: Match, form: Form) -> str | None:
    """An argument that the form would drop although it is not at its default."""
    bound = match.bound
    if match.rule.signature is None:
        return None
    for name, value in bound.arguments.items():
        if name in form.mentions or name in match.rule.ignore or name in COMMON_ARGUMENTS:
            continue
        default = bound.signature.defaults.get(name)
        given = literal(value)
        if name == bound.signature.rest and given == ():
            continue
        if default is None or given is NOT_LITERAL or given != literal(default):
            return name
    if bound.extra_keywords and not {bound.signature.keyword_rest} & {
        *form.mentions,
        *match.rule.ignore,
    }:
        return bound.extra_keywords[0].arg
    return None

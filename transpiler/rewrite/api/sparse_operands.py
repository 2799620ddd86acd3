"""Sends operations whose operand may be sparse to functions that take both kinds of tensor."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.facts import Use
from ms_port.transpiler.analysis.sparseness import Chance, Sparseness
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rulebook.matching import Match, match_template
from ms_port.transpiler.rulebook.model import GRADIENT_ARGUMENT, OUTPUT_ARGUMENT, Rule
from ms_port.transpiler.rulebook.templates import Filler, parse_template
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import dotted, literal

_IDIOM_PREFIXES = {"sparse": Chance.POSSIBLE, "likely sparse": Chance.LIKELY}


def rewrite_sparse_operands(draft: Draft) -> None:
    if not draft.project.usage.may_have_sparse_tensors(draft.facts.module):
        return
    facts, sparseness = draft.facts, Sparseness(draft.facts)
    for operation in facts.all(ast.BinOp):
        sides = [operation.left, operation.right]
        if all(facts.type_of(side).kind in kinds.MAY_BE_TENSOR for side in sides):
            # A sparse tensor on the left has its own operators, though a graph calls no `@`.
            watched = sides if isinstance(operation.op, ast.MatMult) else sides[1:]
            if idiom := _idiom(draft, type(operation.op).__name__, map(sparseness.of, watched)):
                draft.edits.replace(operation, draft.idiom(idiom, left=sides[0], right=sides[1]))
    for member in facts.all(ast.Attribute):
        if f"sparse .{member.attr}" in draft.idiom and isinstance(member.ctx, ast.Load):
            draft.edits.replace(member, draft.idiom(f"sparse .{member.attr}", owner=member.value))
    for value, name in facts.references.items():
        if getattr(facts.parents[value], "func", None) is not value:
            _rewrite_function_value(draft, value, draft.book.rules.get(name))
    for node, use in facts.uses.items():
        if use.match and not use.match.problem and not use.has(Trait.SPARSE):
            _rewrite_use(draft, node, use, use.match, sparseness)


def _rewrite_function_value(draft: Draft, value: ast.expr, rule: Rule | None) -> None:
    """As in `product = torch.mm`, if the idiom is one function with the same parameters."""
    if rule and rule.signature and (idiom := _idiom(draft, rule.name, [Chance.POSSIBLE])):
        call = draft.idiom(idiom)
        if isinstance(call, ast.Call) and (*map(dotted, call.args),) == rule.signature.positional:
            draft.edits.replace(value, call.func)


def _idiom(draft: Draft, name: str, chances: Iterable[Chance]) -> str | None:
    best = max(chances, default=Chance.NONE)
    fitting = (f"{prefix} {name}" for prefix, least in _IDIOM_PREFIXES.items() if best >= least)
    return next((idiom for idiom in fitting if idiom in draft.idiom), None)


def _rewrite_use(draft: Draft, node: ast.expr, use: Use, match: Match, sparse: Sparseness) -> None:
    arguments = match.bound.arguments
    operands = [v for v in arguments.values() if not (use.is_modules and v is use.receiver)]
    chances = list(map(sparse.of, operands))
    # What a file holds is out of sight, whatever names it.
    is_opaque = match.returns == "unknown"
    idiom = _idiom(draft, match.rule.name, [*chances, *[Chance.POSSIBLE] * is_opaque])
    is_plain = not use.is_in_place and not any(
        literal(arguments[name]) for name in {OUTPUT_ARGUMENT, GRADIENT_ARGUMENT} & arguments.keys()
    )
    if idiom and isinstance(node, ast.Call) and _may_be_anothers_method(draft, use, operands):
        return  # SciPy's `multiply` is not its `*`. A sparse tensor has these methods itself.
    if idiom and is_plain and isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
        template = parse_template(draft.idiom.templates[idiom])
        if match_template(match, template):
            draft.edits.replace(node, Filler(match.conditions, draft.idiom).fill(template))
            return
    names = draft.book.names
    if Chance.SURE in chances and use.member not in names.keeps_sparse | names.sparse_readers:
        message = f"the port's {use.name} takes no sparse tensor"
        draft.warn(node, "MP205", message, "call to_dense() first, or work on its values()")


def _may_be_anothers_method(draft: Draft, use: Use, operands: list[ast.expr]) -> bool:
    has_tensor = any(draft.facts.type_of(value).kind is kinds.Kind.TENSOR for value in operands)
    return not (use.certain or has_tensor) and use.member in draft.book.names.foreign_members

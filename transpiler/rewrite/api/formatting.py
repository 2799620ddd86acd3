"""Turns a tensor into a number where it is formatted as one, which Tensor itself refuses."""

from __future__ import annotations

import ast
import itertools
import re
import string
from collections.abc import Iterator

from ms_port.transpiler import kinds
from ms_port.transpiler.kinds import Kind
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rulebook.templates import expression
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import dotted, literal, walk

_CONVERSIONS = {**dict.fromkeys("eEfFgG%", "float"), "d": "int"}
# Converting a number changes nothing, so these only spare the reader.
_NUMBER_LIKE = re.compile(
    r"(self\.)?(args|opt|config|cfg)\b.*|(.*\b|.*_)(lr|time|elapsed|epochs?|steps?)\W*|.*\.item\(\)"
)
_SHOWING = frozenset({"print", "pprint", "str", "repr", "format", "info"})
_PRECISION = re.compile(r"\{[^{}]*:[^{}]*\.\d[^{}]*\}")


def rewrite_formatting(draft: Draft) -> None:
    for value, specification in _formatted(draft):
        conversion, current = _CONVERSIONS.get(specification[-1:]), draft.edits.current(value)
        if draft.facts.is_compiled(value) or specification.endswith("s"):
            continue
        if conversion and conversion not in draft.libraries.bindings:
            if _may_be_tensor(draft, value, conversion):
                draft.edits.replace(value, expression(f"{conversion}(value)", value=current))
        elif _may_be_tensor(draft, value, "float" if {*".,"} & {*specification} else "int"):
            draft.edits.replace(value, draft.idiom("formattable", x=current))
    has_numbers = any(
        isinstance(text.value, str) and _PRECISION.search(text.value)
        for text in draft.facts.all(ast.Constant)
        if not isinstance(draft.facts.parents[text], ast.Attribute)
    )
    for call in draft.facts.all(ast.Call):
        if _has_hidden_template(draft, call, has_numbers):
            assert isinstance(call.func, ast.Attribute)
            new = draft.idiom.call("formatted", call.func.value, *call.args)
            new.keywords += call.keywords
            draft.edits.replace(call, new)


def may_print_weights(draft: Draft) -> bool:
    """A Parameter that the program makes itself may be printed where nothing shows what it is."""
    facts = draft.facts
    if draft.book.names.parameter_class in draft.converted:
        return not draft.project.is_library
    texts: list[ast.expr] = [field.value for field in facts.all(ast.FormattedValue)]
    for call in facts.all(ast.Call):
        name = getattr(call.func, "attr", None) or dotted(call.func)
        texts += call.args if name in _SHOWING else []
    for text in texts:
        if isinstance(text, ast.Call) and dotted(text.func) in ("list", "dict") and text.args:
            text = text.args[0]
        known, member = facts.type_of(text), getattr(text, "attr", None)
        if known.state or (known.item and known.item.state) or facts.has(text, Trait.LISTS_STATE):
            return True
        if member in draft.book.names.weight_members or facts.has(text, Trait.LISTS_PARAMETERS):
            return True
    return False


def _has_hidden_template(draft: Draft, call: ast.Call, has_numbers: bool) -> bool:
    """Whether this is `message.format(loss)`, where the specifications are out of sight."""
    facts = draft.facts
    if not (isinstance(call.func, ast.Attribute) and call.func.attr == "format"):
        return False
    template = call.func.value
    if facts.is_compiled(call):
        return False
    if isinstance(text := literal(template), str):
        return draft.project.usage.uses_torch and _formats_hidden_numbers(draft, text, call)
    if facts.type_of(template).kind not in (Kind.STR, Kind.UNKNOWN):
        return False
    values = [*call.args, *(keyword.value for keyword in call.keywords)]
    is_sure = any(facts.type_of(value).kind in kinds.TENSOR_LIKE for value in values)
    if draft.project.usage.uses_torch and len(_given(call)) < len(values):
        return True  # as in `template.format(**vars(meter))`
    if draft.project.is_library:  # whose users write the templates
        return any(facts.type_of(v).kind in kinds.MAY_BE_TENSOR | kinds.CONTAINERS for v in values)
    return is_sure or (has_numbers and any(_may_be_tensor(draft, v, "float") for v in values))


def _formats_hidden_numbers(draft: Draft, template: str, call: ast.Call) -> bool:
    """As in `"{meter.avg:.3f}"`, where no argument of its own holds the number."""
    given = _given(call)
    for key, specification, is_own in _fields(template, given):
        holder = given.get(re.split(r"[.\[]", key)[0])
        if not is_own and _CONVERSIONS.get(specification[-1:]) == "float":
            if holder is None:  # It comes from `*` or `**`.
                return True
            known = draft.facts.type_of(holder)
            is_plain = kinds.is_number(known) or known == kinds.PLAIN or known.kind is Kind.ARRAY
            if not (is_plain or _NUMBER_LIKE.fullmatch(ast.unparse(holder))):
                return True
    return False


def _may_be_tensor(draft: Draft, value: ast.expr, conversion: str) -> bool:
    kind = draft.facts.type_of(value).kind
    if kind is not Kind.UNKNOWN:
        return kind in kinds.TENSOR_LIKE
    if isinstance(value, ast.BinOp):
        return any(_may_be_tensor(draft, side, conversion) for side in (value.left, value.right))
    is_number = conversion == "int" or _NUMBER_LIKE.fullmatch(ast.unparse(value))
    return bool(draft.facts.references) and not is_number


def _formatted(draft: Draft) -> Iterator[tuple[ast.expr, str]]:
    """Each value that has a format specification, with the end of that specification."""
    for field in draft.facts.all(ast.FormattedValue):
        last = [*walk(field.format_spec)][-1] if field.format_spec else field
        if field.conversion == -1 and isinstance(text := literal(last), str):
            yield field.value, text
    for call in draft.facts.all(ast.Call):
        if isinstance(call.func, ast.Attribute) and call.func.attr == "format":
            template = literal(call.func.value)
            if isinstance(template, str):
                yield from _arguments(template, call)


def _arguments(template: str, call: ast.Call) -> Iterator[tuple[ast.expr, str]]:
    given = _given(call)
    fields = _fields(template, given)
    return ((given[key], specification) for key, specification, is_own in fields if is_own)


def _given(call: ast.Call) -> dict[str, ast.expr]:
    positional = itertools.takewhile(lambda value: not isinstance(value, ast.Starred), call.args)
    given = {str(position): value for position, value in enumerate(positional)}
    return given | {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}


def _fields(template: str, given: dict[str, ast.expr]) -> Iterator[tuple[str, str, bool]]:
    """Those with a specification: the key, that, and whether it is an argument's only field."""
    try:
        fields = [part[1:] for part in string.Formatter().parse(template) if part[1] is not None]
    except ValueError:
        return
    if any("{" in (specification or "") for _, specification, _ in fields):
        return  # a nested field takes a position too
    positions = map(str, itertools.count())
    # A field such as `{.avg}` takes a position, and formats something else than its argument.
    keys = [
        name if name and name[0] not in ".[" else next(positions) + (name or "")
        for name, *_ in fields
    ]
    for key, (_, specification, conversion) in zip(keys, fields):
        if specification and not conversion:
            yield key, specification, key in given and keys.count(key) == 1

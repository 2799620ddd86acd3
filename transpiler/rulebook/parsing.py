"""Validates the tables of a rule file and turns them into rules."""

from __future__ import annotations

import ast
import builtins
import difflib
from collections.abc import Collection, Mapping
from typing import Any

from ms_port.transpiler.errors import RuleError
from ms_port.transpiler.findings import CODES
from ms_port.transpiler.kinds import RESULTS
from ms_port.transpiler.options import DEVICES, MODES
from ms_port.transpiler.rulebook.conditions import CONDITION_NAMES
from ms_port.transpiler.rulebook.model import (
    LIBRARIES,
    SUPPORT_PACKAGE,
    CatalogueRow,
    Example,
    Form,
    Limitation,
    Rule,
    Signature,
)
from ms_port.transpiler.rulebook.templates import MACROS, parse_template
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import dotted, walk

Table = Mapping[str, Any]
Schema = Mapping[str, type | tuple[type, ...]]

_RULE: Schema = {
    **dict.fromkeys(["signature", "to", "class", "base", "assign", "returns", "note"], str),
    **dict.fromkeys(["gradients", "initialiser", "eager_because"], str),
    **dict.fromkeys(["also", "forms", "ignore", "fields", "lacks", "traits", "examples"], list),
    **dict.fromkeys(["writes", "needs_parent"], bool),
    **dict.fromkeys(["keep", "proves"], (bool, str)),
}
_FORM: Schema = dict.fromkeys(["when", "to", "returns"], str)
_EXAMPLE: Schema = {
    **dict.fromkeys(["code", "warns"], str),
    **dict.fromkeys(["eager", "gradient", "random", "eval"], bool),
}
_LIMITATION: Schema = {
    **dict.fromkeys(["code", "when", "message", "remedy", "evidence"], str),
    **dict.fromkeys(["api", "modes", "devices"], list),
    **dict.fromkeys(["gradient", "only_compiled"], bool),
}
_ROW: Schema = {
    **dict.fromkeys(["api", "limit"], str),
    **dict.fromkeys(["lifted_by", "warns"], (str, dict, list)),
}
_GLOBALS = {*LIBRARIES, *MACROS, *CONDITION_NAMES, *dir(builtins)}
_TRAITS = [trait.value for trait in Trait]


def parse_rule(name: str, table: Table, file: str, exports: Collection[str]) -> Rule:
    _check_keys(table, _RULE, required=["examples"])
    signature = _signature(table["signature"]) if "signature" in table else None
    parameters = signature.names if signature else frozenset({"self"})

    def code(text: str | None, *extra: str) -> ast.expr | None:
        return None if text is None else _expression(text, parameters | set(extra), exports)

    forms = []
    for form in table.get("forms", ()):
        _check_keys(form, _FORM, required=["to"])
        template = _expression(form["to"], parameters, exports)
        forms.append(Form(template, code(form.get("when")), _returns(form)))
    rename, target = code(table.get("class")), code(table.get("to"))
    if target is not None:
        if (dotted(target) or "").partition(".")[0] in {*LIBRARIES, *(_GLOBALS - parameters)}:
            rename = rename or target
        else:
            forms.append(Form(target))
    keep = table.get("keep", False)
    if not (forms or rename or keep):
        raise RuleError("needs one of `to`, `forms`, `class` and `keep`")
    for parameter in table.get("ignore", ()):
        check_choice(parameter, parameters, "parameter in `ignore`")
    for trait in table.get("traits", ()):
        check_choice(trait, _TRAITS, "trait")
    if not table["examples"]:
        raise RuleError("needs at least one example")
    return Rule(
        name=name,
        file=file,
        also=tuple(table.get("also", ())),
        signature=signature,
        forms=tuple(forms),
        rename=rename,
        is_class="class" in table,
        base=code(table.get("base")),
        lacks=frozenset(table.get("lacks", ())),
        needs_parent=table.get("needs_parent", False),
        keep=code(str(keep)) if keep else None,
        assign=code(table.get("assign"), "value"),
        ignore=frozenset(table.get("ignore", ())),
        returns=_returns(table),
        fields=tuple(table.get("fields", ())),
        writes=table.get("writes", False),
        traits=frozenset(map(Trait, table.get("traits", ()))),
        proves=code(str(table["proves"])) if "proves" in table else None,
        gradients=code(table.get("gradients")),
        initialiser=table.get("initialiser"),
        note=table.get("note", ""),
        examples=_examples(table["examples"]),
    )


def parse_limitation(table: Table) -> Limitation:
    _check_keys(table, _LIMITATION, required=["code", "api", "message", "remedy", "evidence"])
    check_choice(table["code"], CODES, "code")
    check_choice(table["evidence"], ("measured", "documented"), "evidence")
    for key, choices in (("modes", MODES), ("devices", DEVICES)):
        for value in table.get(key, ()):
            check_choice(value, choices, key[:-1])
    when = _parsed(table["when"]) if "when" in table else None
    listed = {key: tuple(table[key]) for key in ("api", "modes", "devices") if key in table}
    return Limitation(**{**table, **listed, "when": when})


def check_against_rules(limitation: Limitation, rules: Mapping[str, Rule]) -> None:
    """Each of its names has a rule, with the parameters that its condition reads."""
    for name in limitation.api:
        known = name if name in rules else name.removesuffix("_")
        if known not in rules:
            raise RuleError(f"{name} has no rule")
        if limitation.when:
            signature = rules[known].signature
            _check_names(limitation.when, signature.names if signature else (), ())


def parse_row(table: Table) -> CatalogueRow:
    _check_keys(table, _ROW, required=["api", "limit"])
    lifted_by, warns = (_examples(table.get(key, [])) for key in ("lifted_by", "warns"))
    if not (lifted_by or warns):
        raise RuleError("needs `lifted_by` or `warns`")
    return CatalogueRow(table["api"], table["limit"], lifted_by, warns)


def check_choice(value: object, choices: Collection[str], what: str) -> None:
    if not isinstance(value, str) or value not in choices:
        near = difflib.get_close_matches(str(value), list(choices), n=1)
        raise RuleError(
            f"unknown {what} {value!r}" + (f"; did you mean {near[0]!r}?" if near else "")
        )


def _check_keys(table: object, schema: Schema, required: Collection[str]) -> None:
    if not isinstance(table, dict):
        raise RuleError(f"expected a table, not {table!r}")
    for key, value in table.items():
        check_choice(key, schema, "key")
        if not isinstance(value, schema[key]):
            raise RuleError(f"`{key}` cannot be {value!r}")
    for key in required:
        if key not in table:
            raise RuleError(f"needs `{key}`")


def _returns(table: Table) -> str | None:
    returns: str | None = table.get("returns")
    if returns is not None:
        check_choice(returns, RESULTS, "`returns`")
    return returns


def _examples(entries: Any) -> tuple[Example, ...]:
    listed = entries if isinstance(entries, list) else [entries]
    tables = [{"code": entry} if isinstance(entry, str) else entry for entry in listed]
    for table in tables:
        _check_keys(table, _EXAMPLE, required=["code"])
    return tuple(Example(**table) for table in tables)


def _signature(text: str) -> Signature:
    try:
        function = parse_template(f"lambda {text.strip()[1:-1]}: 0")
    except SyntaxError as error:
        raise RuleError(f"the signature {text!r} is not Python: {error.msg}") from None
    assert isinstance(function, ast.Lambda)
    return Signature.of(function.args)


def _expression(text: str, parameters: Collection[str], exports: Collection[str]) -> ast.expr:
    tree = _parsed(text)
    _check_names(tree, parameters, exports)
    return tree


def _parsed(text: str) -> ast.expr:
    try:
        return parse_template(text)
    except SyntaxError as error:
        raise RuleError(f"{text!r} is not a Python expression: {error.msg}") from None


def _check_names(tree: ast.expr, parameters: Collection[str], exports: Collection[str]) -> None:
    bound, used = set(parameters), set[str]()
    for node in walk(tree):
        if isinstance(node, ast.Name):
            (bound if isinstance(node.ctx, ast.Store) else used).add(node.id)
        elif isinstance(node, ast.arg):
            bound.add(node.arg)
        elif isinstance(node, ast.Attribute) and dotted(node.value) == SUPPORT_PACKAGE:
            check_choice(node.attr, exports, "support name")
    for name in used - bound - _GLOBALS:
        check_choice(name, {*bound, *LIBRARIES}, "name")

"""Twins: a variant's lists of names whose target takes PyTorch's arguments. See docs/rules.md."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from typing import Any

from ms_port.transpiler.errors import RuleError
from ms_port.transpiler.rulebook.model import COMMON_ARGUMENTS, Signature

Table = dict[str, Any]
KEYS = frozenset({"names", "package", "to", "when", "returns", "without", "lacks", "unless"})


def with_twin(name: str, rule: Table, twin: Mapping[str, Any], earlier_twins: int) -> Table:
    """The rule with the twin's form ahead of its own. A layer keeps none of its own."""
    if "signature" not in rule or ("to" in twin) == ("package" in twin):
        raise RuleError("a twin needs a rule with a signature, and either `package` or `to`")
    left_out = {*COMMON_ARGUMENTS, *rule.get("ignore", ()), *twin.get("without", ())}
    to = twin.get("to") or f"{twin['package']}.{{name}}({_arguments(rule['signature'], left_out)})"
    form = {key: twin[key] for key in ("when", "returns") if key in twin}
    form["to"] = to.replace("{name}", name.rpartition(".")[2])
    forms = list(rule.get("forms", ()))
    if "class" not in rule:
        return {**rule, "forms": [*forms[:earlier_twins], form, *forms[earlier_twins:]]}
    base = f"({form['to'].partition('(')[0]}, {rule['class']})"
    lacks = twin.get("lacks", [])
    return {**rule, "forms": [*forms[:earlier_twins], form], "base": base, "lacks": lacks}


def _arguments(text: str, left_out: set[str]) -> str:
    """What a call must give stays as it was written, and the rest goes by keyword."""
    function = ast.parse(f"lambda {text.strip()[1:-1]}: 0", mode="eval").body
    assert isinstance(function, ast.Lambda)
    signature = Signature.of(function.args)
    names = [*signature.positional, *signature.keyword_only]
    required = [name for name in names if name not in signature.defaults]
    given = [*required[:1], *(f"same({name})" for name in required[1:])]
    given += [f"*{signature.rest}"] if signature.rest else []
    optional = (name for name in names if name in signature.defaults and name not in left_out)
    return ", ".join([*given, *(f"{name}={name}" for name in optional)])

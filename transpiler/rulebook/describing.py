"""Puts a rule into words and plain Python, for `explain` and the report."""

from __future__ import annotations

import ast
from typing import Any

from ms_port.transpiler.rulebook.model import LIBRARIES, Limitation, Rule, Signature
from ms_port.transpiler.rulebook.templates import MACROS, rebuild
from ms_port.transpiler.syntax import dotted, literal

AS_WRITTEN = "as written"


def signature_text(signature: Signature | None) -> str:
    if signature is None:
        return ""

    def parameter(name: str) -> str:
        default = signature.defaults.get(name)
        return name if default is None else f"{name}={ast.unparse(default)}"

    parts = [*map(parameter, signature.positional)]
    if signature.rest or signature.keyword_only:
        parts.append(f"*{signature.rest or ''}")
    parts += map(parameter, signature.keyword_only)
    if signature.keyword_rest:
        parts.append(f"**{signature.keyword_rest}")
    return f"({', '.join(parts)})"


def spellings(rule: Rule) -> list[tuple[str, str]]:
    """Each MindSpore form with its condition, which may be empty, in the order they are tried."""
    found = []
    if rule.keep is not None:
        if literal(rule.keep) is True:
            return [(AS_WRITTEN, "")]
        found.append((AS_WRITTEN, ast.unparse(rule.keep)))
    for form in rule.forms:
        condition = ast.unparse(form.when) if form.when else ""
        found.append((ast.unparse(_without_macros(form.to)), condition))
    if rule.rename is not None:
        found.append((ast.unparse(rule.rename), ""))
    return found


def targets(rule: Rule) -> list[str]:
    """The spellings in short: of a call to MindSpore or the support package, only its name."""
    names = []
    for text, _ in spellings(rule):
        outermost = None if text == AS_WRITTEN else ast.parse(text, mode="eval").body
        name = dotted(outermost.func) if isinstance(outermost, ast.Call) else None
        names.append(name if name and name.partition(".")[0] in LIBRARIES else text)
    return list(dict.fromkeys(names))


def circumstances(limitation: Limitation) -> str:
    """When a limitation applies, and how that is known."""
    parts = [f"if {ast.unparse(limitation.when)}"] if limitation.when else []
    parts += [f"in {mode} mode" for mode in limitation.modes]
    if limitation.devices:
        parts.append(f"on {' and '.join(limitation.devices)}")
    if limitation.gradient:
        parts.append("outside no_grad")
    evidence = "measured on CPU" if limitation.evidence == "measured" else "documented, not run"
    return f"{', '.join(parts) or 'always'} ({evidence})"


def _without_macros(node: Any) -> Any:
    if isinstance(node, ast.Call) and dotted(node.func) in MACROS:
        return _without_macros(node.args[0])
    return rebuild(node, _without_macros)

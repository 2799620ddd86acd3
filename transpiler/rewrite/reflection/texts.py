"""Strings that name torch, its classes or its dtypes."""

from __future__ import annotations

import ast
import re

from ms_port.transpiler import kinds
from ms_port.transpiler.kinds import Kind
from ms_port.transpiler.rewrite.api.references import is_annotation_part, value_of
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rulebook.templates import expression
from ms_port.transpiler.syntax import dotted, literal, walk

_DOTTED = re.compile(r"\w+(?:\.\w+)+")
_ASKING_FOR_A_PACKAGE = ("find_spec", "find_loader", "modules.get")
_ASKING_FOR_A_VERSION = "importlib.metadata.version"


def rewrite_texts(draft: Draft) -> None:
    facts = draft.facts
    for text in facts.all(ast.Constant):
        if not isinstance(text.value, str):
            continue
        if "." in text.value and is_annotation_part(draft, text):
            spelled = draft.source.segment(text)
            new = _DOTTED.sub(lambda found: _in_annotation(draft, found[0]), spelled)
            draft.edits.replace_text(*draft.source.span(text), new)
        elif draft.book.covers(text.value.removesuffix(".")):
            _about_torch(draft, text, text.value)
    for call in facts.all(ast.Call):
        if dotted(call.func) in ("str", "repr") and len(call.args) == 1:
            _spell_dtype(draft, call.args[0])
    for field in facts.all(ast.FormattedValue):
        _spell_dtype(draft, field.value)


def _in_annotation(draft: Draft, name: str) -> str:
    if not draft.book.is_tensor_class(name):
        return name
    library, _, cls = str(dotted(draft.idiom("tensor_class"))).partition(".")
    return f"{draft.libraries.spell(library)}.{cls}"


def _about_torch(draft: Draft, text: ast.Constant, name: str) -> None:
    """Whether torch is there, and whether a value comes from it."""
    facts, above = draft.facts, draft.facts.parents[text]
    root, dot, rest = name.partition(".")
    callee = facts.type_of(above.func).name if isinstance(above, ast.Call) else ""
    replacement = draft.book.names.replaced_by.get(root)
    if not isinstance(above, ast.Call | ast.Compare) or replacement is None:
        return
    if callee == _ASKING_FOR_A_VERSION and (rule := draft.book.rules.get(f"{name}.__version__")):
        draft.edits.replace(above, expression("str(v)", v=value_of(draft, text, rule.name)))
        return
    parts = [facts.type_of(part).name for part in walk(above) if isinstance(part, ast.Attribute)]
    if callee.endswith(_ASKING_FOR_A_PACKAGE) or "sys.modules" in parts:
        if not rest or draft.book.is_namespace(name):
            draft.edits.replace(text, ast.Constant(replacement))
    elif any(map(_names_a_class, walk(above))):
        if rest:
            message = "this tests the name of a class, and a port's classes have other names"
            draft.warn(text, "MP101", message, "use isinstance")
        else:
            draft.edits.replace(text, ast.Constant(replacement + dot))


def _names_a_class(node: ast.AST) -> bool:
    if isinstance(node, ast.Call) and dotted(node.func) in ("str", "repr") and node.args:
        inner = node.args[0]
        return dotted(getattr(inner, "func", inner)) == "type" or dotted(inner) == "__class__"
    return getattr(node, "attr", None) == "__module__"


def _spell_dtype(draft: Draft, value: ast.expr) -> None:
    """Code takes `torch.float32` apart, and compares with it."""
    facts, known = draft.facts, draft.facts.type_of(value)
    word = literal(value.slice) if isinstance(value, ast.Subscript) else dotted(value)
    is_named = known.kind is Kind.UNKNOWN and str(word).lower().endswith("dtype")
    if not (known.kind is Kind.DTYPE or kinds.may_be(known, "dtype") or is_named):
        return
    is_message = isinstance(facts.statement_of(value), ast.Raise | ast.Assert)
    if draft.project.usage.uses_torch and not (is_message or facts.is_compiled(value)):
        draft.edits.replace(value, draft.idiom("dtype_text", x=draft.edits.current(value)))

"""What cannot be ported: the advice for it, and keeping it from stopping an import."""

from __future__ import annotations

import ast
from typing import Any

from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rulebook.book import Rulebook
from ms_port.transpiler.syntax import dotted

_CATCH_A_PLACEHOLDERS_ERROR = {cls.__name__ for cls in NotImplementedError.__mro__}


def remedy_for(book: Rulebook, name: str) -> str:
    return str(_subject_of(book, name).get("remedy", "port it by hand"))


def _subject_of(book: Rulebook, name: str) -> dict[str, Any]:
    subjects = book.names.unported
    return next((s for s in subjects if f"{name}.".startswith(tuple(s["prefixes"]))), {})


def defer_unported_calls(draft: Draft) -> None:
    facts = draft.facts
    for call, use in facts.uses.items():
        if use.match or use.receiver or not isinstance(call, ast.Call):
            continue
        parent, name = facts.parents[call], ast.Constant(use.name)
        if call in getattr(parent, "decorator_list", ()):
            draft.edits.replace(call, draft.idiom("unsupported_decorator", name=name))
        elif (subject := _subject_of(draft.book, use.name)) and _would_stop_import(facts, call):
            # A call that is made for its effect, such as an export, must not pass for done.
            if use.name in subject.get("registrations", ()) or not isinstance(parent, ast.Expr):
                draft.edits.replace(call.func, draft.idiom("deferred", name=name))


def _would_stop_import(facts: Facts, call: ast.Call) -> bool:
    """Not in a `try` that catches the error: the port takes the path that the code has for it."""
    if not isinstance(facts.scope_of(call), ast.Module | ast.ClassDef):
        return False
    inner: ast.AST = call
    for above in facts.ancestors(call):
        if isinstance(above, ast.Try) and inner in above.body:
            for handler in above.handlers:
                caught = getattr(handler.type, "elts", [handler.type])
                if handler.type is None or _CATCH_A_PLACEHOLDERS_ERROR & {*map(dotted, caught)}:
                    return False
        inner = above
    return True

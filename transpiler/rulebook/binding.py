"""Binds the arguments of a call to a rule's signature."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field

from ms_port.transpiler.rulebook.model import COMMON_ARGUMENTS, SYNONYMS, Signature

LACKS = "gives no"


class BindError(Exception):
    """The arguments do not fit. The message completes "this call ..."."""


@dataclass
class Bound:
    signature: Signature
    arguments: dict[str, ast.expr] = field(default_factory=dict)  # in order of evaluation
    keywords: set[str] = field(default_factory=set)
    extra_keywords: list[ast.keyword] = field(default_factory=list)
    # `*args` or `**kwargs` may supply any parameter that is not in `arguments`.
    dynamic: bool = False
    has_synonym: bool = False

    def value(self, name: str) -> ast.expr | None:
        """The argument, or its default; None if the source does not say."""
        if name in self.arguments:
            return self.arguments[name]
        return None if self.dynamic else self.signature.defaults.get(name)


def bind(signature: Signature, args: list[ast.expr], keywords: list[ast.keyword]) -> Bound:
    bound = Bound(signature)
    for name, value in zip(signature.positional, args):
        if isinstance(value, ast.Starred):
            bound.dynamic = True
            break
        bound.arguments[name] = value
    rest = [] if bound.dynamic else args[len(signature.positional) :]
    if signature.rest and not bound.dynamic:
        bound.arguments[signature.rest] = ast.Tuple(rest, ast.Load())
    elif any(isinstance(value, ast.Starred) for value in rest):
        bound.dynamic = True
    elif rest:
        raise BindError("has more positional arguments than the rule knows")
    for keyword in keywords:
        _bind_keyword(bound, keyword, has_rest=bool(rest))
    for name in (*signature.positional, *signature.keyword_only):
        if not bound.dynamic and bound.value(name) is None:
            raise BindError(f"{LACKS} `{name}`")
    return bound


def _bind_keyword(bound: Bound, keyword: ast.keyword, has_rest: bool) -> None:
    signature, name = bound.signature, keyword.arg
    if name is None:
        bound.dynamic = True
        return
    if name not in signature.names:
        name = SYNONYMS.get(name, name)
        bound.has_synonym |= name != keyword.arg
    if name == signature.rest and not has_rest:
        bound.arguments[name] = ast.Tuple([keyword.value], ast.Load())
    elif name in bound.arguments:
        raise BindError(f"gives `{name}` twice")
    elif name in signature.names or name in COMMON_ARGUMENTS:
        bound.arguments[name] = keyword.value
    elif signature.keyword_rest:
        bound.extra_keywords.append(keyword)
    else:
        raise BindError(f"has the argument `{keyword.arg}`, which the rule does not know")
    bound.keywords.add(name)

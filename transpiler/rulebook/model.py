"""Rules, as loaded from their files. docs/rules.md describes each key."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from functools import cached_property

from ms_port.transpiler.syntax import defaults, names_in

LIBRARIES = frozenset({"ms", "ops", "nn", "mint", "np", "math", "ms_support"})
# Arguments that mean the same in every call.
DROPPED_ARGUMENTS = frozenset({"device", "layout", "pin_memory", "non_blocking", "memory_format"})
REWRITTEN_ARGUMENTS = frozenset({"out", "inplace", "requires_grad"})
COMMON_ARGUMENTS = DROPPED_ARGUMENTS | REWRITTEN_ARGUMENTS


@dataclass(frozen=True)
class Signature:
    positional: tuple[str, ...]
    keyword_only: tuple[str, ...]
    rest: str | None
    keyword_rest: str | None
    defaults: dict[str, ast.expr]

    @classmethod
    def of(cls, arguments: ast.arguments) -> Signature:
        return cls(
            tuple(arg.arg for arg in [*arguments.posonlyargs, *arguments.args]),
            tuple(arg.arg for arg in arguments.kwonlyargs),
            arguments.vararg.arg if arguments.vararg else None,
            arguments.kwarg.arg if arguments.kwarg else None,
            defaults(arguments),
        )

    @cached_property
    def names(self) -> frozenset[str]:
        starred = filter(None, (self.rest, self.keyword_rest))
        return frozenset({*self.positional, *self.keyword_only, *starred})


RECEIVER_ONLY = Signature(("self",), (), None, None, {})  # that of an attribute


@dataclass(frozen=True)
class Form:
    to: ast.expr
    when: ast.expr | None = None
    returns: str | None = None

    @cached_property
    def mentions(self) -> set[str]:
        return names_in(self.to) | (names_in(self.when) if self.when else set())


@dataclass(frozen=True)
class Example:
    code: str
    eager: bool = False
    gradient: bool = True
    random: bool = False
    eval: bool = False
    warns: str | None = None


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    file: str
    also: tuple[str, ...] = ()
    signature: Signature | None = None
    forms: tuple[Form, ...] = ()  # the last has no condition, if the rule has a template in `to`
    rename: ast.expr | None = None  # a target that takes the arguments as they are written
    is_class: bool = False
    base: ast.expr | None = None
    lacks: frozenset[str] = frozenset()
    needs_parent: bool = False
    keep: ast.expr | None = None
    assign: ast.expr | None = None
    ignore: frozenset[str] = frozenset()
    returns: str | None = None
    fields: tuple[str, ...] = ()
    writes: bool = False
    note: str = ""
    examples: tuple[Example, ...] = ()


@dataclass(frozen=True)
class Limitation:
    code: str
    api: tuple[str, ...]
    message: str
    remedy: str
    evidence: str
    when: ast.expr | None = None
    modes: tuple[str, ...] = ()
    devices: tuple[str, ...] = ()
    gradient: bool = False


@dataclass(frozen=True)
class CatalogueRow:
    """A published Tensor limitation, with an example that shows it lifted or warned about."""

    api: str
    limit: str
    lifted_by: tuple[Example, ...] = ()
    warns: tuple[Example, ...] = ()


@dataclass
class Names:
    """Plain lists of names, from rules/names/."""

    reserved: frozenset[str] = frozenset()
    tensor_members: frozenset[str] = frozenset()
    container_members: frozenset[str] = frozenset()
    foreign_members: frozenset[str] = frozenset()
    torch_libraries: frozenset[str] = frozenset()
    paths: dict[str, str] = field(default_factory=dict)

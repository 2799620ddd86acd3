"""Rules, as loaded from their files. docs/rules.md describes each key."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ms_port import rules
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import defaults, names_in
from ms_port.transpiler.toml_files import read_toml

BUILT_IN = Path(rules.__file__).parent
# Rules name the members of these two classes as `Tensor.view` and `Module.eval`.
TENSOR, MODULE = "Tensor.", "Module."
SUPPORT_PACKAGE = "ms_support"
DTYPES = "dtypes"  # a namespace of our own, with just those

# A template's name for a library -> what it imports, and what to call it if the name is taken
LIBRARIES: dict[str, list[str]] = read_toml(BUILT_IN / "imports.toml")["libraries"]

_ARGUMENTS = read_toml(BUILT_IN / "arguments.toml")
SYNONYMS: dict[str, str] = _ARGUMENTS["synonyms"]
OUTPUT_ARGUMENT: str = _ARGUMENTS["output"]
IN_PLACE_ARGUMENT: str = _ARGUMENTS["in_place"]
GRADIENT_ARGUMENT: str = _ARGUMENTS["gradient"]
DEVICE_ARGUMENT: str = _ARGUMENTS["device"]
FORMAT_ARGUMENT: str = _ARGUMENTS["format"]
COMMON_ARGUMENTS = frozenset(
    {*_ARGUMENTS["dropped"], OUTPUT_ARGUMENT, IN_PLACE_ARGUMENT, GRADIENT_ARGUMENT}
)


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
    traits: frozenset[Trait] = frozenset()
    proves: ast.expr | None = None
    gradients: ast.expr | None = None
    initialiser: str | None = None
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
    only_compiled: bool = False


@dataclass(frozen=True)
class CatalogueRow:
    """A published Tensor limitation, with an example that shows it lifted or warned about."""

    api: str
    limit: str
    lifted_by: tuple[Example, ...] = ()
    warns: tuple[Example, ...] = ()

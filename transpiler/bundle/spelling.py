"""Chooses the names inside one file of a bundle, where several modules' names meet."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import count

from ms_port.transpiler.bundle.definitions import Definition, Library, Symbol
from ms_port.transpiler.bundle.sources import Sources, Target, Use


class Spelling:
    """A name stays as it was written if it can, and otherwise gets its module's in front."""

    def __init__(
        self, sources: Sources, definitions: Sequence[Definition], members: Mapping[str, Target]
    ) -> None:
        self.meanings: dict[str, Target] = dict(members)
        self.defined: dict[Target, str] = {}  # the name that each definition of this file binds
        for definition in sorted(definitions, key=_precedence):
            for name in definition.names:
                symbol = Symbol(definition.module.path, name)
                is_rebound = name in definition.module.rebound
                # Such a variable can have no second name.
                hidden = _locals_near(sources, definitions, symbol) if is_rebound else ()
                self.defined.setdefault(symbol, self._claim(symbol, name, hidden))

    def of(self, use: Use) -> str:
        target, hidden = use.target, use.reference.hidden
        if target in self.defined and self.defined[target] not in hidden:
            return self.defined[target]
        written = use.reference.parts[use.length - 1]
        return self._claim(target, target.name if isinstance(target, Symbol) else written, hidden)

    def _claim(self, target: Target, wish: str, hidden: Collection[str]) -> str:
        free = (name for name in _candidates(target, wish) if name not in hidden)
        return next(name for name in free if self.meanings.setdefault(name, target) == target)


def _precedence(definition: Definition) -> tuple[bool, bool]:
    """Checkpoints and `repr` show the name of a class, so classes choose first."""
    is_listed = definition.names[0] in (definition.module.listed or ())
    return not isinstance(definition.node, ast.ClassDef), not is_listed


def _locals_near(sources: Sources, definitions: Sequence[Definition], symbol: Symbol) -> set[str]:
    uses = (use for definition in definitions for use in sources.uses(definition))
    return {name for use in uses if use.target == symbol for name in use.reference.hidden}


def _candidates(target: Target, wish: str) -> Iterator[str]:
    yield wish
    if isinstance(target, Symbol):
        owner = target.module[-1]
    else:
        owner = (target.origin or "library") if isinstance(target, Library) else "support"
    owner, word = owner.rpartition(".")[2], wish.lstrip("_")
    if word.isupper():
        name = f"{owner.upper()}_{word}"
    else:
        name = owner.title().replace("_", "") + word if word[:1].isupper() else f"{owner}_{word}"
    name = f"_{name}" if wish.startswith("_") else name
    yield name
    yield from (f"{name}_{number}" for number in count(2))

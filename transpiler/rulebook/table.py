"""Rules by name, each parsed when it is first asked for. A run needs few of them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from ms_port.transpiler.rulebook.model import Rule


@dataclass(eq=False)
class Entry:
    name: str
    file: str
    also: tuple[str, ...]
    traits: Collection[str]
    returns: str | None
    parse: Callable[[], Rule]

    @classmethod
    def of(cls, rule: Rule) -> Entry:
        return cls(
            rule.name, rule.file, rule.also, rule.traits, rule.returns, partial(replace, rule)
        )

    @cached_property
    def rule(self) -> Rule:
        return self.parse()


@dataclass(eq=False)
class RuleTable(Mapping[str, Rule]):
    entries: dict[str, Entry] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Rule:
        return self.entries[name].rule

    def __contains__(self, name: object) -> bool:
        return name in self.entries

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

"""Looks rules up by name."""

from __future__ import annotations

import builtins
import re
from collections import Counter, defaultdict
from functools import cached_property

from ms_port.transpiler.errors import RuleError
from ms_port.transpiler.rulebook.model import LIBRARIES, CatalogueRow, Limitation, Names, Rule
from ms_port.transpiler.rulebook.support_index import support_exports
from ms_port.transpiler.rulebook.table import Entry, RuleTable
from ms_port.transpiler.syntax import is_in_place_name

_PREFIXES = {"torch": "function", "Tensor": "method", "torch.nn.functional": "functional"}
_ROOTS = ("torch", "torchvision")


def is_torch_name(name: str) -> bool:
    return ":" not in name and name.partition(".")[0] in _ROOTS


class Rulebook:
    def __init__(self, names: Names) -> None:
        self.names = names
        self.rules = RuleTable()
        self.limitations: defaultdict[str, list[Limitation]] = defaultdict(list)
        self.catalogue: list[CatalogueRow] = []
        self.namespaces: set[str] = set()
        self._public: dict[str, str] = {}

    def add_rule(self, entry: Entry) -> None:
        for name in (entry.name, *entry.also):
            if not (is_torch_name(name) or name.startswith(("Tensor.", "Module."))):
                raise RuleError(f"{name} is no name under torch, torchvision, Tensor or Module")
            if name in self.rules:
                raise RuleError(f"{name} already has a rule in {self.rules[name].file}.toml")
            self.rules.entries[name] = entry
            while name := name.rpartition(".")[0]:
                self.namespaces.add(name)

    def override_rule(self, rule: Rule) -> None:
        """Add a rule in place of any that its names have, and of those rules' limitations."""
        for name in (rule.name, *rule.also):
            old, limits = self.rules.entries.pop(name, None), self.limitations.pop(name, [])
            for alias in old.also if old and limits and old.name == name else ():
                self.limitations.setdefault(alias, list(limits))
        self.add_rule(Entry.of(rule))

    def copy(self) -> Rulebook:
        book = Rulebook(self.names)
        book.rules, book.namespaces = RuleTable(dict(self.rules.entries)), set(self.namespaces)
        book.limitations.update((name, list(found)) for name, found in self.limitations.items())
        return book

    def add_limitation(self, limitation: Limitation) -> None:
        for name in limitation.api:
            self.limitations[name].append(limitation)

    def find(self, name: str) -> Rule | None:
        """The rule of a name, or of its functional twin if it works in place."""
        entries = self.rules.entries
        entry = entries.get(name) or (entries.get(name[:-1]) if is_in_place_name(name) else None)
        return entry.rule if entry else None

    def public_name(self, name: str) -> str:
        """The name that rules use for `name`, which may be an inner path."""
        if name not in self._public:
            self._public[name] = self._shorten(name)
        return self._public[name]

    def limitations_of(self, name: str, rule: Rule) -> list[Limitation]:
        """Those that name this spelling, or the functional twin of an in-place one."""
        twin = [] if name in self.rules else self.limitations.get(name[:-1], [])
        alias = self.limitations.get(rule.name, []) if name not in self.limitations else []
        return list(dict.fromkeys([*self.limitations.get(name, []), *twin, *alias]))

    def adapter_name(self, rule: Rule | Entry) -> str:
        """The name of the function that a port gets when the rule cannot be filled in place."""
        path, _, name = rule.name.rpartition(".")
        if self._short_names[name] == 1 and name not in self._taken:
            return name
        prefix = _PREFIXES.get(path) or path.removeprefix("torch.").replace(".", "_").lower()
        return f"{prefix}_{name}"

    def adapted_as(self, name: str) -> Rule | None:
        """The rule that has an adapter of this name."""
        entry = self._by_adapter.get(name)
        return entry.rule if entry and not entry.rule.rename else None

    @cached_property
    def _by_adapter(self) -> dict[str, Entry]:
        return {self.adapter_name(entry): entry for entry in self.rules.entries.values()}

    @cached_property
    def _short_names(self) -> Counter[str]:
        return Counter(e.name.rpartition(".")[2] for e in set(self.rules.entries.values()))

    @cached_property
    def _taken(self) -> set[str]:
        return {*support_exports(), *dir(builtins), *LIBRARIES}

    def _shorten(self, name: str) -> str:
        if name in self.rules:
            return name
        for pattern, replacement in self.names.paths.items():
            match = re.fullmatch(pattern, name)
            if match:
                shorter = match.expand(replacement)
                if self.find(shorter) or shorter in self.namespaces:
                    return shorter
        return name

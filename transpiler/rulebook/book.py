"""Looks rules up by name."""

from __future__ import annotations

import builtins
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property

from ms_port.transpiler.errors import RuleError
from ms_port.transpiler.rulebook.model import (
    LIBRARIES,
    MODULE,
    TENSOR,
    CatalogueRow,
    Limitation,
    Rule,
)
from ms_port.transpiler.rulebook.names import Names
from ms_port.transpiler.rulebook.support_index import support_exports
from ms_port.transpiler.rulebook.table import Entry, RuleTable
from ms_port.transpiler.rulebook.templates import Idioms
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import is_in_place_name


class Rulebook:
    def __init__(self, names: Names, idioms: Idioms) -> None:
        self.names, self.idiom = names, idioms
        self.roots = tuple(f"{root}." for root in sorted(names.roots))
        self.rules = RuleTable()
        self.limitations: defaultdict[str, list[Limitation]] = defaultdict(list)
        self.catalogue: list[CatalogueRow] = []
        self.namespaces: set[str] = set()
        self.support_replacements: dict[str, tuple[str, ...]] = {}  # a module -> the variants'
        self.oldest_mindspore: str | None = None  # that a port accepts
        self.caveat: str | None = None  # what is said wherever the variant is named
        self._public: dict[str, str] = {}

    def covers(self, name: str) -> bool:
        """Whether the name is torch's, or that of another library which rules replace."""
        return f"{name}.".startswith(self.roots) and ":" not in name

    def add_roots(self, roots: Iterable[str]) -> None:
        self.roots += tuple(f"{root}." for root in roots)

    def add_rule(self, entry: Entry) -> None:
        for name in (entry.name, *entry.also):
            if not (self.covers(name) or name.startswith((TENSOR, MODULE))):
                roots = ", ".join(root[:-1] for root in (*self.roots, TENSOR))
                raise RuleError(f"{name} is no name under {roots} or {MODULE[:-1]}")
            if name in self.rules:
                raise RuleError(f"{name} already has a rule in {self.rules[name].file}.toml")
            self.rules.entries[name] = entry
            while (name := name.rpartition(".")[0]) and name not in self.namespaces:
                self.namespaces.add(name)

    def override_rule(self, rule: Rule) -> None:
        """Add a rule in place of any that its names have, and of those rules' limitations."""
        if replaced := self.rules.get(rule.name):
            rule = _with_facts_of(replaced, rule)
        for name in (rule.name, *rule.also):
            old, limits = self.rules.entries.pop(name, None), self.limitations.pop(name, [])
            for alias in old.also if old and limits and old.name == name else ():
                self.limitations.setdefault(alias, list(limits))
        self.add_rule(Entry.of(rule))

    def copy(self) -> Rulebook:
        book = Rulebook(self.names, self.idiom)
        book.roots = self.roots
        book.rules, book.namespaces = RuleTable(dict(self.rules.entries)), set(self.namespaces)
        book.support_replacements = self.support_replacements
        book.oldest_mindspore, book.caveat = self.oldest_mindspore, self.caveat
        book.limitations.update((name, list(found)) for name, found in self.limitations.items())
        return book

    def add_limitation(self, limitation: Limitation) -> None:
        for name in limitation.api:
            self.limitations[name].append(limitation)

    def find(self, name: str) -> Rule | None:
        """The rule of a name, or of its functional twin if it works in place."""
        entry = self._entry(name)
        return entry.rule if entry else None

    def knows(self, name: str) -> bool:
        """Whether `find` gives a rule, which this need not parse."""
        return self._entry(name) is not None

    def _entry(self, name: str) -> Entry | None:
        entries = self.rules.entries
        return entries.get(name) or (entries.get(name[:-1]) if is_in_place_name(name) else None)

    def has(self, name: str, trait: Trait) -> bool:
        entry = self.rules.entries.get(name)
        return entry is not None and trait in entry.traits

    def members(self, trait: Trait) -> frozenset[str]:
        """The last parts of the names with this trait, for code whose types are not known."""
        return self._members.get(trait, frozenset())

    @cached_property
    def sharing_members(self) -> frozenset[str]:
        """The last parts of the names whose result may share memory with their first argument."""
        return frozenset(
            name.rpartition(".")[2]
            for name, entry in self.rules.entries.items()
            if entry.returns in ("view", "views", "self")
            or not {Trait.CAST, Trait.ONE_WAY_VIEW}.isdisjoint(entry.traits)
        )

    def is_namespace(self, name: str) -> bool:
        return name in self.namespaces and name not in self.rules and self.covers(name)

    def is_tensor_class(self, name: str) -> bool:
        """Whether it is the tensor class, or one for a single dtype such as `FloatTensor`."""
        return name.endswith(TENSOR[:-1]) and self.covers(name)

    def is_layer(self, name: str) -> bool:
        """Whether an external name is the module class or one derived from it."""
        path, _, last = name.rpartition(".")
        last, names = last.lstrip("_"), self.names
        if last in names.other_layers:
            return self.covers(name)
        is_class = last[:1].isupper() and last not in names.not_layers
        return is_class and f"{path}.".startswith(tuple(names.layer_packages))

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
        if self._short_names[name] == 1 and name not in self._taken and self._may_be_short(rule):
            return name
        return f"{self._prefix(path, self.names.adapter_prefixes)}_{name}"

    def namespace_name(self, namespace: str) -> str:
        """The name of the object that a port gets where the code uses a namespace as a value."""
        return f"{self._prefix(namespace, self.names.namespace_prefixes)}_by_name"

    def _prefix(self, path: str, chosen: Mapping[str, str]) -> str:
        for start in sorted(chosen, key=len, reverse=True):
            if path == start or (path.startswith(start) and start.endswith(".")):
                path = chosen[start] + path.removeprefix(start)
                break
        return path.replace(".", "_").lower()

    def is_taken(self, name: str) -> bool:
        """Whether the support package has the name, written by hand or from a rule."""
        return name in self._taken or self.adapted_as(name) is not None

    def adapted_as(self, name: str) -> Rule | None:
        """The rule that has an adapter of this name."""
        entry = self._by_adapter.get(name)
        return entry.rule if entry else None

    @cached_property
    def _members(self) -> dict[str, frozenset[str]]:
        found = defaultdict(set)
        for name, entry in self.rules.entries.items():
            for trait in entry.traits:
                found[trait].add(name.rpartition(".")[2])
        return {trait: frozenset(members) for trait, members in found.items()}

    @cached_property
    def _by_adapter(self) -> dict[str, Entry]:
        return {self.adapter_name(entry): entry for entry in self.rules.entries.values()}

    @cached_property
    def _short_names(self) -> Counter[str]:
        entries = filter(self._may_be_short, set(self.rules.entries.values()))
        return Counter(entry.name.rpartition(".")[2] for entry in entries)

    def _may_be_short(self, rule: Rule | Entry) -> bool:
        return not rule.name.startswith(tuple(self.names.always_prefixed))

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
                if self.knows(shorter) or shorter in self.namespaces:
                    return shorter
        return name


def _with_facts_of(old: Rule, new: Rule) -> Rule:
    """Another spelling does not change what PyTorch's name does."""
    same_parameters = (old.signature and old.signature.names) == (
        new.signature and new.signature.names
    )
    return replace(
        new,
        traits=new.traits or old.traits,
        proves=new.proves or (old.proves if same_parameters else None),
        gradients=new.gradients or (old.gradients if same_parameters else None),
    )

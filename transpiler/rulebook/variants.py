"""Variants: folders of rules that an option lays over the base rules."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from ms_port.transpiler.errors import RuleError
from ms_port.transpiler.rulebook import twins

Tables = dict[str, Any]
Files = Iterator[tuple[Path, Tables]]


class Layers:
    """A folder of rules and its chosen variants. A later variant wins over an earlier one."""

    def __init__(self, folder: Path, names: Iterable[str], read: Callable[[Path], Files]) -> None:
        self._base, self._read, self._names = folder, read, list(names)
        self._variants = [folder / "variants" / name for name in self._names]
        for variant in self._variants:
            if not variant.is_dir():
                raise RuleError(f"there is no variant {variant}")

    def rules(self) -> Iterator[tuple[Path, str, Tables]]:
        """Each rule's file, name and table. A variant's keys replace those of the same rule."""
        found: dict[str, tuple[Path, Tables]] = {}
        for path, tables in self._read(self._base / "api"):
            for name, table in tables.items():
                if name in found:  # the book says which file has the other
                    yield found[name][0], name, found.pop(name)[1]
                found[name] = path, table
        for variant in self._variants:
            for path, tables in self._read(variant / "api"):
                for name, table in tables.items():
                    home, earlier = found.get(name, (path, {}))
                    found[name] = home, {**earlier, **table}
            self._add_twins(variant, found)
        for name, (path, table) in found.items():
            yield path, name, table

    def _add_twins(self, variant: Path, found: dict[str, tuple[Path, Tables]]) -> None:
        counts = Counter[str]()
        for path, tables in self._read(variant / "twins"):
            for twin in tables["twin"]:
                if unknown := twin.keys() - twins.KEYS:
                    raise RuleError(f"{path}: a twin has the unknown key {min(unknown)!r}")
                if {*tables.get("unless", ()), *twin.get("unless", ())}.isdisjoint(self._names):
                    for name in (f"{tables['prefix']}.{last}" for last in twin["names"].split()):
                        if name not in found:
                            raise RuleError(f"{path}: {name} is not the main name of a rule")
                        home, table = found[name]
                        found[name] = home, twins.with_twin(name, table, twin, counts[name])
                        counts[name] += 1

    def limitations(self) -> Files:
        """Those of the base rules, but for the ones that a variant lifts, then the variants'."""
        for path, tables in self._read(self._base / "limitations"):
            if "limitation" in tables:
                tables["limitation"] = list(filter(self._still_holds, tables["limitation"]))
            yield path, tables
        yield from self._in_variants("limitations")

    def _still_holds(self, limitation: Tables) -> bool:
        return set(limitation.pop("unless", ())).isdisjoint(self._names)

    def support_replacements(self) -> dict[str, tuple[str, ...]]:
        found: dict[str, tuple[str, ...]] = {}
        for _, tables in self._in_variants("support"):
            for old, new in tables["modules"].items():
                found[old] = (*found.get(old, ()), new)
        return found

    def setting(self, key: str, default: Any) -> Any:
        """A key beside `[modules]`."""
        return [default, *(t[key] for _, t in self._in_variants("support") if key in t)][-1]

    def _in_variants(self, part: str) -> Files:
        for variant in self._variants:
            yield from self._read(variant / part)

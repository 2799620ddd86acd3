"""Variants: folders of rules that an option lays over the base rules."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from ms_port.transpiler.errors import RuleError

Tables = dict[str, Any]
Files = Iterator[tuple[Path, Tables]]


class Layers:
    """A folder of rules and its chosen variants. A later variant wins over an earlier one."""

    def __init__(self, folder: Path, names: Iterable[str], read: Callable[[Path], Files]) -> None:
        self._base, self._read = folder, read
        self._variants = [folder / "variants" / name for name in names]
        for variant in self._variants:
            if not variant.is_dir():
                raise RuleError(f"there is no variant {variant}")

    def rules(self) -> Iterator[tuple[Path, str, Tables]]:
        """Each rule's file, name and table. A variant's keys replace those of the same rule."""
        amended: dict[str, tuple[Path, Tables]] = {}
        for path, tables in self._in_variants("api"):
            for name, table in tables.items():
                _, earlier = amended.get(name, (path, {}))
                amended[name] = path, {**earlier, **table}
        for path, tables in self._read(self._base / "api"):
            for name, table in tables.items():
                yield path, name, {**table, **amended.pop(name)[1]} if name in amended else table
        for name, (path, table) in amended.items():
            yield path, name, table

    def limitations(self) -> Files:
        yield from self._read(self._base / "limitations")
        yield from self._in_variants("limitations")

    def support_replacements(self) -> dict[str, str]:
        files = self._in_variants("support")
        return {old: new for _, tables in files for old, new in tables["modules"].items()}

    def _in_variants(self, part: str) -> Files:
        for variant in self._variants:
            yield from self._read(variant / part)

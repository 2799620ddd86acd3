"""Reads the rule files."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any

from ms_port import rules
from ms_port.transpiler.errors import RuleError
from ms_port.transpiler.rulebook.book import Rulebook
from ms_port.transpiler.rulebook.model import Names
from ms_port.transpiler.rulebook.parsing import (
    check_choice,
    parse_limitation,
    parse_row,
    parse_rule,
)
from ms_port.transpiler.rulebook.support_index import support_exports

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

FORMAT_VERSION = 1
BUILT_IN = Path(rules.__file__).parent


@cache
def load_rulebook(folder: Path = BUILT_IN) -> Rulebook:
    book = Rulebook(_load_names(folder / "names"))
    for path, tables in _read_all(folder / "api"):
        for name, table in tables.items():
            with _blame(path, name):
                book.add_rule(parse_rule(name, table, path.stem, support_exports()))
    for path, tables in _read_all(folder / "limitations"):
        for key, entries in tables.items():
            for number, table in enumerate(entries, start=1):
                with _blame(path, f"{key} {number}"):
                    check_choice(key, ("limitation", "row"), "table")
                    if key == "row":
                        book.catalogue.append(parse_row(table))
                    else:
                        book.add_limitation(parse_limitation(table, book.rules))
    return book


def _load_names(folder: Path) -> Names:
    names = Names()
    for path, lists in _read_all(folder):
        for key, value in lists.items():
            with _blame(path, key):
                check_choice(key, [field.name for field in fields(Names)], "list")
            setattr(names, key, frozenset(value) if isinstance(value, list) else value)
    return names


def _read_all(folder: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    for path in sorted(folder.rglob("*.toml")):
        try:
            tables = tomllib.loads(path.read_text(encoding="utf-8"))
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise RuleError(f"{path}: {error}") from None
        if tables.pop("version", None) != FORMAT_VERSION:
            raise RuleError(f"{path}: needs `version = {FORMAT_VERSION}` at its top")
        yield path, tables


@contextmanager
def _blame(path: Path, entry: str) -> Iterator[None]:
    try:
        yield
    except RuleError as error:
        raise RuleError(f"{path}: [{entry}] {error}") from None

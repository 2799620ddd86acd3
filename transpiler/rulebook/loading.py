"""Reads the rule files."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from ms_port import rules
from ms_port.transpiler.errors import RuleError
from ms_port.transpiler.rulebook.book import Rulebook
from ms_port.transpiler.rulebook.model import Names, Rule
from ms_port.transpiler.rulebook.parsing import (
    check_choice,
    parse_limitation,
    parse_row,
    parse_rule,
)
from ms_port.transpiler.rulebook.support_index import support_exports
from ms_port.transpiler.rulebook.table import Entry
from ms_port.transpiler.toml_files import read_toml

FORMAT_VERSION = 1
BUILT_IN = Path(rules.__file__).parent


@cache
def load_rulebook(folder: Path = BUILT_IN) -> Rulebook:
    book = Rulebook(_load_names(folder / "names"))
    for path, tables in _read_all(folder / "api"):
        for name, table in tables.items():
            parse = partial(_parse, path, name, table)
            # The tests parse all of our own rules, so a run need not.
            also = tuple(table.get("also", ())) if folder == BUILT_IN else parse().also
            with _blame(path, name):
                book.add_rule(Entry(name, path.stem, also, parse))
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


def load_with_user_rules(paths: Sequence[Path]) -> Rulebook:
    """Our rules, extended or overridden by each file in turn."""
    if not paths:
        return load_rulebook()
    book = load_rulebook().copy()
    for path in paths:
        tables = _read(path)
        limitations = tables.pop("limitation", [])
        for name, table in tables.items():
            with _blame(path, name):
                book.override_rule(_parse_user_rule(name, table, path))
        if not isinstance(limitations, list):
            raise RuleError(f"{path}: write [[limitation]], with two pairs of brackets")
        for number, table in enumerate(limitations, start=1):
            with _blame(path, f"limitation {number}"):
                book.add_limitation(parse_limitation(table, book.rules))
    return book


def _parse(path: Path, name: str, table: Any) -> Rule:
    with _blame(path, name):
        return parse_rule(name, table, path.stem, support_exports())


def _parse_user_rule(name: str, table: Any, path: Path) -> Rule:
    if not isinstance(table, dict) or "." not in name:
        raise RuleError('expected a table with a quoted name, such as ["torch.cat"]')
    for key in ("also", "fields", "lacks"):
        names = table.get(key, [])
        if not (isinstance(names, list) and all(isinstance(item, str) for item in names)):
            raise RuleError(f"`{key}` must be a list of strings")
    # Only our own rules must have examples, since only our test suite runs them.
    rule = parse_rule(name, {"examples": [name], **table}, path.stem, support_exports())
    return rule if "examples" in table else replace(rule, examples=())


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
        yield path, _read(path)


def _read(path: Path) -> dict[str, Any]:
    tables = read_toml(path, RuleError)
    if tables.pop("version", None) != FORMAT_VERSION:
        raise RuleError(f"{path}: needs `version = {FORMAT_VERSION}` at its top")
    return tables


@contextmanager
def _blame(path: Path, entry: str) -> Iterator[None]:
    try:
        yield
    except RuleError as error:
        raise RuleError(f"{path}: [{entry}] {error}") from None

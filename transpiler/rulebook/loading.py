"""Reads the rule files."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from ms_port.transpiler.errors import RuleError
from ms_port.transpiler.rulebook.book import Rulebook
from ms_port.transpiler.rulebook.model import BUILT_IN, Rule
from ms_port.transpiler.rulebook.names import Names
from ms_port.transpiler.rulebook.parsing import (
    check_against_rules,
    check_choice,
    parse_limitation,
    parse_row,
    parse_rule,
)
from ms_port.transpiler.rulebook.support_index import support_exports
from ms_port.transpiler.rulebook.table import Entry
from ms_port.transpiler.rulebook.templates import Idioms
from ms_port.transpiler.rulebook.variants import Layers
from ms_port.transpiler.toml_files import read_toml

FORMAT_VERSION = 1
LIBRARY_KEY = "library"
# Our own rule files as JSON, which reads many times faster. index/cache.py keeps it between runs.
BUILT_IN_TABLES: dict[str, str] = {}


@cache
def load_rulebook(folder: Path = BUILT_IN, variants: tuple[str, ...] = ()) -> Rulebook:
    layers = Layers(folder, variants, _read_all)
    idioms = _load_idioms(BUILT_IN / "idioms.toml", layers.setting("idioms", {}))
    book = Rulebook(_load_names(BUILT_IN / "names"), idioms)
    book.support_replacements = layers.support_replacements()
    oldest = _read(BUILT_IN / "requirements.toml")["oldest_mindspore"]
    book.oldest_mindspore = layers.setting("oldest_mindspore", oldest)
    book.caveat = layers.setting("caveat", None)
    for path, name, table in layers.rules():
        if folder == BUILT_IN:  # The tests parse all of our own rules, so a run need not.
            also, traits = tuple(table.get("also", ())), table.get("traits", ())
            parse = partial(_parse, path, name, table)
            entry = Entry(name, path.stem, also, traits, table.get("returns"), parse)
        else:
            entry = Entry.of(_parse(path, name, table))
        with _blame(path, name):
            book.add_rule(entry)
    for path, tables in layers.limitations():
        for key, entries in tables.items():
            for number, table in enumerate(entries, start=1):
                with _blame(path, f"{key} {number}"):
                    check_choice(key, ("limitation", "row"), "table")
                    if key == "row":
                        book.catalogue.append(parse_row(table))
                    elif folder == BUILT_IN:
                        book.add_limitation(parse_limitation(table))
                    else:
                        _add_checked_limitation(book, table)
    return book


def load_with_user_rules(paths: Sequence[Path], variants: tuple[str, ...] = ()) -> Rulebook:
    """Our rules, extended or overridden by each file in turn."""
    book = load_rulebook(BUILT_IN, variants) if variants else load_rulebook()
    paths = [path for path in paths if not is_about_a_library(path)]
    if not paths:
        return book
    book = book.copy()
    for path in paths:
        tables = _read(path)
        limitations = tables.pop("limitation", [])
        with _blame(path, "roots"):
            book.add_roots(_strings(tables, "roots"))
        tables.pop("roots", None)
        for name, table in tables.items():
            with _blame(path, name):
                book.override_rule(_parse_user_rule(name, table, path))
        if not isinstance(limitations, list):
            raise RuleError(f"{path}: write [[limitation]], with two pairs of brackets")
        for number, table in enumerate(limitations, start=1):
            with _blame(path, f"limitation {number}"):
                _add_checked_limitation(book, table)
    return book


def _add_checked_limitation(book: Rulebook, table: Any) -> None:
    limitation = parse_limitation(table)
    check_against_rules(limitation, book.rules)
    book.add_limitation(limitation)


def is_about_a_library(path: Path) -> bool:
    """Such a file holds no rules, and is read when that library is converted."""
    return isinstance(read_toml(path, RuleError).get(LIBRARY_KEY), str)


def _parse(path: Path, name: str, table: Any) -> Rule:
    with _blame(path, name):
        return parse_rule(name, table, path.stem, support_exports())


def _parse_user_rule(name: str, table: Any, path: Path) -> Rule:
    if not isinstance(table, dict) or "." not in name:
        raise RuleError('expected a table with a quoted name, such as ["torch.cat"]')
    for key in ("also", "fields", "lacks"):
        _strings(table, key)
    # Only our own rules must have examples, since only our test suite runs them.
    rule = parse_rule(name, {"examples": [name], **table}, path.stem, support_exports())
    return rule if "examples" in table else replace(rule, examples=())


def _strings(table: dict[str, Any], key: str) -> list[str]:
    names = table.get(key, [])
    if not (isinstance(names, list) and all(isinstance(item, str) for item in names)):
        raise RuleError(f"`{key}` must be a list of strings")
    return names


def _load_names(folder: Path) -> Names:
    found = {}
    for path, lists in _read_all(folder):
        for key in lists:
            with _blame(path, key):
                check_choice(key, [field.name for field in fields(Names)], "list")
        found.update(lists)
    return Names.of(found)


def _load_idioms(path: Path, replaced: dict[str, str]) -> Idioms:
    groups = [*_read(path).values(), replaced]
    return Idioms({name: text for group in groups for name, text in group.items()})


def _read_all(folder: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    for path in sorted(folder.rglob("*.toml")):
        yield path, _read(path)


def _read(path: Path) -> dict[str, Any]:
    known = BUILT_IN_TABLES.get(str(path))
    tables: dict[str, Any] = json.loads(known) if known else read_toml(path, RuleError)
    if not known and path.is_relative_to(BUILT_IN):
        BUILT_IN_TABLES[str(path)] = json.dumps(tables)
    if tables.pop("version", None) != FORMAT_VERSION:
        raise RuleError(f"{path}: needs `version = {FORMAT_VERSION}` at its top")
    tables.pop("eager_because", None)  # it is for the tests alone
    return tables


@contextmanager
def _blame(path: Path, entry: str) -> Iterator[None]:
    try:
        yield
    except RuleError as error:
        raise RuleError(f"{path}: [{entry}] {error}") from None

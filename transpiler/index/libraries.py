"""How converted libraries appear in a project's index, and what a project takes from them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ms_port.transpiler.index.summary import Summary
from ms_port.transpiler.rulebook.book import Rulebook

LIBRARY_FOLDER = "<libraries>"  # no import can spell it


def is_in_library(name: str) -> bool:
    """Whether a module, or a name in one, is a library's. Only its outline is known then."""
    return name.startswith(LIBRARY_FOLDER)


def names_spelled(summary: Summary) -> set[str]:
    found = {*summary.aliases.values(), *(b for c in summary.classes.values() for b in c.bases)}
    return found.union(summary.called, *(f.mentions for f in summary.functions.values()))


def names_taken(summary: Summary) -> Iterator[str]:
    """What a file imports, and what it reaches through those imports, as full dotted names."""
    yield from summary.imported_modules
    for spelled in names_spelled(summary):
        first, dot, rest = spelled.partition(".")
        if dot and first in summary.imports:
            yield f"{summary.imports[first]}.{rest}"


def prefixes_of(name: str) -> list[str]:
    parts = name.split(".")
    return [".".join(parts[:count]) for count in range(1, len(parts) + 1)]


def beyond_rules(names: Iterable[str], book: Rulebook) -> Iterator[str]:
    """Those that need a library's own code, since no rule stands in for them."""
    for name in names:
        if not book.covers(name):
            yield name
        elif not book.is_namespace(book.public_name(name)):
            if not any(book.knows(book.public_name(prefix)) for prefix in prefixes_of(name)):
                yield name

"""Finds which names of its support package a port's code uses."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ms_port.transpiler.rulebook.support_index import support_exports
from ms_port.transpiler.source.file_kinds import SUPPORT_PACKAGE
from ms_port.transpiler.source.python_file import parse
from ms_port.transpiler.syntax import dotted, walk

WHOLE_PACKAGE = ""  # the package itself is passed on, or imported with a star

_MENTION = re.compile(rf"{SUPPORT_PACKAGE}(?<!\w{SUPPORT_PACKAGE})\.(\w+(?:\.\w+)*)")
_RENAMING = re.compile(rf"{SUPPORT_PACKAGE}(?:[\w.]* import | as )")


def names_used(tree: ast.Module) -> set[str]:
    """Dotted names from the package's top, as far as the code spells them out."""
    nodes = list(walk(tree))
    imports = [pair for node in nodes for pair in _imported(node)]
    aliases = [(SUPPORT_PACKAGE, WHOLE_PACKAGE), *imports]
    wanted = {alias for alias, _ in aliases}
    continued = {node.value for node in nodes if isinstance(node, ast.Attribute)}
    found, read = set(), set()
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            found |= names_mentioned(node.value)
        elif isinstance(node, ast.Name | ast.Attribute) and node not in continued:
            first, _, rest = (chain := dotted(node) or "").partition(".")
            if first in wanted:
                read.add(first)
                paths = (path for alias, path in aliases if alias == first)
                found |= {f"{path}.{rest}".strip(".") for path in paths}
            elif (inside := inside_package(chain)) is not None:
                found.add(inside)
    # What is imported and not read may be there for other files.
    return found | {path for alias, path in imports if alias not in read and (path or alias == "*")}


def with_members(names: set[str], port: str) -> set[str]:
    """Narrows `optim` to `optim.Adam`, among the names that a rendered file has used."""
    namespaces = {name for name in names if support_exports().get(name, name) is None}
    if not namespaces:
        return names
    # A namespace that the file has under another name is mentioned whole, or not at all.
    members = {name for name in names_mentioned(port) if name.partition(".")[0] in namespaces}
    if members & namespaces or _RENAMING.search(port):
        members = {n for n in names_used(parse(port)) if n.partition(".")[0] in namespaces}
    return names - {name.partition(".")[0] for name in members} | members


def names_mentioned(text: str) -> set[str]:
    """For strings, and for files that do not parse."""
    return set(_MENTION.findall(text)) if SUPPORT_PACKAGE in text else set()


def _imported(node: ast.AST) -> Iterator[tuple[str, str]]:
    """The names that a statement binds to the package or to something in it."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        origin = getattr(node, "module", None) or ""
        for alias in node.names:
            path = inside_package(f"{origin}.{alias.name}".removesuffix(".*"))
            if path is not None and (alias.asname or "." not in alias.name):
                yield alias.asname or alias.name, path


def inside_package(name: str) -> str | None:
    _, found, rest = f".{name}.".partition(f".{SUPPORT_PACKAGE}.")
    return rest.strip(".") if found else None

"""What a library needs beyond conversion, from rules/libraries/ and the user's own rule files."""

from __future__ import annotations

import ast
import textwrap
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from ms_port.transpiler.errors import RuleError
from ms_port.transpiler.findings import CODES
from ms_port.transpiler.rulebook.loading import FORMAT_VERSION, LIBRARY_KEY
from ms_port.transpiler.rulebook.model import BUILT_IN
from ms_port.transpiler.toml_files import read_toml

ACTIONS = ("returns", "replace", "prepend", "append")
_LISTS = ("versions", "leave_out", "without", "ready_for_graphs")


@dataclass(frozen=True)
class Patch:
    name: str  # of a module, or of something that is defined in one
    action: str
    code: str
    why: str


@dataclass
class Knowledge:
    """Of one version of one library. docs/libraries.md describes each key."""

    versions: list[str] = field(default_factory=list)
    leave_out: list[str] = field(default_factory=list)
    without: list[str] = field(default_factory=list)
    ready_for_graphs: list[str] = field(default_factory=list)
    copies: dict[str, str] = field(default_factory=dict)
    patches: list[Patch] = field(default_factory=list)
    harmless: list[tuple[str, list[str]]] = field(default_factory=list)  # codes, in a definition

    def covers(self, version: str) -> bool:
        """A library that needs nothing is as good in one version as in another."""
        return not self.versions or any(_is_in(version, each) for each in self.versions)

    def leaves_out(self, path: str) -> bool:
        matching = [p for p in self.leave_out if fnmatchcase(path, p.removeprefix("!"))]
        return bool(matching) and not matching[-1].startswith("!")


def knowledge_of(library: str, version: str, user_files: Sequence[Path] = ()) -> Knowledge:
    found = _read(library, version, user_files)
    for package, original in found.copies.items():
        copied = _read(original, version, user_files)
        found.patches += [
            replace(patch, name=package + patch.name.removeprefix(original))
            for patch in copied.patches
        ]
        found.harmless += [(package + n.removeprefix(original), c) for n, c in copied.harmless]
    return found


def _read(library: str, version: str, user_files: Sequence[Path]) -> Knowledge:
    found = Knowledge()
    for path in (*sorted((BUILT_IN / "libraries").glob(f"{library}*.toml")), *user_files):
        table = read_toml(path, RuleError)
        if table.get(LIBRARY_KEY) == library:
            try:
                _add(found, table, library, version)
            except RuleError as error:
                raise RuleError(f"{path}: {error}") from None
    return found


def _add(known: Knowledge, table: dict[str, Any], library: str, version: str) -> None:
    if table.get("version") != FORMAT_VERSION:
        raise RuleError(f"needs `version = {FORMAT_VERSION}` at its top")
    _check_keys(table, (*_LISTS, "version", LIBRARY_KEY, "copies", "patch"))
    copies = table.get("copies", {})
    if not (isinstance(copies, dict) and all(isinstance(name, str) for name in copies.values())):
        raise RuleError('`copies` must be a table such as { "own.package" = "other_library" }')
    known.copies.update(copies)
    for key in _LISTS:
        getattr(known, key).extend(_strings(table, key))
    for versions in known.versions:
        _is_in(version, versions)
    patches = table.get("patch", [])
    if not (isinstance(patches, list) and all(isinstance(patch, dict) for patch in patches)):
        raise RuleError("write [[patch]], with two pairs of brackets")
    for number, patch in enumerate(patches, 1):
        try:
            _add_patch(known, patch, library, version)
        except RuleError as error:
            raise RuleError(f"[patch {number}] {error}") from None


def _add_patch(known: Knowledge, table: dict[str, Any], library: str, version: str) -> None:
    _check_keys(table, ("name", "why", "versions", "harmless", *ACTIONS))
    names, actions = _strings(table, "name"), [k for k in (*ACTIONS, "harmless") if k in table]
    if not names or any(name.partition(".")[0] != library for name in names):
        raise RuleError(
            f"`name` must be a dotted name that starts with {library}, or a list of them"
        )
    if not isinstance(table.get("why"), str):
        raise RuleError("needs `why`, a sentence that the port shows beside the change")
    if len(actions) != 1:
        raise RuleError(f"needs exactly one of {', '.join(ACTIONS)} and harmless")
    ranges, [action] = _strings(table, "versions"), actions
    applies = not ranges or any([_is_in(version, versions) for versions in ranges])  # noqa: C419
    if action == "harmless":
        codes = _strings(table, action)
        if unknown := [code for code in codes if code not in CODES]:
            raise RuleError(f"unknown code {unknown[0]!r}")
        known.harmless += [(name, codes) for name in names if applies]
    else:
        code = _code(table, action)
        known.patches += [Patch(name, action, code, table["why"]) for name in names if applies]


def _code(table: dict[str, Any], action: str) -> str:
    if not isinstance(table[action], str):
        raise RuleError(f"`{action}` must be Python code, as a string")
    code = textwrap.dedent(table[action]).strip()
    code = f"return {code}" if action == "returns" else code or "pass"
    try:
        ast.parse(code)
    except (SyntaxError, ValueError) as error:
        raise RuleError(f"`{action}` is not Python: {error}") from None
    return code


def _check_keys(table: dict[str, Any], keys: Collection[str]) -> None:
    for key in table:
        if key not in keys:
            raise RuleError(f"unknown key {key!r}; choose from {', '.join(keys)}")


def _strings(table: dict[str, Any], key: str) -> list[str]:
    value = table.get(key, [])
    listed = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) for item in listed):
        raise RuleError(f"`{key}` must be a string or a list of strings")
    return listed


def _is_in(version: str, versions: str) -> bool:
    from packaging.specifiers import InvalidSpecifier, SpecifierSet  # slow to import
    from packaging.version import InvalidVersion

    try:
        return SpecifierSet(versions).contains(version, prereleases=True)
    except InvalidSpecifier:
        raise RuleError(f'{versions!r} is no range of versions, such as ">=1.2,<2"') from None
    except InvalidVersion:
        return False

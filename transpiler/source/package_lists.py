"""What the structured files that list a project's packages require."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from ms_port.transpiler.toml_files import parse_toml

# Keywords, channels and linters' settings name packages too, so the place decides.
REQUIRING_KEY = re.compile(r"dependenc|require")


def specifications(path: str, text: str) -> list[str]:
    """Such as `numpy>=1.23`. Raises `ValueError` if the text is not in the file's format."""
    if path.endswith((".yml", ".yaml")):
        return _in_conda_environment(text)
    if path.endswith(".cfg"):
        return _in_setup_cfg(text)
    tables = parse_toml(text)
    if path.endswith("Pipfile"):
        lists = (table for key, table in tables.items() if key.endswith("packages"))
        return [name for table in lists if isinstance(table, dict) for name in table]
    return list(_in_pyproject(tables, ()))


def _in_pyproject(value: Any, keys: tuple[str, ...]) -> Iterator[str]:
    if isinstance(value, dict):
        if keys[:2] in (("tool", "poetry"), ("tool", "pixi")) and keys[-1].endswith("dependencies"):
            yield from value
        else:
            for key, inner in value.items():
                yield from _in_pyproject(inner, (*keys, key))
    elif isinstance(value, list):
        for item in value:
            if not isinstance(item, str):
                yield from _in_pyproject(item, keys)
            elif any(map(REQUIRING_KEY.search, keys)):
                yield item


def _in_setup_cfg(text: str) -> list[str]:
    import configparser

    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError(error.message) from None
    return [
        item
        for section in parser.values()
        for key, value in section.items()
        if REQUIRING_KEY.search(f"{section.name} {key}")
        for item in re.split(r"[\n;]", value or "")
    ]


def _in_conda_environment(text: str) -> list[str]:
    import yaml  # slow to import

    try:
        documents = list(yaml.load_all(text, yaml.BaseLoader))
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from None
    items = [item for document in documents for item in _listed(document, "dependencies")]
    items += [inner for item in items for inner in _listed(item, "pip")]
    return [item.rpartition("::")[2] for item in items if isinstance(item, str)]


def _listed(table: Any, key: str) -> list[Any]:
    found = table.get(key) if isinstance(table, dict) else None
    return found if isinstance(found, list) else []

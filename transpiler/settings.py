"""Reads `[tool.ms-port]` from pyproject.toml. docs/settings.md describes each key."""

from __future__ import annotations

import difflib
import math
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from ms_port.transpiler.errors import PortError
from ms_port.transpiler.findings import CODES
from ms_port.transpiler.options import DEVICES, LIBRARY_OPTIONS, MODES, VARIANT_OPTIONS, Options
from ms_port.transpiler.source.files import common_root
from ms_port.transpiler.toml_files import read_toml

FORMAT_VERSION = 1
_SINGLE_KEYS = ("mode", "output", "baseline", "python", *VARIANT_OPTIONS)  # the others hold lists
_KEYS = {"libraries": "with", "library_path": "library-path"}  # where a field has another name
_CHOICES = {"mode": MODES, "devices": DEVICES, **VARIANT_OPTIONS}
_MODEL_KEYS: dict[str, tuple[tuple[type, ...], str]] = {
    **dict.fromkeys(("model", "name", "port-model", "checkpoint", "key"), ((str,), "a string")),
    "inputs": ((list, str), "a list of strings"),
    "tolerance": ((float, int), "a positive number"),
    "inference": ((bool,), "true or false"),
}
_PROGRAM_KEYS = {
    **dict.fromkeys(("run", "name"), _MODEL_KEYS["name"]),
    "steps": ((int,), "a positive whole number"),
    "tolerance": _MODEL_KEYS["tolerance"],
}


@dataclass(frozen=True)
class Model:
    """One model for `verify`. Files that `model` and `inputs` name are found from `folder`."""

    model: str
    name: str | None = None
    inputs: tuple[str, ...] = ()
    port_model: str | None = None
    checkpoint: Path | None = None
    key: str | None = None
    tolerance: float | None = None
    inference: bool = False
    folder: Path = Path()

    @property
    def label(self) -> str:
        return self.name or self.model


@dataclass(frozen=True)
class Program:
    """One command for `verify`."""

    run: str
    name: str | None = None
    steps: int = 20
    tolerance: float | None = None

    @property
    def label(self) -> str:
        return self.name or self.run


@dataclass(frozen=True)
class Settings:
    """Paths are absolute. Without a settings file, `folder` is None and the rest are defaults."""

    folder: Path | None = None
    source: tuple[Path, ...] = ()
    output: Path | None = None
    mode: str = "graph"
    devices: tuple[str, ...] = DEVICES
    random: str = "mindspore"
    target: str = "portable"
    libraries: tuple[str, ...] = ()
    python: str | None = None
    library_path: tuple[Path, ...] = ()
    exclude: tuple[str, ...] = ()
    link: tuple[Path, ...] = ()
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    baseline: Path | None = None
    rules: tuple[Path, ...] = ()
    verify: tuple[Model | Program, ...] = ()

    def options(
        self, mode: str | None = None, devices: Sequence[str] = (), **given: Any
    ) -> Options:
        """The command line wins over the file."""
        names = (*VARIANT_OPTIONS, *LIBRARY_OPTIONS)
        chosen = {name: given.get(name) or getattr(self, name) for name in names}
        return Options(mode or self.mode, tuple(devices) or self.devices, self.rules, **chosen)

    def excludes(self, path: Path) -> bool:
        """Whether a pattern matches this very path. One without a slash matches at any depth."""
        if not (self.exclude and self.folder and path.is_relative_to(self.folder)):
            return False
        relative = path.relative_to(self.folder).as_posix()
        patterns = (pattern.rstrip("/") for pattern in self.exclude)
        return any(
            fnmatchcase(relative, pattern.removeprefix("./").lstrip("/"))
            if "/" in pattern
            else fnmatchcase(path.name, pattern)
            for pattern in patterns
        )


def folders_up_to_repository(start: Path) -> Iterator[Path]:
    for folder in (start, *start.parents):
        yield folder
        if (folder / ".git").exists():
            return


def find_settings(paths: Sequence[Path]) -> Settings:
    """From the nearest pyproject.toml that has the table, above `paths` or the current folder."""
    for folder in folders_up_to_repository(common_root(paths or [Path.cwd()])):
        file = folder / "pyproject.toml"
        # Another tool's broken file is none of our business.
        if os.access(file, os.R_OK) and file.is_file() and b"ms-port" in file.read_bytes():
            table = read_toml(file).get("tool", {}).get("ms-port")
            if table is not None:
                try:
                    return _parse(table, folder)
                except PortError as error:
                    raise PortError(f"{file}: [tool.ms-port] {error}") from None
    return Settings()


def parse_codes(given: Iterable[str]) -> tuple[str, ...]:
    """Codes or their beginnings, such as `MP4`. One string may list several, with commas."""
    codes = tuple(code for text in given for code in text.upper().replace(",", " ").split())
    for code in codes:
        if not any(known.startswith(code) for known in CODES):
            raise _unknown("code", code, CODES)
    return codes


def _parse(table: Any, folder: Path) -> Settings:
    if not isinstance(table, dict):
        raise PortError("must be a table")
    version = table.pop("version", FORMAT_VERSION)
    if version != FORMAT_VERSION:
        raise PortError(f"has version {version!r}, and this ms-port reads version {FORMAT_VERSION}")
    keys = {_KEYS.get(f.name, f.name): f.name for f in fields(Settings) if f.name != "folder"}
    values: dict[str, Any] = {"verify": _parse_models(table.pop("verify", []), folder)}
    for key, value in table.items():
        if key not in keys:
            raise _unknown("key", key, [*keys, "version"])
        is_single = key in _SINGLE_KEYS
        listed = value if isinstance(value, list) and not is_single else [value]
        if not all(isinstance(item, str) for item in listed):
            wanted = "a string" if is_single else "a list of strings"
            raise PortError(f"`{key}` must be {wanted}, not {value!r}")
        parsed = _parse_values(key, listed, folder)
        values[keys[key]] = parsed[0] if is_single else parsed
    return Settings(folder, **values)


def _parse_values(key: str, values: list[str], folder: Path) -> Any:
    if key in ("select", "ignore"):
        return parse_codes(values)
    if choices := _CHOICES.get(key):
        if not values:
            raise PortError(f"`{key}` is empty; choose from {', '.join(choices)}")
        for value in values:
            if value.lower() not in choices:
                raise _unknown(key.removesuffix("s"), value, choices)
        return tuple(value.lower() for value in values)
    if key in ("exclude", "with"):
        return tuple(values)
    if key == "python":  # not resolved: an environment's interpreter is a link to another
        return [str(folder / v) if (folder / v).exists() or "/" in v else v for v in values]
    paths = tuple((folder / value).resolve() for value in values)
    for value, path in zip(values, paths):
        if key in ("source", "rules") and not path.exists():
            raise PortError(f"`{key}` names {value!r}, which does not exist")
    if key == "rules":
        return tuple(f for p in paths for f in (sorted(p.rglob("*.toml")) if p.is_dir() else [p]))
    return paths


def _parse_models(tables: Any, folder: Path) -> tuple[Model | Program, ...]:
    models: list[Model | Program] = []
    for number, table in enumerate(tables if isinstance(tables, list) else [tables], 1):
        try:
            models.append(_parse_model(table, folder))
            if models[-1].label in (model.label for model in models[:-1]):
                raise PortError(f"another is called {models[-1].label!r}; give each its own `name`")
        except PortError as error:
            raise PortError(f"`verify` entry {number}: {error}") from None
    return tuple(models)


def _parse_model(table: Any, folder: Path) -> Model | Program:
    if not isinstance(table, dict):
        raise PortError("must be a table, under [[tool.ms-port.verify]]")
    keys = _PROGRAM_KEYS if "run" in table else _MODEL_KEYS
    for key, value in table.items():
        if key not in keys:
            raise _unknown("key", key, keys)
        kinds, wanted = keys[key]
        if (
            type(value) not in kinds
            or (isinstance(value, list) and not all(isinstance(item, str) for item in value))
            or (key in ("tolerance", "steps") and not 0 < value < math.inf)
        ):
            raise PortError(f"`{key}` must be {wanted}, not {value!r}")
    if "run" in table:
        return Program(**table)
    if "model" not in table:
        raise PortError('needs `model`, such as "models.resnet:ResNet18()", or `run`')
    values = {key.replace("-", "_"): value for key, value in table.items()}
    inputs = values.get("inputs", ())
    values["inputs"] = (inputs,) if isinstance(inputs, str) else tuple(inputs)
    if "checkpoint" in values:
        values["checkpoint"] = folder / values["checkpoint"]
    return Model(**values, folder=folder)


def _unknown(what: str, value: str, choices: Collection[str]) -> PortError:
    near = difflib.get_close_matches(value, list(choices), n=1)
    advice = f"did you mean {near[0]!r}?" if near else f"choose from {', '.join(choices)}"
    return PortError(f"unknown {what} {value!r}; {advice}")

"""Reads TOML, with errors that name the file."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

from ms_port.transpiler.errors import PortError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


def parse_toml(text: str) -> dict[str, Any]:
    """Raises `ValueError`."""
    return tomllib.loads(text)


def read_toml(path: Path, failure: type[PortError] = PortError) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise failure(f"{path}: {error}") from None
    except OSError as error:
        raise failure(f"{path}: {error.strerror}") from None

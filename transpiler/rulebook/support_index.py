"""Which module of the support package defines each name. It reads the source, and imports none."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path

from ms_port.transpiler import support
from ms_port.transpiler.errors import RuleError

SUPPORT = Path(support.__file__).parent
_FLAT_FOLDERS = ("checkpoints", "core", "math", "nn", "random", "tensors", "training")
_ALL = re.compile(r"^__all__\b[^=]*= *\[(.*?)\]", re.MULTILINE | re.DOTALL)


@cache
def support_exports() -> dict[str, str | None]:
    """`ms_support.NAME` -> the module that defines NAME, or None if NAME is itself a module."""
    exports: dict[str, str | None] = {}
    for paths in (*((SUPPORT / f).rglob("*.py") for f in _FLAT_FOLDERS), SUPPORT.glob("*.py")):
        for path in sorted(paths):
            module = ".".join(path.relative_to(SUPPORT).with_suffix("").parts)
            listed = _ALL.search(path.read_text(encoding="utf-8"))
            for name in re.findall(r'"(\w+)"', listed[1]) if listed else ():
                if exports.setdefault(name, module) != module:
                    raise RuleError(f"{path}: {name} is also exported by {exports[name]}")
    for path in SUPPORT.iterdir():
        if path.suffix == ".py" or (path / "__init__.py").exists():
            exports.setdefault(path.stem, None)
    return exports

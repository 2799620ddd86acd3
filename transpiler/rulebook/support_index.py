"""Which module of the support package defines each name. It reads the source, and imports none.

A folder whose `__init__.py` has an `__all__` is a namespace, such as `ms_support.optim`, and so is
a module at the top. Elsewhere, what a module lists in `__all__` becomes `ms_support.NAME`.
"""

from __future__ import annotations

import ast
from functools import cache
from pathlib import Path

from ms_port.transpiler import support
from ms_port.transpiler.errors import RuleError

SUPPORT = Path(support.__file__).parent


@cache
def support_exports(root: Path = SUPPORT) -> dict[str, str | None]:
    """`ms_support.NAME` -> the module that defines NAME, or None if NAME is itself a module."""
    folders = sorted(path.parent for path in root.glob("*/__init__.py"))
    paths = sorted(path for path in root.glob("*.py") if path.stem != "__init__")
    exports: dict[str, str | None] = {path.stem: None for path in (*folders, *paths)}
    for folder in folders:
        if listed_names(folder / "__init__.py") is None:
            paths += sorted(folder.rglob("*.py"))
    for path in paths:
        module = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
        for name in listed_names(path) or ():
            if (first := exports.setdefault(name, module)) != module:
                raise RuleError(f"{path}: {name} is also exported by {first or 'the package'}")
    return exports


def listed_names(path: Path) -> list[str] | None:
    """A module's `__all__`. Only that is parsed, since every run asks this of every module."""
    _, found, rest = (b"\n" + path.read_bytes()).partition(b"\n__all__")
    if not found:
        return None
    written = rest.partition(b"=")[2].partition(b"]")[0].decode()
    return list(ast.literal_eval(f"{written}]"))

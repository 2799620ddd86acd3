"""Finds the model's module in the source or the port, and evaluates its expression there."""

from __future__ import annotations

import ast
import importlib
import importlib.util
import inspect
import os
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from .nested_values import Refusal
from .schema import Target

FOREIGN_FOLDERS = frozenset({"ms_support", "site-packages"})  # under the root, but not the user's
_BUILDER = "_ms_port_builder"
_MOST_NAMES = 12
_STATE_DEPTH = 5  # a class, its method, the defaults, one of them, and a list in that


def import_file(root: Path, relative: str, package: str) -> ModuleType:
    """Import a file as the project itself would, whether it is a script or in a package."""
    file = root / relative
    top = file.parent
    while top != root and (top / "__init__.py").exists():
        top = top.parent
    is_script = top == file.parent
    base = root if is_script else top
    folders = [base, root, *([root / "src"] if (root / "src").is_dir() else [])]
    sys.path[:0] = map(str, [top, *folders] if is_script else folders)
    parts = list(file.relative_to(base).with_suffix("").parts)
    if parts[-1] == "__init__":
        parts.pop()
    if base == root and import_package(root, package):
        parts.insert(0, package)
    elif not is_script:
        sys.path.append(str(file.parent))
    name = ".".join(parts)
    if parts[0] in sys.modules and not _is_under(sys.modules[parts[0]], root):
        return _import_as(f"_{file.stem}", file)  # a script called code.py or test.py
    module = importlib.import_module(name)
    if not _is_under(module, root):
        raise Refusal(f"`import {name}` finds {module.__file__}, which hides {file}; rename one")
    return module


def import_package(root: Path, package: str) -> bool:
    """Imports the root, if it is a package. A port's folder has another name than the package."""
    is_package = (root / "__init__.py").exists() and not (root / f"{package}.py").exists()
    if is_package:
        _import_as(package, root / "__init__.py")
    return is_package


def _import_as(name: str, file: Path) -> ModuleType:
    if getattr(sys.modules.get(name), "__file__", None) == str(file):
        return sys.modules[name]
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _is_under(module: ModuleType | None, root: Path) -> bool:
    places = [getattr(module, "__file__", None), *getattr(module, "__path__", ())]
    return any(place and root in (Path(place), *Path(place).parents) for place in places)


def evaluator(target: Target, extra_names: dict[str, Any]) -> Callable[[], Any]:
    """A function that evaluates the target's expression as if for the first time.

    Building a model may pop from a default argument or count its layers in a class attribute. The
    next one would then be another model, so the project is imported again.
    """
    root, function = Path(target["root"]), _compiled(target, extra_names)
    fresh = _lasting_state(root)

    def evaluate() -> Any:
        nonlocal function, fresh
        if any(fresh.get(key, state) != state for key, state in _lasting_state(root).items()):
            for name in (*_own_modules(root), _BUILDER):
                sys.modules.pop(name, None)
            with suppress(Exception):  # a library's registry may refuse the same name twice
                function = _compiled(target, extra_names)
            fresh = _lasting_state(root)
        return function()

    return evaluate


def _own_modules(root: Path) -> dict[str, ModuleType]:
    def is_own(module: ModuleType) -> bool:
        file = getattr(module, "__dict__", {}).get("__file__")
        is_inside = isinstance(file, str) and file.startswith(f"{root}{os.sep}")
        return is_inside and not FOREIGN_FOLDERS & set(Path(str(file)).relative_to(root).parts)

    return {name: module for name, module in list(sys.modules.items()) if is_own(module)}


def _lasting_state(root: Path) -> dict[tuple[str, str], Any]:
    """The plain data in the project's globals, class attributes and default arguments."""

    def data_in(value: Any, module: str, depth: int) -> Any:
        is_own = inspect.isclass(value) and value.__module__ == module
        if type(value) in (bool, int, float, str):
            return repr(value)
        if inspect.isfunction(value):
            value = (value.__defaults__, value.__kwdefaults__)
        elif is_own or (type(value).__module__ == module and not callable(value)):
            value = {k: v for k, v in getattr(value, "__dict__", {}).items() if _is_users(k)}
        if depth and isinstance(value, (list, tuple, set, dict)):
            items = value.values() if isinstance(value, dict) else value
            return [data_in(item, module, depth - 1) for item in items]
        return None

    return {
        (name, key): data_in(value, name, _STATE_DEPTH)
        for name, module in _own_modules(root).items()
        for key, value in list(vars(module).items())
        if _is_users(key)
    }


def _is_users(name: str) -> bool:
    return name == "__init__" or not name.startswith("__")


def _compiled(target: Target, extra_names: dict[str, Any]) -> Callable[[], Any]:
    root = Path(target["root"])
    module = import_file(root, target["file"], target["package"])
    names = {**extra_names, **vars(module)}
    if target["builder"]:
        builder = _import_as(_BUILDER, Path(target["builder"], "__init__.py"))
        vars(builder).update({**names, **vars(builder)})
        return builder.build  # type: ignore[no-any-return]
    tree = ast.parse(target["expression"], "<expression>", "eval")
    if not target["is_trusted"]:
        _require_own_names(tree, names, root)
    code = compile(tree, "<expression>", "eval")

    def evaluate() -> Any:
        try:
            return eval(code, names)
        except NameError as error:
            if len(traceback.extract_tb(error.__traceback__)) > 2:
                raise  # from the user's code, and not from the expression
            own = [
                n
                for n, x in names.items()
                if callable(x) and getattr(x, "__module__", "") == module.__name__
            ]
            defined = ", ".join(own[:_MOST_NAMES]) or "no class or function"
            raise NameError(f"{error} in {target['file']}, which has {defined}") from None

    return evaluate


def _require_own_names(tree: ast.AST, names: dict[str, Any], root: Path) -> None:
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            value = names.get(node.id)
            is_code = inspect.isclass(value) or inspect.isfunction(value)
            if not (is_code and _is_under(inspect.getmodule(value), root)):
                raise Refusal(
                    f"the recorded model names `{node.id}`, which the port does not define; "
                    "give the model with --model"
                )

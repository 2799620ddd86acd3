"""Sends Python's file functions, and well-known native writers, to the mirror."""

from __future__ import annotations

import builtins
import functools
import inspect
import os
import pathlib
import shutil
import sys
import threading
from collections.abc import Callable
from typing import Any

from ..wrapping import after_import, rebind
from .entries import Entry, Scan
from .mirror import Mirror

Locate = Callable[[str], str]
_READING = "access listxattr getxattr statvfs".split()
_CHANGING_ENTRIES = "unlink remove rmdir mkfifo".split()
_CHANGING_FILES = "chmod chown utime truncate setxattr".split()
_WRITING_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# By module: functions that hand a path to native code, and which argument it is
_NATIVE_WRITERS = {
    "torch": {"save": 1},
    "torch.jit": {"save": 1},
    "safetensors.torch": {"save_file": 1},
    "safetensors.numpy": {"save_file": 1},
    "cv2": {"imwrite": 0},
    "sqlite3": {"connect": 0},
}
_NATIVE_READERS = {
    "safetensors.torch": {"load_file": 0},
    "safetensors.numpy": {"load_file": 0},
    "cv2": {"imread": 0},
}
_UNTOUCHED = ("posix", "_io", "importlib._bootstrap_external", "_frozen_importlib_external")


class Redirection:
    def __init__(self, mirror: Mirror) -> None:
        self.mirror = mirror
        self._thread = threading.local()
        self._lock = threading.RLock()
        self._scandir = os.scandir
        # `inspect` looks at every folder above every module, and the mirror would slow that.
        installed = [os.path.dirname(os.__file__), *(x for x in sys.path if "site-packages" in x)]
        self._installed = tuple(f"{folder}/" for folder in installed)
        self._above_installed = {str(x) for path in installed for x in pathlib.Path(path).parents}
        os.register_at_fork(after_in_child=lambda: setattr(self, "_lock", threading.RLock()))

    def install(self) -> None:
        mirror, wrap = self.mirror, self._wrapped
        places: dict[str, dict[int, Locate]] = {
            **{name: {0: mirror.for_reading} for name in _READING},
            **{name: {0: mirror.entry} for name in _CHANGING_ENTRIES},
            **{name: {0: mirror.file} for name in _CHANGING_FILES},
            **{name: {0: mirror.entry, 1: mirror.entry} for name in ("rename", "replace")},
            **{name: {0: self._undisguised} for name in ("stat", "lstat", "readlink")},
            **{name: {0: mirror.folder} for name in ("mkdir", "chdir")},
            "link": {0: mirror.file, 1: mirror.entry},
        }
        replacements = [
            *((getattr(os, n), wrap(getattr(os, n), places[n])) for n in places if hasattr(os, n)),
            (builtins.open, self._opening(builtins.open, "mode", "r")),
            (os.open, self._opening(os.open, "flags", 0)),
            (os.listdir, self._listing(os.listdir)),
            (os.scandir, self._scanning),
            (os.symlink, self._linking(os.symlink)),
            (shutil.rmtree, self._removing(shutil.rmtree)),
        ]
        modules = [module for name, module in sys.modules.items() if name not in _UNTOUCHED]
        if accessor := getattr(pathlib, "_normal_accessor", None):  # before Python 3.11
            vars(accessor).update(
                {n: getattr(type(accessor), n) for n in dir(accessor) if n[0] != "_"}
            )
            modules.append(accessor)
        rebind(modules, replacements)
        for table, locate in (
            (_NATIVE_WRITERS, mirror.file),
            (_NATIVE_READERS, mirror.for_reading),
        ):
            for name, functions in table.items():
                after_import(name, functools.partial(self._wrap_all, functions, locate))

    def _wrap_all(self, functions: dict[str, int], locate: Locate, module: Any) -> None:
        for name, position in functions.items():
            if hasattr(module, name):
                setattr(module, name, self._wrapped(getattr(module, name), {position: locate}))

    def _located(self, path: Any, locate: Locate) -> Any:
        if getattr(self._thread, "is_direct", False):
            return path
        if not isinstance(path, (str, bytes, os.PathLike)) or path in ("", b"", ":memory:"):
            return path
        if locate == self._undisguised and isinstance(path, str):
            if path in self._above_installed or f"{path}/".startswith(self._installed):
                return path
        place = self._directly(self.mirror.place, os.fsdecode(path))
        return path if place is None else self._directly(locate, place)

    def _directly(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        was_direct, self._thread.is_direct = getattr(self._thread, "is_direct", False), True
        try:
            with self._lock:
                return function(*args, **kwargs)
        finally:
            self._thread.is_direct = was_direct

    def _wrapped(self, function: Callable[..., Any], places: dict[int, Locate]) -> Any:
        try:
            names = list(inspect.signature(function).parameters)
        except ValueError:  # some native functions have none
            names = ["path"]

        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            if any(name.endswith("dir_fd") and kwargs[name] is not None for name in kwargs):
                return function(*args, **kwargs)
            given, paths = list(args), {}
            for position, locate in places.items():
                holder: Any = given if position < len(given) else kwargs
                key = position if holder is given else "".join(names[position : position + 1])
                if holder is given or key in kwargs:
                    path, holder[key] = holder[key], self._located(holder[key], locate)
                    paths[str(holder[key])] = path
            try:
                return function(*given, **kwargs)
            except OSError as error:
                error.filename = paths.get(str(error.filename), error.filename)
                raise

        return _Function(call)

    def _opening(self, function: Callable[..., Any], keyword: str, default: Any) -> Any:
        reading = self._wrapped(function, {0: self.mirror.for_reading})
        changing = self._wrapped(function, {0: self.mirror.file})
        emptying = self._wrapped(function, {0: lambda place: self.mirror.file(place, False)})

        def call(*args: Any, **kwargs: Any) -> Any:
            mode = args[1] if len(args) > 1 else kwargs.get(keyword, default)
            if isinstance(mode, int):
                writes, empties = mode & _WRITING_FLAGS, mode & os.O_TRUNC
            else:
                writes, empties = len(set(mode) & set("wax+")), "w" in mode
            opened = (emptying if empties else changing if writes else reading)(*args, **kwargs)
            raw = getattr(opened, "buffer", opened)
            raw = getattr(raw, "raw", raw)
            if args and not writes and isinstance(getattr(raw, "name", None), str):
                raw.name = os.fspath(args[0])
            return opened

        return _Function(call)

    def _undisguised(self, place: str) -> str:
        """A link that stands for a file must not look like a link."""
        return self.mirror.original(self.mirror.for_reading(place)) or place

    def _listing(self, function: Callable[..., Any]) -> Any:
        """Sorted, since a port's copy of a folder lists its files in another order."""
        located = self._wrapped(function, {0: self.mirror.for_reading})
        return _Function(lambda path=".": sorted(located(path)))

    def _scanning(self, path: Any = ".") -> Any:
        if isinstance(path, (int, bytes)) or getattr(self._thread, "is_direct", False):
            return self._scandir(path)
        return Scan([Entry(os.fspath(path or "."), name) for name in os.listdir(path)])

    def _linking(self, function: Callable[..., Any]) -> Any:
        def inside(place: str) -> str:
            return place

        relative = self._wrapped(function, {1: self.mirror.entry})
        absolute = self._wrapped(function, {0: inside, 1: self.mirror.entry})
        return lambda src, *args, **kwargs: (absolute if os.path.isabs(src) else relative)(
            src, *args, **kwargs
        )

    def _removing(self, function: Callable[..., Any]) -> Any:
        def call(path: Any, *args: Any, **kwargs: Any) -> Any:
            place = self._located(path, self.mirror.entry)
            if os.path.isdir(place) and self._directly(self.mirror.original, os.fspath(place)):
                return os.unlink(place)
            return self._directly(function, place, *args, **kwargs)

        return call


class _Function:
    """Like the native function that it replaces, it does not become a method in a class."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self._function = function

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._function(*args, **kwargs)

"""Writes a conversion to disk, or shows it as a diff."""

from __future__ import annotations

import difflib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from ms_port.transpiler.conversion import Conversion, StrPath
from ms_port.transpiler.errors import PortError
from ms_port.transpiler.project.files import common_root


def default_output(paths: Sequence[Path]) -> Path:
    """`src_ms` for the folder `src`, and `model_ms` for the lone file `model.py`."""
    if len(paths) == 1 and paths[0].is_file():
        return paths[0].with_name(f"{paths[0].stem}_ms")
    root = common_root(paths)
    return root.parent / f"{root.name}_ms"


def write_tree(conversion: Conversion, folder: StrPath) -> None:
    """Write the port into `folder`, with a copy of every file that is not Python."""
    root, out = conversion.tree.root, Path(folder).resolve()
    if out == root:
        raise PortError(f"{folder} is the input itself; use --in-place to overwrite it")
    inputs = {root / path for path in (*conversion.tree.sources, *conversion.tree.others)}
    for path in (*conversion.tree.sources, *conversion.tree.others):
        if out / path in inputs:
            raise PortError(f"writing to {folder} would overwrite the input file {out / path}")
    for path in conversion.tree.others:
        _replace(out / path, partial(_copy, root / path))
    for file in conversion.files:
        write_file(out / file.path, file.content, like=root / file.path)
    _write_support(conversion, out)


def write_in_place(conversion: Conversion) -> None:
    root = conversion.tree.root
    _write_support(conversion, root)
    for file in conversion.files:
        if file.changed:
            write_file(root / file.path, file.content, like=root / file.path)


def unified_diff(conversion: Conversion) -> Iterator[bytes]:
    """The changes to the user's files. The support package is left out."""
    for file in conversion.files:
        old, new = (data.splitlines(keepends=True) for data in (file.original, file.content))
        before, after = (os.fsencode(f"{side}/{file.path}") for side in "ab")
        for line in difflib.diff_bytes(difflib.unified_diff, old, new, before, after):
            yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _write_support(conversion: Conversion, out: Path) -> None:
    for path, content in conversion.support_for(out).items():
        write_file(out / path, content)


def write_file(path: Path, content: bytes, like: Path | None = None) -> None:
    def fill(scratch: Path) -> None:
        scratch.write_bytes(content)
        if like:
            shutil.copymode(like, scratch)

    _replace(path, fill)


def _copy(source: Path, target: Path) -> None:
    if source.is_symlink():
        target.symlink_to(source.resolve())
    else:
        shutil.copy2(source, target)


def _replace(path: Path, fill: Callable[[Path], None]) -> None:
    """The file appears whole or not at all."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".ms-port-") as folder:
            fill(Path(folder) / "new")
            os.replace(Path(folder) / "new", path)
    except OSError as error:
        raise PortError(f"cannot write {path}: {error.strerror or error}") from None

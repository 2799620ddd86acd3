"""What a port holds of the libraries that were converted with it."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from ms_port.transpiler.errors import PortError
from ms_port.transpiler.output.contents import Copy, Text, is_executable
from ms_port.transpiler.output.manifest import Entry
from ms_port.transpiler.pipeline.conversion import Conversion
from ms_port.transpiler.source.files import join_path


class LibraryFile(NamedTuple):
    content: Text | Copy
    entry: Entry


def library_files(conversion: Conversion, own_files: Collection[str]) -> dict[str, LibraryFile]:
    """By their paths in the port."""
    files = {}
    for library in conversion.libraries:
        contents: dict[str, Text | Copy] = {path: Copy(file) for path, file in library.data.items()}
        contents |= {path: Text(code) for path, code in library.files.items()}
        for path, content in contents.items():
            name = join_path(conversion.library_folder, path)
            if name in own_files:
                raise PortError(
                    f"nothing was written: the project has {name}, and the port needs that name "
                    f"for {library.label}; rename yours"
                )
            entry = Entry(
                digest=content.digest,
                executable=bool(content.source and is_executable(content.source)),
                library=library.name,
                version=library.version,
            )
            files[name] = LibraryFile(content, entry)
    return files

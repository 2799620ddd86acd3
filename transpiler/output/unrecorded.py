"""Recognises what ms-port wrote where no manifest says so: in place, or before it kept digests."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from ms_port.transpiler.bundle.package import names_provided, write_package
from ms_port.transpiler.output.contents import Text, digest_at, digest_of, is_plain_file
from ms_port.transpiler.output.earlier_support import EARLIER_MODULES
from ms_port.transpiler.output.manifest import Entry
from ms_port.transpiler.pipeline.conversion import Conversion

_ONLY_EXPORTS = re.compile(
    r'"""[^\n]*"""\n\n'
    r"(?:from mindspore import __version__ as _release\n\nif .*\n    raise .*\n\n)?"
    r"(?:from \.[\w.]* import (?:[\w, ]+|\([\w,\s]+\))\n)*"
    r'\n__all__ = \[[\w",\s]*\]\n'
)


def with_recognised(
    conversion: Conversion, port: Path, entries: Mapping[str, Entry]
) -> dict[str, Entry]:
    """The manifest's entries, and one for each file without a digest that holds no edit."""
    found = {}
    if not any(entry.digest or entry.pending for entry in entries.values()):
        found = unedited_support(conversion, port)
        for file in conversion.files:
            # Notebooks, stubs and scripts without a suffix used to be copied.
            if not file.path.endswith(".py") and Text(file.original).is_at(port / file.path):
                found[file.path] = digest_of(file.original)
    return {**entries, **{name: Entry(digest=digest) for name, digest in found.items()}}


def unedited_support(conversion: Conversion, port: Path) -> dict[str, str]:
    """The digests of the support package's modules that are as ms-port wrote them."""
    package = port / conversion.support_path
    rebuilt = write_package(conversion.select_support(names_provided(package)))
    found = {}
    for path in package.rglob("*.py") if rebuilt else ():
        name, digest = path.relative_to(package).as_posix(), digest_at(path)
        if not (digest and is_plain_file(path)):
            continue
        if name == "__init__.py":
            is_unedited = bool(_ONLY_EXPORTS.fullmatch(path.read_text("utf-8", "replace")))
        else:
            is_current = name in rebuilt and digest == digest_of(rebuilt[name])
            is_unedited = is_current or digest.startswith(EARLIER_MODULES)
        if is_unedited:
            found[f"{conversion.support_path}/{name}"] = digest
    return found

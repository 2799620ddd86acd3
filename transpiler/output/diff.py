"""Shows a conversion as a patch."""

from __future__ import annotations

import difflib
import io
import os
from collections.abc import Iterator

from ms_port.transpiler.pipeline.conversion import Conversion


def unified_diff(conversion: Conversion) -> Iterator[bytes]:
    """The changes to the user's files. The support package is left out."""
    for file in conversion.files:
        # For git and patch only LF ends a line, so `splitlines` would not do.
        old, new = (io.BytesIO(data).readlines() for data in (file.original, file.content))
        before, after = (os.fsencode(f"{side}/{file.path}") for side in "ab")
        for line in difflib.diff_bytes(difflib.unified_diff, old, new, before, after):
            yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"

"""The lines of a file for showing to people, even if it is not valid Python."""

from __future__ import annotations

import io
import re
import tokenize


def text_lines(data: bytes) -> list[str]:
    try:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(data.replace(b"\r", b"\n")).readline)
        text = data.decode(encoding, "replace")
    except (SyntaxError, LookupError, UnicodeError):
        text = data.decode("utf-8", "replace")
    # Not `splitlines`, which also breaks at form feeds, where Python does not.
    lines = re.split(r"\r\n|\r|\n", text)
    return lines if lines[-1] else lines[:-1]

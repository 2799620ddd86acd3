"""The lines of a file, even if it is not valid Python."""

from __future__ import annotations

import codecs
import io
import tokenize

_HEAD_BYTES = 2000


def split_lines(text: str) -> list[str]:
    """Each with its line end."""
    # Not `splitlines`, which also breaks at form feeds, where Python does not.
    return io.StringIO(text, newline="").readlines()


def declared_encoding(data: bytes) -> str:
    """Raises `SyntaxError` if the coding line names an unknown one."""
    mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    # Python accepts a coding line that has other text, in the encoding that it names, beside it.
    head = data.removeprefix(mark)[:_HEAD_BYTES].decode("ascii", "replace")
    lines = [line.rstrip("\r\n").encode() + b"\n" for line in split_lines(head)[:2]]
    return tokenize.detect_encoding(io.BytesIO(mark + b"".join(lines)).readline)[0]


def text_lines(data: bytes) -> list[str]:
    """For showing to people, without line ends."""
    try:
        is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = data.decode("utf-16" if is_wide else declared_encoding(data), "replace")
    except (SyntaxError, LookupError, UnicodeError):
        text = data.decode("utf-8", "replace")
    return [line.rstrip("\r\n") for line in split_lines(text)]

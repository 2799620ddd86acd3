"""Moves whole lines, with every pass's edits to them, once the file has been rendered."""

from __future__ import annotations

import re

from ms_port.transpiler.rewrite.engine.edits import Edits
from ms_port.transpiler.source.python_file import Source

# No Python source holds a NUL.
_CUT = re.compile(r"\0cut(\d+)\0(.*?)\0end\0", re.DOTALL)
_PASTE = re.compile(r"\0paste(\d+),([ \t]*),([ \t]*)\0")


def cut(source: Source, edits: Edits, lines: range, indent: str) -> str:
    """Remove the lines, and return a mark that stands for them with the new `indent`."""
    start, end = source.line_starts[lines.start - 1], source.line_starts[lines.stop - 1]
    gap = "" if source.text[end - 1] in "\r\n" else source.newline
    # After the lines that follow one statement, and before those that lead up to the next
    edits.replace_text(start, start, f"\0cut{start}\0", order=0.5)
    edits.replace_text(end, end, f"{gap}\0end\0", order=0)
    return f"\0paste{start},{source.indent(lines.start)},{indent}\0"


def with_comments(source: Source, lines: range) -> range:
    """The lines, and the comments directly above them."""
    first = lines.start
    while first > 1 and source.lines[first - 2].startswith(f"{source.indent(lines.start)}#"):
        first -= 1
    return range(first, lines.stop)


def apply_moves(text: str) -> str:
    moved = dict(_CUT.findall(text))

    def paste(mark: re.Match[str]) -> str:
        key, old, new = mark.groups()
        return re.sub(rf"(?m)^{old}(?=[^\r\n])", new, moved[key])

    return _PASTE.sub(paste, _CUT.sub("", text)) if moved else text

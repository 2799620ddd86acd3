"""What a job leaves in its folder as it goes, so that even a segfault can be explained."""

from __future__ import annotations

import json
import re
import traceback
from pathlib import Path
from typing import Any

from .nested_values import Refusal

RESULT, STAGE, ERROR, STACK, LOG = "result.json", "stage.json", "error.json", "stack.txt", "log.txt"
_STAGE_SIZE = 1024
_LONGEST_SUMMARY = 400


def summary_of(error: BaseException) -> str:
    """One line. MindSpore follows its messages with pages of C++ frames."""
    text = re.sub(r"\A-{10,}\n- (.*)\n-{10,}", r"\1", str(error).strip())  # a framed heading
    text = re.split(r"\n\s*(?:-{10,}|The function call stack)", text)[0]
    text = " ".join(text.split())
    if len(text) > _LONGEST_SUMMARY:
        text = text[:_LONGEST_SUMMARY] + "..."
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


class Journal:
    def __init__(self, folder: str) -> None:
        self.folder = Path(folder)
        self._stage: dict[str, str | None] = {}
        self._file = (self.folder / STAGE).open("wb", buffering=0)

    def enter(self, activity: str, phase: str | None = None) -> None:
        self._stage = {"activity": activity, "phase": phase}
        self.at(None)

    def at(self, submodule: str | None) -> None:
        self._file.seek(0)
        text = json.dumps({**self._stage, "submodule": submodule})
        self._file.write(text.ljust(_STAGE_SIZE).encode())
        self._file.truncate()

    def save(self, result: Any, name: str = RESULT) -> None:
        unfinished = self.folder / "unfinished"
        unfinished.write_text(json.dumps(result))
        unfinished.replace(self.folder / name)

    def fail(self, error: BaseException) -> None:
        frames = [(f.filename, f.lineno) for f in traceback.extract_tb(error.__traceback__)]
        if isinstance(error, SyntaxError) and error.filename:
            frames.append((error.filename, error.lineno))
        # The graph compiler lists the lines that it was at in its message, outermost first.
        listed = re.findall(r"In file ([^\n]+?\.py)[:(](\d+)", str(error))
        frames += [(file, int(line)) for file, line in listed]
        details = {
            "summary": str(error) if isinstance(error, Refusal) else summary_of(error),
            "is_refusal": isinstance(error, Refusal),
            "missing_module": error.name if isinstance(error, ModuleNotFoundError) else None,
            "frames": frames,
            "traceback": "".join(traceback.format_exception(None, error, error.__traceback__)),
        }
        self.save(details, ERROR)

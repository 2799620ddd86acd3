"""The findings that a project has accepted for now, so that only new ones fail a check.

An entry names its line by text and not by number, so it survives lines being moved or indented.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from ms_port.transpiler.atomic import write_file
from ms_port.transpiler.checking.problems import Problem, Selection
from ms_port.transpiler.errors import PortError

FORMAT_VERSION = 1
# Without this key, a baseline is from a release that read only .py files and lacked these codes.
_ALL_FILES = "all_files"
_LATER_CODES = ("MP603", "MP604", "MP605", "MP606", "MP607")


class _Entry(NamedTuple):
    path: str  # from the baseline's folder
    code: str
    source: str


class _Stored(NamedTuple):
    entries: Counter[_Entry]
    covers_all_files: bool


class Comparison(NamedTuple):
    new: list[Problem]
    unreached: int = 0  # how many pass only because the baseline could not have held them


def compare(baseline: Path, problems: Sequence[Problem]) -> Comparison:
    (allowed, covers_all_files), unlisted = _read(baseline), []
    for problem in problems:
        entry = _entry(baseline, problem)
        allowed[entry] -= 1
        if allowed[entry] < 0:
            unlisted.append(problem)
    new = [problem for problem in unlisted if covers_all_files or _was_always_reported(problem)]
    return Comparison(new, len(unlisted) - len(new))


def update_baseline(
    baseline: Path, problems: Sequence[Problem], checked: Collection[Path], selection: Selection
) -> None:
    """Accept `problems`. Entries stay for other codes, and outside the `checked` paths."""
    entries = Counter(_entry(baseline, problem) for problem in problems)
    looked_at = {path.resolve() for path in checked}
    old = _read(baseline) if baseline.exists() else _Stored(Counter(), covers_all_files=True)
    for entry, count in old.entries.items():
        file = (baseline.parent / entry.path).resolve()
        was_checked = not looked_at.isdisjoint((file, *file.parents)) and entry.code in selection
        if file.exists() and not was_checked:
            entries[entry] = count
    is_whole = all(path.is_dir() for path in checked) and not selection.select
    _write(baseline, _Stored(entries, old.covers_all_files or is_whole))


def _was_always_reported(problem: Problem) -> bool:
    return problem.file.suffix == ".py" and problem.finding.code not in _LATER_CODES


def _write(path: Path, stored: _Stored) -> None:
    """One entry a line keeps diffs and merges readable."""
    entries = sorted(stored.entries.items())
    rows = [json.dumps({**entry._asdict(), "count": n}) for entry, n in entries]
    body = ",".join(f"\n  {row}" for row in rows)
    head = f'"version": {FORMAT_VERSION}, "{_ALL_FILES}": {json.dumps(stored.covers_all_files)}'
    write_file(path, f'{{{head}, "findings": [{body}\n]}}\n'.encode())


def _entry(baseline: Path, problem: Problem) -> _Entry:
    return _Entry(
        problem.path_from(baseline.parent.resolve()), problem.finding.code, problem.source
    )


def _read(path: Path) -> _Stored:
    entries: Counter[_Entry] = Counter()
    try:
        stored = json.loads(path.read_bytes())
        if stored["version"] != FORMAT_VERSION:
            raise PortError(
                f"{path}: this baseline has version {stored['version']!r},"
                f" and this ms-port reads version {FORMAT_VERSION}"
            )
        for row in stored["findings"]:
            entries[_Entry(*(str(row[key]) for key in _Entry._fields))] += int(row["count"])
    except FileNotFoundError:
        raise PortError(f"{path}: no such baseline; write it with --update-baseline") from None
    except OSError as error:
        raise PortError(f"{path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError):
        raise PortError(f"{path}: this is not an ms-port baseline") from None
    return _Stored(entries, stored.get(_ALL_FILES) is True)

"""The findings that a project has accepted for now, so that only new ones fail a check.

An entry names its line by text and not by number, so it survives lines being moved or indented.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from ms_port.transpiler.checking.problems import Problem, Selection
from ms_port.transpiler.errors import PortError
from ms_port.transpiler.output import write_file

FORMAT_VERSION = 1


class _Entry(NamedTuple):
    path: str  # from the baseline's folder
    code: str
    source: str


def new_problems(baseline: Path, problems: Sequence[Problem]) -> list[Problem]:
    allowed, new = _read(baseline), []
    for problem in problems:
        entry = _entry(baseline, problem)
        allowed[entry] -= 1
        if allowed[entry] < 0:
            new.append(problem)
    return new


def update_baseline(
    baseline: Path, problems: Sequence[Problem], checked: Collection[Path], selection: Selection
) -> None:
    """Accept `problems`. Entries stay for other codes, and outside the `checked` paths."""
    entries = Counter(_entry(baseline, problem) for problem in problems)
    looked_at = {path.resolve() for path in checked}
    for entry, count in _read(baseline).items() if baseline.exists() else ():
        file = (baseline.parent / entry.path).resolve()
        was_checked = not looked_at.isdisjoint((file, *file.parents)) and entry.code in selection
        if file.exists() and not was_checked:
            entries[entry] = count
    # One entry a line keeps diffs and merges readable.
    rows = [json.dumps({**entry._asdict(), "count": n}) for entry, n in sorted(entries.items())]
    body = ",".join(f"\n  {row}" for row in rows)
    write_file(baseline, f'{{"version": {FORMAT_VERSION}, "findings": [{body}\n]}}\n'.encode())


def _entry(baseline: Path, problem: Problem) -> _Entry:
    return _Entry(
        problem.path_from(baseline.parent.resolve()), problem.finding.code, problem.source
    )


def _read(path: Path) -> Counter[_Entry]:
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
    return entries

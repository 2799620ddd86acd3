"""The docs pages that are generated from the rules.

python -m ms_port.transpiler.report.reference_pages docs
"""

from __future__ import annotations

import ast
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from ms_port.transpiler.rulebook.book import Rulebook
from ms_port.transpiler.rulebook.loading import load_rulebook
from ms_port.transpiler.rulebook.model import Limitation, Rule

_GENERATED = (
    "Generated from `rules/` by `python -m ms_port.transpiler.report.reference_pages docs`."
)


def pages(book: Rulebook) -> dict[str, str]:
    return {"limitations.md": _limitations(book), "supported.md": _supported(book)}


def _limitations(book: Rulebook) -> str:
    limitations = dict.fromkeys(item for listed in book.limitations.values() for item in listed)
    warnings = [
        [item.code, _code(item.api), _condition(item), item.message, item.remedy, item.evidence]
        for item in sorted(limitations, key=lambda item: (item.code, item.api))
    ]
    rows = [
        [
            _code([row.api]),
            row.limit,
            " and ".join(["lifted"] * bool(row.lifted_by) + ["warns"] * bool(row.warns)),
            _code(example.code for example in (*row.lifted_by, *row.warns)),
        ]
        for row in sorted(book.catalogue, key=lambda row: row.api)
    ]
    notes = [[_code([rule.name]), rule.note] for rule in _rules(book) if rule.note]
    return f"""\
# Limitations

{_GENERATED}

Only CPU is measured. Whatever is said of Ascend or GPU comes from MindSpore's documentation.

## Calls that get a warning

A call is flagged unless the source shows that the condition is false.

{_table(["Code", "Calls", "When", "Limit", "Remedy", "Evidence"], warnings)}

## MindSpore's published Tensor limitations

The list describes an older MindSpore. A limit is *lifted* if the port of the example matches
PyTorch in both modes on CPU.

{_table(["Method", "Limit", "State", "Examples"], rows)}

## Differences that get no warning

Where MindSpore differs only on NaN, infinity, empty input or exactly at a kink, the port keeps the
plain MindSpore call: a warning would land on almost every line, and matching would slow every port.
These rules have such a note.

{_table(["Call", "Note"], notes)}
"""


def _supported(book: Rulebook) -> str:
    by_file = defaultdict(list)
    for rule in _rules(book):
        by_file[rule.file].append([_code([rule.name, *rule.also]), _code([_usual_form(rule)])])
    sections = "\n\n".join(
        f"## {file.replace('_', ' ').capitalize()}\n\n{_table(['PyTorch', 'MindSpore'], rows)}"
        for file, rows in sorted(by_file.items())
    )
    return f"""\
# Supported names

{_GENERATED}

Each row shows one MindSpore form. `ms-port explain NAME` shows them all, with their limits.
In-place methods use the rule of the name without the underscore.

{sections}
"""


def _rules(book: Rulebook) -> list[Rule]:
    return sorted(set(book.rules.values()), key=lambda rule: rule.name)


def _usual_form(rule: Rule) -> str:
    """The last form that is plain MindSpore, or else the most general one."""
    spelled = [ast.unparse(to) for to in (*(form.to for form in rule.forms), rule.rename) if to]
    plain = [text for text in spelled if "ms_support" not in text]
    return (plain or spelled or ["as written"])[-1]


def _condition(limitation: Limitation) -> str:
    parts = [_code([ast.unparse(limitation.when)])] if limitation.when else []
    parts += [f"{mode} mode" for mode in limitation.modes]
    parts += [f"on {' or '.join(limitation.devices)}"] * bool(limitation.devices)
    parts += ["with gradients"] * limitation.gradient
    return ", ".join(parts) or "always"


def _code(texts: Iterable[str]) -> str:
    return ", ".join(f"`{text}`" for text in texts)


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    cells = ([" ".join(cell.split()).replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


if __name__ == "__main__":
    for name, text in pages(load_rulebook()).items():
        Path(sys.argv[1], name).write_text(text, encoding="utf-8")

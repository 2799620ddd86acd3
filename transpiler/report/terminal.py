"""What the commands say in a terminal while they work and when they are done."""

from __future__ import annotations

import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath

from ms_port.transpiler.analysis.training.plan import TrainingPlan
from ms_port.transpiler.findings import SEVERITIES, Finding
from ms_port.transpiler.pipeline.conversion import Conversion
from ms_port.transpiler.pipeline.libraries import PortedLibrary
from ms_port.transpiler.wording import count_of

_MOST_FINDINGS = 20  # past this, they are counted by code
_MOST_UNCOMMENTED = 50
MOST_NAMES = 10


def summary(conversion: Conversion, source: PurePath, port: PurePath | None) -> Iterator[str]:
    """`source` is the input's root, as the user would spell it."""
    files, findings = conversion.files, conversion.findings
    uses = sum(sum(file.converted.values()) for file in files)
    changed = sum(file.changed for file in files)
    where = f", written to {port}{os.sep}" if port else ""
    among = f"{changed} of {count_of(len(files), 'file')}"
    yield f"Converted {count_of(uses, 'use')} of torch in {among}{where}."
    if packages := conversion.packages_needed:
        yield f"Besides MindSpore, the port needs: pip install {' '.join(packages)}"
    if findings:
        places = len({finding.path for finding in findings})
        verb = "needs" if len(findings) == 1 else "need"
        yield f"{count_of(len(findings), 'place')} in {count_of(places, 'file')} {verb} a person:"
        yield from _findings(conversion, source)
    else:
        yield f"Nothing{' in your code' * bool(conversion.libraries)} needs a person."
    yield from library_summary(conversion.libraries)
    plan = conversion.training
    yield from _gradient_style(plan, source)
    yield from filter(None, [conversion.book.caveat])
    if conversion.options.mode == "graph" and changed:
        yield "The port runs in PyNative mode. For GRAPH mode, start your program with:"
        yield "  import mindspore as ms; ms.set_context(mode=ms.GRAPH_MODE)"


def library_summary(libraries: Sequence[PortedLibrary]) -> Iterator[str]:
    """Few programs run much of a library, so its findings are only counted."""
    for library in libraries:
        counts = Counter(finding.explanation.severity for finding in library.findings)
        kinds = [
            f"{SEVERITIES[key].label.lower()}: {counts[key]:,}" for key in SEVERITIES if counts[key]
        ]
        found = f"{count_of(len(library.findings), 'finding')} ({', '.join(kinds)})"
        files = count_of(len(library.files), "file")
        yield f"With {library.label}: {files}, {found if kinds else 'no finding'}."
        yield from (f"  Warning: {warning}." for warning in library.warnings)
    if any(library.findings for library in libraries):
        yield "Those lines raise or warn if your program reaches them. --report lists them."


def unreached_by_baseline(count: int) -> Iterator[str]:
    findings = count_of(count, "finding")
    yield f"Passed over {findings} that the ms-port which wrote the baseline did not look for."
    yield "Run with --update-baseline to record them; after that, new ones fail the check."


def check_summary(files: int, new: int, accepted: int) -> str:
    found = count_of(new, "new finding" if accepted else "finding") if new else "nothing to report"
    rest = f", and {accepted:,} in the baseline" if accepted else ""
    return f"Checked {count_of(files, 'file')}: {found}{rest}."


def progress_line(done: int, total: int) -> None:
    text = f"Converting {done * 100 // total:3}%"
    sys.stderr.write(f"\r{text}" if done < total else f"\r{' ' * len(text)}\r")
    sys.stderr.flush()


def _findings(conversion: Conversion, source: PurePath) -> Iterator[str]:
    """Those that have no comment in the port come first, since a search would not find them."""
    marked = {file.path for file in conversion.files} - {each.path for each in conversion.failures}
    findings = conversion.findings
    uncommented = [finding for finding in findings if finding.path not in marked]
    commented = [finding for finding in findings if finding.path in marked]
    yield from listed((located(finding, source) for finding in uncommented), _MOST_UNCOMMENTED)
    if len(commented) <= _MOST_FINDINGS:
        yield from (f"  {located(finding, source)}" for finding in commented)
        return
    for code, count in Counter(finding.code for finding in commented).most_common():
        first = next(finding for finding in commented if finding.code == code)
        yield f"  {located(first, source)}"
        if count > 1:
            yield f"    and {count - 1:,} more of {code}: {first.explanation.title}"
    yield 'To see them all, search the port for "# ms-port:", or run `ms-port check`.'


def located(finding: Finding, source: PurePath) -> str:
    return f"{source / finding.path}:{finding.line}:{finding.column}: {finding.text}"


def listed(lines: Iterable[str], most: int) -> Iterator[str]:
    indented = [f"  {line}" for line in lines]
    yield from indented[:most]
    if len(indented) > most:
        yield f"  and {len(indented) - most:,} more"


def _gradient_style(plan: TrainingPlan, source: PurePath) -> Iterator[str]:
    if plan.steps:
        paths = sorted(str(source / steps[0].path) for steps in plan.steps.values())
        where = f" in {', '.join(paths)}" if plan.tapes else ""
        yield f"Gradients{where} use value_and_grad: each forward pass fits in one function."
    if plan.tapes:
        which = "Other gradients" if plan.steps else "Gradients"
        yield f"{which} use the tape, around models that GRAPH mode compiles, because:"
    reasons = dict.fromkeys(plan.tapes.values())
    yield from listed((f"{source / r.path}:{r.line}: {r.text}" for r in reasons), MOST_NAMES)

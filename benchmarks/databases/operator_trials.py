"""Converts the samples of operators, runs the ports, and says how each sample ends."""

import contextlib
import re
from collections import Counter

from databases.operator_invariants import compare, only_spreads
from databases.operator_samples import HEAD
from databases.operator_worker import Worker
from parity.ports import port_folder

MATCH, WARNED, CLEAR, CRASH, SPREAD, SILENT, NO_REFERENCE = OUTCOMES = (
    "match",
    "warned",
    "clear error",
    "unclear crash",
    "NaN spreads",
    "silent difference",
    "no reference",
)
ABOUT_GRADIENTS = "MP204"  # which excuses no wrong value


class Program:
    """One operator's source file, with a function for each distinct call."""

    def __init__(self, number, name, samples, typing):
        self.name, self.samples, self.typing = name, samples, typing
        self.module = f"op{number}_" + re.sub(r"\W", "_", name)
        self.text, self.lines, self.calls = HEAD, {}, []
        functions = {}
        for sample in self.runnable():
            key = sample.function("", typing)
            if key not in functions:
                function = functions[key] = f"call{len(functions)}"
                start = self.text.count("\n") + 1
                self.text += f"\n\n{sample.function(function, typing)}"
                self.lines[function] = range(start, self.text.count("\n") + 1)
            is_differentiated = sample.data == "empty gradient"
            self.calls.append((functions[key], list(sample.arrays.values()), is_differentiated))

    def runnable(self):
        return [sample for sample in self.samples if not sample.obstacle]


def run_trials(samples_by_name, folder, typing=""):
    """Yields each name with its results: a tally for each dtype and form."""
    programs = [
        Program(number, name, samples, typing)
        for number, (name, samples) in enumerate(samples_by_name.items())
    ]
    source, port = folder / "source", folder / "port"
    source.mkdir(parents=True)
    for program in programs:
        (source / f"{program.module}.py").write_text(program.text)
    findings = {file.path: file.findings for file in port_folder(source, port, "pynative").files}
    with contextlib.closing(Worker(port)) as worker:
        for program in programs:
            replies = worker.run(program.module, program.calls)
            yield program.name, _tallies(program, replies, findings[f"{program.module}.py"])


def _tallies(program, replies, findings):
    tallies = {}

    def add(sample, outcome, detail, *labels):
        tally = tallies.setdefault(
            sample.group(program.typing), {"counts": Counter(), "failures": []}
        )
        tally["counts"].update([outcome, *labels])
        # PyTorch rejects some samples in the other forms, which says nothing about a port.
        if outcome != MATCH and (outcome != NO_REFERENCE or sample.form == "function"):
            tally["failures"].append({"outcome": outcome, "sample": str(sample), "detail": detail})

    for sample in program.samples:
        if sample.obstacle:
            add(sample, NO_REFERENCE, sample.obstacle)
    for sample, (function, *_), reply in zip(program.runnable(), program.calls, replies):
        status, got, warnings = reply
        warnings += [
            finding.text
            for finding in findings
            if finding.line in program.lines[function] and finding.code != ABOUT_GRADIENTS
        ]
        problem, method = compare(program.name, sample, got) if status == "ok" else (got, None)
        if not problem:
            add(sample, MATCH, "", f"by {method}", *["with a warning"] * bool(warnings))
        elif warnings:
            add(sample, WARNED, f"{warnings[0]:.150} | {problem:.150}")
        elif status == "ok" and sample.data == "non-finite" and only_spreads(sample.want, got):
            add(sample, SPREAD, problem)
        else:
            add(sample, {"ok": SILENT, "refused": CLEAR}.get(status, CRASH), problem)
    return tallies

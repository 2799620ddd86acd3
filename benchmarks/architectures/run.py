"""Builds a small model of each architecture of a library, on PyTorch and in a port, and compares.

    python benchmarks/architectures/run.py timm torchvision --keep DIR [-k NAME] [--python PYTHON]

A suite is a PyTorch file in suites/. Its CASES map each name to a function that returns a model and
its arguments, as a tuple or a dict; or else a dict of results that it has computed itself. It is
converted `--with all --random pytorch`, and the port runs with torch hidden. With --keep, PyTorch's
results are computed only once.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

import ms_port

HERE = Path(__file__).resolve().parent
SUITES = {path.stem.removesuffix("_models"): path for path in (HERE / "suites").glob("*.py")}
PARTS = ("initial weights", "outputs", "training outputs", "gradients", "buffers")
TOLERANCE = 1e-4  # of a tensor's norm
NOISE_FACTOR = 10  # times what PyTorch's own result moves when the weights move in their last bits
TOO_NOISY = 0.02  # with more noise than this, agreement would show little


class Worker:
    """Runs cases in one process, and starts another if a case kills it."""

    def __init__(self, python: str, side: str, folder: Path, suite: str, results: Path) -> None:
        script = folder / "observe.py"
        self.command = [python, str(HERE / "launch.py"), side, str(script), suite, str(results)]
        self.log, self.process = results / f"{side}.log", None

    def ask(self, request: str) -> dict:
        if self.process is None:
            env = {"OMP_NUM_THREADS": "1", "GLOG_v": "3", **os.environ, "HF_HUB_OFFLINE": "1"}
            with self.log.open("a") as log:
                pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
                self.process = subprocess.Popen(
                    self.command, text=True, env=env, cwd=self.log.parent, **pipes
                )
        print(request, file=self.process.stdin, flush=True)
        for line in self.process.stdout:
            if line.startswith("answer "):
                answer = json.loads(line.removeprefix("answer "))
                if "error" in answer:  # it may have left MindSpore in a bad state
                    self.close()
                return answer
        status, self.process = self.process.wait(), None
        return {"error": f"the process ended with status {status}; see {self.log}"}

    def close(self) -> None:
        if self.process:
            self.process.communicate()
            self.process = None


def difference(expected: Path, actual: Path) -> tuple[str, str]:
    """A verdict, and the first part that is to blame."""
    with np.load(expected) as want, np.load(actual) as got:
        for part in PARTS:
            names = [name for name in want if name.startswith(f"{part}/")]
            if odd := {*names} ^ {name for name in got if name.startswith(f"{part}/")}:
                return "differs", f"only one side has {min(odd)}"
            noises = {name: float(want.get(f"noise of {name}", 0)) for name in names}
            sizes = {name: _norm(want[name]) for name in names}
            whole = _norm(np.array([*sizes.values()]))
            for name in names:
                a, b = want[name], got[name]
                if (a.shape, a.dtype) != (b.shape, b.dtype):
                    return "differs", f"{name}: {b.dtype}{b.shape} for {a.dtype}{a.shape}"
                # A gradient that is zero in theory is all rounding, on the scale of the others.
                size = sizes[name] + (whole / 100 if part == "gradients" else 0)
                with np.errstate(invalid="ignore"):
                    error = _norm(np.where(a == b, 0, a.astype(np.float64) - b), finite=False)
                if not error <= TOLERANCE * size + NOISE_FACTOR * noises[name]:
                    return "differs", f"{name}: off by {error:.1e} of {sizes[name]:.1e}"
            if not _norm(np.array([*noises.values()]), finite=False) <= TOO_NOISY * whole:
                return "inconclusive", f"PyTorch's own {part} are not stable"
    return "matches", ""


def _norm(values: np.ndarray, finite: bool = True) -> float:
    values = values.astype(np.float64).ravel()
    return float(np.linalg.norm(values[np.isfinite(values)] if finite else values))


def judge(name: str, reference: Worker, port: Worker, results: Path) -> dict:
    expected, actual = (results / f"{name}.{side}.npz" for side in ("pytorch", "port"))
    if not expected.exists() and "error" in (answer := reference.ask(name)):
        return {"verdict": "not run", "detail": answer["error"]}
    answer = port.ask(name)
    if "error" in answer:
        return {"verdict": "fails", "detail": answer["error"]}
    verdict, detail = difference(expected, actual)
    actual.unlink()
    if verdict == "inconclusive" and "+frozen" not in name:
        # Deep batch normalisation over a few samples can make the gradients chaotic.
        again = judge(f"{name}+frozen", reference, port, results)
        return {**again, "detail": again["detail"] or "with batch normalisation frozen"}
    if verdict == "differs" and "+again" not in name:
        # Only some roundings put a value on the other side of a ReLU's corner.
        again = judge(f"{name}+again", reference, port, results)
        return {**again, "detail": again["detail"] or "within the noise of eight PyTorch runs"}
    if verdict == "differs":
        verdict = "warns" if answer["warnings"] else "differs silently"
    return {"verdict": verdict, "detail": detail, **answer}


def run_suite(suite: str, work: Path, options: argparse.Namespace) -> dict[str, dict]:
    source, port, results = (work / suite / name for name in ("source", "port", "results"))
    for folder in (source, results):
        folder.mkdir(parents=True, exist_ok=True)
    for file in (HERE / "observe.py", SUITES[suite]):
        shutil.copy(file, source)
    chosen = ms_port.Options(
        "pynative", ("cpu",), tuple(options.rules), "pytorch", ("all",), options.python
    )
    ms_port.write_tree(ms_port.convert(source, chosen), port, force=True)
    reference = Worker(options.python, "pytorch", source, SUITES[suite].stem, results)
    ported = Worker(options.python, "port", port, SUITES[suite].stem, results)
    rows, listing = {}, reference.ask("")
    if "error" in listing:
        sys.exit(listing["error"])
    for name in listing["cases"]:
        if not options.k or any(re.search(pattern, name) for pattern in options.k):
            row = rows[name] = judge(name, reference, ported, results)
            notes = "; ".join(filter(None, [row["detail"], *row.get("warnings", ())]))
            print(f"{row['verdict']:17}{name} {row.get('seconds', '')} {notes}", flush=True)
    reference.close()
    ported.close()
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("suites", nargs="+", choices=sorted(SUITES))
    parser.add_argument("-k", action="append", help="only the cases that match this pattern")
    parser.add_argument("--python", default=sys.executable, help="has the libraries")
    parser.add_argument("--rules", action="append", default=[], type=Path)
    parser.add_argument("--keep", type=Path, help="a folder for ports, logs and PyTorch's results")
    parser.add_argument("--json", type=Path, help="write every verdict to this file")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = (options.keep or Path(scratch)).resolve()
        found = {suite: run_suite(suite, work, options) for suite in options.suites}
    if options.json:
        options.json.write_text(json.dumps(found, indent=1))
    for suite, rows in found.items():
        counts = Counter(row["verdict"] for row in rows.values()).most_common()
        print(f"{suite}, {len(rows)} cases:", ", ".join(f"{n} {verdict}" for verdict, n in counts))


if __name__ == "__main__":
    main()

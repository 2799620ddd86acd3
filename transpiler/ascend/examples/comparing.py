"""Converts the cases, has another process run their ports, and compares with a recording."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ms_port.transpiler.ascend.copying import STAND_IN_FOLDERS, command_for, copy_package
from ms_port.transpiler.ascend.examples.cases import Case
from ms_port.transpiler.ascend.examples.recording import Recording
from ms_port.transpiler.ascend.examples.results import differences
from ms_port.transpiler.bundle.package import write_package
from ms_port.transpiler.errors import PortError
from ms_port.transpiler.options import Options
from ms_port.transpiler.pipeline.conversion import convert
from ms_port.transpiler.rulebook.model import SUPPORT_PACKAGE


@dataclass(frozen=True)
class Outcome:
    case: Case
    mode: str
    problems: list[str]
    warnings: list[str]  # the codes on its lines


@dataclass(frozen=True)
class Trial:
    options: Options
    device: str
    modes: Sequence[str]
    tolerance: float
    progress: Callable[[int, int], None] = lambda done, total: None

    def outcomes(self, cases: Sequence[Case], recording: Recording) -> Iterator[Outcome]:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            copy_package(folder, *STAND_IN_FOLDERS, "ascend/examples", "verify/runners")
            self._run([], folder, self.modes[0])  # a missing device stops it before the long part
            warnings = self._write_ports(cases, folder)
            for case in cases:
                np.savez(folder / f"{case.key}.npz", **recording.results[case.key])
            for mode in self.modes:
                waiting = list(cases)
                while waiting:
                    waiting = waiting[self._run(waiting, folder, mode) :]
                for case in cases:
                    problems = self._problems(case, folder / f"{case.key}.{mode}.npz", recording)
                    yield Outcome(case, mode, problems, warnings[case])

    def _write_ports(self, cases: Sequence[Case], folder: Path) -> dict[Case, list[str]]:
        """Each is a project of its own, so that it gets the forms that it would get alone."""
        names, warnings = set(), {}
        for done, case in enumerate(cases, start=1):
            path = folder / f"case_{case.key}.py"
            path.write_text(case.program, encoding="utf-8")
            conversion = convert(path, self.options, jobs=1)
            path.write_bytes(conversion.files[0].content)
            names |= conversion.support_names
            warnings[case] = sorted({finding.code for finding in conversion.findings})
            self.progress(done, len(cases))
        for name, content in write_package(conversion.select_support(names)).items():
            (path := folder / SUPPORT_PACKAGE / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        return warnings

    def _run(self, cases: Sequence[Case], folder: Path, mode: str) -> int:
        """How many of them the process started before it ended."""
        jobs = [{"key": c.key, "inputs": c.inputs, "training": not c.example.eval} for c in cases]
        process = subprocess.run(
            [*command_for("ascend.examples.port_side.main", folder), folder, self.device, mode],
            input=json.dumps(jobs),
            capture_output=True,
            text=True,
            errors="replace",
            cwd=folder,
            env={"GLOG_v": "3", **os.environ},
        )
        started = len({case.key for case in cases} & set(process.stdout.split()))
        if not started and (cases or process.returncode):
            raise PortError(f"MindSpore did not start: {process.stderr.strip().splitlines()[-1]}")
        return started

    def _problems(self, case: Case, path: Path, recording: Recording) -> list[str]:
        if not path.exists():
            return ["the process died"]
        with np.load(path) as arrays:
            got = dict(arrays)
        if "error" in got:
            return [got["error"].item()]
        tolerance = None if case.example.random else self.tolerance
        return list(differences(recording.results[case.key], got, tolerance))

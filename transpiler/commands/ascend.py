"""The `ascend` commands: run a port on the stand-ins, and check a device with the examples."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ms_port.transpiler.ascend.copying import STAND_IN_FOLDERS, command_for, copy_package
from ms_port.transpiler.ascend.examples.cases import Case, cases
from ms_port.transpiler.ascend.examples.comparing import Outcome, Trial
from ms_port.transpiler.ascend.examples.recording import read_recording, record, write_recording
from ms_port.transpiler.errors import PortError
from ms_port.transpiler.options import MODES, Options
from ms_port.transpiler.report.terminal import progress_line
from ms_port.transpiler.verification import MODE_NAMES, STAND_INS
from ms_port.transpiler.wording import count_of


def simulate(script: Path, arguments: Sequence[str], mode: str) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        copy_package(Path(scratch), *STAND_IN_FOLDERS)
        start = command_for("ascend.stand_ins.script.main", Path(scratch))
        return subprocess.run([*start, mode, script, *arguments]).returncode


def record_examples(path: Path, words: Sequence[str]) -> int:
    if path.exists():
        try:
            read_recording(path)
        except PortError:
            raise PortError(f"{path} exists and is not a recording; choose another name") from None
    recording = record(_chosen(words))
    write_recording(path, recording)
    print(f"Recorded {count_of(len(recording.results), 'example')} in {path}. On the NPU, run:")
    print(f"  ms-port ascend examples --recording {path.name}")
    return 0


def run_examples(
    recording: Path | None,
    words: Sequence[str],
    target: str,
    modes: Sequence[str],
    tolerance: float,
    stand_ins: bool,
) -> int:
    named = _chosen(words)
    chosen = [c for c in named if not (c.needs_an_npu and stand_ins and target == "ascend")]
    wanted = read_recording(recording) if recording else record(chosen)
    known = [case for case in chosen if case.key in wanted.results]
    if not known:
        raise PortError(f"{recording or 'PyTorch'} has results for none of these examples")
    trial = Trial(
        Options(devices=("ascend",), target=target),
        STAND_INS if stand_ins else "Ascend",
        [mode for mode in MODE_NAMES if mode in (modes or MODES)],
        tolerance,
        progress_line if sys.stderr.isatty() else lambda *_: None,
    )
    failed = [outcome for outcome in trial.outcomes(known, wanted) if _is_shown(outcome)]
    print(f"{count_of(len(known), 'example')} on {trial.device}, against PyTorch ", end="")
    print(f"{wanted.torch_version}, with --target {target}:")
    for mode in trial.modes:
        warned = [bool(outcome.warnings) for outcome in failed if outcome.mode == mode]
        print(
            f"  {MODE_NAMES[mode]}: {len(known) - len(warned):,} match, {warned.count(True):,} "
            f"differ with a warning, {warned.count(False):,} differ with none"
        )
    if len(chosen) < len(named):
        print(f"{len(named) - len(chosen):,} more hold NaN or infinities, and need an NPU.")
    if len(known) < len(chosen):
        print(f"PyTorch's results for {len(chosen) - len(known):,} more are not recorded.")
    return int(any(not outcome.warnings for outcome in failed))


def _chosen(words: Sequence[str]) -> list[Case]:
    if not (found := cases(words)):
        raise PortError(f"no rule with an example has {' or '.join(words)} in its name")
    return found


def _is_shown(outcome: Outcome) -> bool:
    """Prints it, if it differs."""
    if outcome.problems:
        warned = f", warned with {', '.join(outcome.warnings)}" if outcome.warnings else ""
        print(f"{outcome.case.name} in {MODE_NAMES[outcome.mode]}{warned}")
        for line in [*outcome.case.example.code.strip().splitlines(), *outcome.problems[:3]]:
            print(f"    {line}", flush=True)
    return bool(outcome.problems)

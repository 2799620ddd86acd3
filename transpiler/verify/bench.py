"""The two sides and their scratch folder: records models on one, and replays them on the other."""

from __future__ import annotations

import json
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from ms_port.transpiler.errors import PortError
from ms_port.transpiler.settings import Model
from ms_port.transpiler.verification import MODE_NAMES, Failure, ModelResult
from ms_port.transpiler.verify.failures import details_of, explain
from ms_port.transpiler.verify.models.inputs import prepare_inputs
from ms_port.transpiler.verify.models.judging import Judging
from ms_port.transpiler.verify.models.reference import Reference
from ms_port.transpiler.verify.processes import MINDSPORE, TORCH, Outcome, Side
from ms_port.transpiler.verify.recordings import RecordedModel
from ms_port.transpiler.verify.runners.schema import Recording, Target
from ms_port.transpiler.verify.runners.store import Store
from ms_port.transpiler.weights.reading import read_arrays


@dataclass(frozen=True)
class Conditions:
    """What holds for every model of a run."""

    modes: Sequence[str] = tuple(MODE_NAMES)
    device: str = "CPU"
    timeout: float = 600
    seed: int = 0
    torch_python: str | None = None
    mindspore_python: str | None = None
    debug: bool = False
    progress: Callable[[str], None] = lambda text: None


class SourceFailure(Exception):
    """The PyTorch model does not run."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.cause)
        self.failure = failure


class Bench:
    def __init__(self, conditions: Conditions, scratch: Path) -> None:
        self.conditions, self.scratch = conditions, scratch
        self.store = Store(self.new_folder())
        self.torch = Side(TORCH, conditions.torch_python, scratch)
        self.mindspore = Side(MINDSPORE, conditions.mindspore_python, scratch)

    def recorder(
        self, model: Model, source: Path, found: Path | None = None
    ) -> Callable[[bool], RecordedModel]:
        """Checks what the user gave. The function records, in detail or not, and only once."""
        reference, seed = Reference.parse(model.model), self.conditions.seed
        if found:
            file = found.relative_to(source).as_posix()
        else:
            file = reference.require(source, source.name, model.folder)
        if not model.inputs:
            raise PortError(f"{model.label} has no inputs; give a shape, as in --input 2x3x32x32")
        arrays = read_arrays(model.checkpoint, model.key) if model.checkpoint else {}
        job = {
            "job": "record",
            "target": reference.target(source, source.name, file),
            "inputs": prepare_inputs(model.inputs, seed, source, model.folder, self.store),
            "checkpoint": {name: self.store.put(x) for name, x in arrays.items()} or None,
            "inference": model.inference,
            "seed": seed,
        }

        @cache
        def record(detailed: bool) -> RecordedModel:
            self.conditions.progress(f"{model.label}: running PyTorch")
            outcome = self.run(self.torch, {**job, "detailed": detailed})
            if not outcome.succeeded:
                raise SourceFailure(explain(outcome, TORCH, source).failure)
            return {
                "name": model.label,
                "model": model.model,
                "package": source.name,
                "file": file,
                "recording": outcome.read(),
            }

        return record

    def verify(
        self,
        model: Model,
        record: Callable[[bool], RecordedModel],
        port: Path,
        is_trusted: bool = True,
    ) -> ModelResult:
        """A detailed recording is slow to make, so one is asked for only when it is needed."""
        try:
            recorded = record(False)
        except SourceFailure as error:
            return ModelResult(model.label, model.model, failure=error.failure)
        target = self._port_target(model, recorded, port, is_trusted)

        @cache
        def file_of(detailed: bool) -> str:
            recording: Recording = record(detailed)["recording"]
            path = self.new_folder() / "recording.json"
            path.write_text(json.dumps(recording))
            return str(path)

        def run(mode: str, job: str, **fields: Any) -> Outcome:
            try:
                fields["recording"] = file_of(job != "compare")
            except SourceFailure:  # it took too long, say; what is known already still stands
                fields["recording"] = file_of(False)
            activity = "looking for the cause" if job == "search" else "running the port"
            self.conditions.progress(f"{model.label}: {activity} in {MODE_NAMES[mode]} mode")
            fields.update(device=self.conditions.device, tolerance=model.tolerance)
            return self.run(self.mindspore, {"job": job, "target": target, "mode": mode, **fields})

        recording, earlier, results = recorded["recording"], None, []
        for mode in self.conditions.modes:
            earlier = Judging(recording, mode, port, partial(run, mode), earlier)
            results.append(earlier.judge())
            if results[-1].status == "error":
                break  # another mode would meet the same obstacle
        return ModelResult(
            model.label, model.model, tuple(results), notes=tuple(recording["notes"])
        )

    def _port_target(
        self, model: Model, recorded: RecordedModel, port: Path, is_trusted: bool
    ) -> Target:
        reference, package = Reference.parse(model.port_model or model.model), recorded["package"]
        file = recorded["file"]
        if model.port_model or model.model != recorded["model"]:
            file = reference.require(port, package, model.folder)
        elif not (port / file).is_file():
            # A recording may have been made from the folder above the one that was converted.
            package, _, inner = file.partition("/")
            if not (port / inner).is_file():
                raise PortError(f"the port in {port} has no {file}; convert again, or give --port")
            file = inner
        target = reference.target(port, package, file, is_trusted or bool(model.port_model))
        if reference.torch_names and is_trusted and not model.port_model:
            target["builder"] = str(reference.write_builder(self.new_folder()))
        return target

    def run(self, side: Side, job: dict[str, Any], folder: Path | None = None) -> Outcome:
        outcome = side.run(
            {**job, "store": str(self.store.folder)}, self.conditions.timeout, folder
        )
        if self.conditions.debug:
            sys.stderr.write(details_of(outcome))
        return outcome

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))


@contextmanager
def open_bench(conditions: Conditions) -> Iterator[Bench]:
    with tempfile.TemporaryDirectory(prefix="ms-port-", ignore_cleanup_errors=True) as scratch:
        bench = Bench(conditions, Path(scratch).resolve())
        # A cancelled CI job must not leave the two sides running.
        on_termination = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        try:
            yield bench
        finally:
            signal.signal(signal.SIGTERM, on_termination)
            bench.torch.stop()
            bench.mindspore.stop()

"""The `verify` command: choose the models and the port, run them, and report."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from ms_port.transpiler import output
from ms_port.transpiler.checking.problems import Selection
from ms_port.transpiler.checking.scope import is_left_out
from ms_port.transpiler.conversion import Conversion, convert_tree
from ms_port.transpiler.errors import PortError
from ms_port.transpiler.project.files import common_root, find_files, shown
from ms_port.transpiler.report.terminal import count_of
from ms_port.transpiler.settings import Model, Settings, find_settings
from ms_port.transpiler.verify import terminal
from ms_port.transpiler.verify.bench import Bench, Conditions, SourceFailure, open_bench
from ms_port.transpiler.verify.models import Reference
from ms_port.transpiler.verify.recordings import (
    RecordedModel,
    is_recording,
    read_recording,
    write_recording,
)
from ms_port.transpiler.verify.results import MODE_NAMES, ModelResult, Verification

Recorder = Callable[[bool], RecordedModel]


@dataclass(frozen=True)
class Request:
    paths: Sequence[Path]
    model: str | None
    model_options: dict[str, Any]  # the fields of `Model` that the command line gives
    port: Path | None
    record: Path | None
    replay: Path | None
    output_format: str
    report: Path | None
    jobs: int | None
    conditions: Conditions


def run(request: Request) -> int:
    settings = find_settings(request.paths)
    default_modes = ["pynative"] if settings.mode == "pynative" else list(MODE_NAMES)
    chosen = request.conditions.modes or default_modes
    conditions = replace(request.conditions, modes=[mode for mode in MODE_NAMES if mode in chosen])
    if sys.stderr.isatty() and not conditions.debug:
        conditions = replace(conditions, progress=terminal.show_progress)
    with open_bench(conditions) as bench:
        try:
            command = _Command(request, settings, bench)
            return command.record(request.record) if request.record else command.verify()
        finally:
            conditions.progress("")


@dataclass
class _Command:
    request: Request
    settings: Settings
    bench: Bench

    @cached_property
    def paths(self) -> Sequence[Path]:
        """The source. A replay may have none."""
        paths = self.request.paths or self.settings.source
        return paths or ([] if self.request.replay else [self.settings.folder or Path()])

    @cached_property
    def conversion(self) -> Conversion:
        left_out = [path for path in (self.port_on_disk, self.request.report) if path]
        tree = find_files(self.paths, left_out, partial(is_left_out, self.settings))
        options = self.settings.options(devices=[self.bench.conditions.device.lower()])
        return convert_tree(
            tree, options, jobs=self.request.jobs, debug=self.bench.conditions.debug
        )

    @cached_property
    def port_on_disk(self) -> Path | None:
        usual = output.default_output(self.paths) if self.paths else None
        folders = (self.request.port, self.settings.output, usual)
        return next((folder.resolve() for folder in folders if folder and folder.is_dir()), None)

    def record(self, path: Path) -> int:
        if path.exists() and not is_recording(path):
            raise PortError(f"{path} exists and is not a recording; choose another name")
        recorded = []
        for model, record, _ in self._from_source():
            try:
                recorded.append(record(True))
            except SourceFailure as error:
                failed = ModelResult(model.label, model.model, failure=error.failure)
                lines = terminal.model_lines(failed, str(shown(common_root(self.paths))), None)
                raise PortError("nothing was recorded. " + "\n".join(lines)) from None
        write_recording(path, recorded, self.bench.store)
        self.bench.conditions.progress("")
        for note in (note for item in recorded for note in item["recording"]["notes"]):
            print(f"Note: {note}")
        print(f"Recorded {count_of(len(recorded), 'model')} in {path}. Where MindSpore is, run:")
        print(f"  ms-port verify --replay {path.name} --port PORT")
        return 0

    def verify(self) -> int:
        request, bench = self.request, self.bench
        if not (self.paths or self.port_on_disk):
            raise PortError("name the port's folder with --port, or set `output` in [tool.ms-port]")
        models = self._from_recording(request.replay) if request.replay else self._from_source()
        bench.mindspore.start()
        port = self.port_on_disk or self._temporary_port()
        source_name = str(shown(common_root(self.paths))) if self.paths else None
        port_name = str(shown(port)) if self.port_on_disk else None
        results, versions = [], {}
        for model, record, is_trusted in models:
            results.append(bench.verify(model, record, port, is_trusted))
            if not results[-1].failure:
                versions["torch"] = record(False)["recording"]["torch_version"]
            bench.conditions.progress("")
            if request.output_format == "text":
                print(
                    *terminal.model_lines(results[-1], source_name, port_name), sep="\n", flush=True
                )
        if bench.mindspore.version:
            versions["mindspore"] = bench.mindspore.version
        device = bench.conditions.device
        verification = Verification(tuple(results), source_name, port_name, device, versions)
        self._report(verification)
        return verification.exit_status

    def _report(self, verification: Verification) -> None:
        is_json, path = self.request.output_format == "json", self.request.report
        say = partial(print, file=sys.stderr if is_json else sys.stdout)
        if is_json:
            print(json.dumps(verification.as_json(), indent=2))
        say(terminal.conclusion(verification))
        if path:
            from ms_port.transpiler.report.page import render  # slow to import

            conversion = self.conversion if self.paths else None
            page = render(conversion, Selection(), self.request.jobs, verification=verification)
            output.write_file(path, page.encode(errors="replace"))
            say(f"The report is in {path}.")

    def _temporary_port(self) -> Path:
        self.bench.conditions.progress("Converting")
        folder = self.bench.scratch / "port" / self.conversion.tree.root.name
        output.write_tree(self.conversion, folder)
        return folder

    def _listed(self) -> list[Model]:
        """The models that the user named, on the command line or else in the settings."""
        given, listed = self.request.model, list(self.settings.verify)
        if given:
            listed = [m for m in listed if given in (m.name, m.model)] or [Model(given)]
        return [self._with_options(model) for model in listed]

    def _with_options(self, model: Model) -> Model:
        options = self.request.model_options
        return replace(model, **options, folder=Path() if "inputs" in options else model.folder)

    def _from_source(self) -> list[tuple[Model, Recorder, bool]]:
        models, source = self._listed(), common_root(self.paths)
        if not models:
            raise PortError(
                'name a model, as in --model "models.resnet:ResNet18()" --input 2x3x32x32, '
                "or list some under [[tool.ms-port.verify]]"
            )
        recorders = [(model, self.bench.recorder(model, source), True) for model in models]
        self.bench.torch.start()
        return recorders

    def _from_recording(self, path: Path) -> list[tuple[Model, Recorder, bool]]:
        recorded, listed, given = (
            read_recording(path, self.bench.store),
            self._listed(),
            self.request.model,
        )
        found: list[tuple[Model, Recorder, bool]] = []
        for item in recorded:
            own = [model for model in listed if model.label == item["name"]]
            own = own or [model for model in listed if model.model == item["model"]]
            is_named = given == item["name"] and given != item["model"]
            if given and len(recorded) == 1 and not (own or is_named):
                own = listed
            if given and not (own or is_named):
                continue
            is_trusted = bool(own) and (not is_named or own[0].name == given)
            model = own[0] if is_trusted else self._with_options(Model(item["model"], item["name"]))
            if not (is_trusted or model.port_model or Reference.parse(model.model).is_plain):
                raise PortError(
                    f"the model in {path} is more than a call with plain arguments, and code from "
                    f"a file is not run unasked; if you trust it, give --model {item['model']!r}"
                )
            found.append((model, partial(_as_recorded, item), is_trusted))
        if not found:
            names = ", ".join(repr(item["name"]) for item in recorded)
            raise PortError(f"{path} has no model {given!r}; it has {names}")
        return found


def _as_recorded(item: RecordedModel, detailed: bool) -> RecordedModel:
    return item

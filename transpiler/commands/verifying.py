"""The `verify` command: choose the models or programs and the port, run them, and report."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from ms_port.transpiler import output
from ms_port.transpiler.checking.problems import Selection
from ms_port.transpiler.checking.scope import is_left_out
from ms_port.transpiler.commands.port_folders import find_folders
from ms_port.transpiler.errors import PortError
from ms_port.transpiler.options import Options, options_behind
from ms_port.transpiler.output.manifest import libraries_in, read_manifest
from ms_port.transpiler.pipeline.conversion import Conversion, convert_tree
from ms_port.transpiler.settings import Model, Settings, find_settings
from ms_port.transpiler.source.files import common_root, find_files, shown
from ms_port.transpiler.verification import (
    MODE_NAMES,
    STAND_INS,
    Failure,
    ModelResult,
    ModeResult,
    Verification,
)
from ms_port.transpiler.verify import terminal
from ms_port.transpiler.verify.bench import Bench, Conditions, SourceFailure, open_bench
from ms_port.transpiler.verify.choosing import Choice
from ms_port.transpiler.verify.locations import first_edit
from ms_port.transpiler.verify.models.reference import Reference
from ms_port.transpiler.verify.programs.commands import Command, require_script
from ms_port.transpiler.verify.programs.session import ROOM_IN_FILE, Session
from ms_port.transpiler.verify.recordings import (
    RecordedModel,
    is_recording,
    read_recording,
    write_recording,
)
from ms_port.transpiler.verify.runners.programs.schema import Launch
from ms_port.transpiler.wording import count_of

Recorder = Callable[[bool], RecordedModel]


@dataclass(frozen=True)
class Request:
    paths: Sequence[Path]
    choice: Choice
    port: Path | None
    record: Path | None
    replay: Path | None
    output_format: str
    report: Path | None
    jobs: int | None
    conditions: Conditions


def run(request: Request) -> int:
    if request.record and request.record.exists() and not is_recording(request.record):
        raise PortError(f"{request.record} exists and is not a recording; choose another name")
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


class _Command:
    def __init__(self, request: Request, settings: Settings, bench: Bench) -> None:
        self.request, self.settings, self.bench = request, settings, bench
        self.models: list[tuple[Model, Recorder, bool]] = []  # with whether each is the user's own
        self.programs: list[tuple[Session, Launch | None]] = []  # a replay needs no launch
        paths, choice = request.paths or settings.source, request.choice
        if request.replay:
            file, contents = request.replay, read_recording(request.replay, bench.store)
            chosen = choice.recorded_models(settings.verify, contents["models"], file)
            self.models = [(model, partial(_as_recorded, item), own) for model, item, own in chosen]
            for program, run in choice.recorded_programs(settings.verify, contents["runs"], file):
                self.programs.append((Session(bench, program, None), None))
                self.programs[-1][0].replay(run)
            self.folders = find_folders(paths, [], request.port, settings)
            return
        paths, models = paths or [settings.folder or Path()], choice.models(settings.verify)
        root, programs = common_root(paths), choice.programs(settings.verify)
        files = [root / Reference.parse(m.model).require(root, root.name, m.folder) for m in models]
        commands = [Command.parse(program.run) for program in programs]
        scripts = [command.find([root, Path.cwd()]) for command in commands]
        self.folders = find_folders(
            paths, [*files, *(x for _, x in scripts)], request.port, settings
        )
        source = self.folders.source
        for model, file in zip(models, files):
            self.models.append((model, bench.recorder(model, source, file), True))
        for program, command, (start, file) in zip(programs, commands, scripts):
            if not file.is_relative_to(source):
                raise PortError(f"{shown(file)} is outside {shown(source)}, so it has no port")
            self.programs.append(
                (Session(bench, program, source), command.launch(start, file, source))
            )
        bench.torch.start()

    @cached_property
    def conversion(self) -> Conversion:
        self.bench.conditions.progress("Converting")
        left_out = [path for path in (self.folders.port, self.request.report) if path]
        tree = find_files(self.folders.paths, left_out, partial(is_left_out, self.settings))
        jobs, debug = self.request.jobs, self.bench.conditions.debug
        return convert_tree(tree, self._options(), jobs=jobs, debug=debug)

    def _options(self) -> Options:
        """A port on disk is compared with a conversion that has the same options."""
        port = self.folders.port
        entries = read_manifest(port, even_if_damaged=True) if port else {}
        recorded = next((entry.variants for entry in entries.values() if entry.source), None)
        chosen = {} if recorded is None else options_behind(recorded)
        libraries, python = tuple(libraries_in(entries)), self.bench.conditions.torch_python
        return self.settings.options(None, (), **chosen, libraries=libraries, python=python)

    def record(self, path: Path) -> int:
        recorded = []
        for model, record, _ in self.models:
            try:
                recorded.append(record(True))
            except SourceFailure as error:
                raise self._not_recorded(model.label, error.failure) from None
        sessions = [self._recorded_in_full(*each) for each in self.programs]
        runs = [session.run for session in sessions]
        write_recording(path, {"models": recorded, "runs": runs}, self.bench.store)
        self.bench.conditions.progress("")
        notes = [item["recording"]["notes"] for item in recorded] + [x.notes for x in sessions]
        for note in (note for each in notes for note in each):
            print(f"Note: {note}")
        counts = [count_of(len(x), noun) for x, noun in ((recorded, "model"), (runs, "run")) if x]
        print(f"Recorded {' and '.join(counts)} in {path}. Where MindSpore is, run:")
        print(f"  ms-port verify --replay {path.name} --port PORT")
        return 0

    def _recorded_in_full(self, session: Session, launch: Launch | None) -> Session:
        assert launch
        session.record(launch, ROOM_IN_FILE)
        if not session.failure:
            session.measure_rounding()
        if session.interruption:
            raise session.interruption
        if session.failure:
            raise self._not_recorded(session.program.label, session.failure)
        return session

    def _not_recorded(self, label: str, failure: Failure) -> PortError:
        failed = ModelResult(label, label, failure=failure)
        lines = terminal.model_lines(failed, _spelled(self.folders.source), None)
        return PortError("nothing was recorded. " + "\n".join(lines))

    def verify(self) -> int:
        bench, folders = self.bench, self.folders
        if not (folders.paths or folders.port):
            raise PortError("name the port's folder with --port, or set `output` in [tool.ms-port]")
        bench.mindspore.start()
        port = folders.port or self._temporary_port()
        if "target-ascend" in _variants_of(port) and bench.conditions.device == "CPU":
            bench.conditions = replace(bench.conditions, device=STAND_INS)
        source_name = _spelled(folders.source) if folders.paths else None
        port_name = _spelled(port) if folders.port else None
        results, versions = [], dict[str, str]()
        for result, torch_version in self._results(port):
            results.append(result)
            versions |= {"torch": torch_version} if torch_version else {}
            bench.conditions.progress("")
            if self.request.output_format == "text":
                lines = terminal.model_lines(results[-1], source_name, port_name)
                print(*lines, sep="\n", flush=True)
        if bench.mindspore.version:
            versions["mindspore"] = bench.mindspore.version
        device = bench.conditions.device
        verification = Verification(tuple(results), source_name, port_name, device, versions)
        self._report(verification)
        for session, _ in self.programs:
            if session.interruption:
                raise session.interruption
        return verification.exit_status

    def _results(self, port: Path) -> Iterator[tuple[ModelResult, str | None]]:
        """Each with the version of PyTorch that it was compared with."""
        for model, record, is_trusted in self.models:
            result = self.bench.verify(model, record, port, is_trusted)
            version = None if result.failure else record(False)["recording"]["torch_version"]
            yield replace(result, modes=tuple(map(self._with_edit, result.modes))), version
        modes, shown_at = self.bench.conditions.modes, None
        if "mode-pynative" in _variants_of(port) and not self.request.conditions.modes:
            modes = ["pynative"]
        if not self.folders.port:
            shown_at = output.default_output(self.folders.paths).absolute()
        for session, launch in self.programs:
            package = self.folders.source.name if launch else session.run["package"]
            require_script(launch or session.run["launch"], port, package)
            if launch:
                session.record(launch)
            yield session.verify(port, modes, shown_at), session.run["torch_version"]
            if session.interruption:
                return

    def _with_edit(self, mode: ModeResult) -> ModeResult:
        """Points at the first line of the culprit's method that `convert` would not write."""
        culprit, port = mode.culprit, self.folders.port
        if not (culprit and culprit.port and port and self.folders.paths):
            return mode
        fresh = [file.content for file in self.conversion.files if file.path == culprit.port.path]
        edit = first_edit(port, culprit.port, fresh[0]) if fresh else None
        return replace(mode, culprit=culprit.with_edit(edit)) if edit else mode

    def _report(self, verification: Verification) -> None:
        is_json, path = self.request.output_format == "json", self.request.report
        say = partial(print, file=sys.stderr if is_json else sys.stdout)
        if is_json:
            print(json.dumps(verification.as_json(), indent=2))
        say(terminal.conclusion(verification))
        if verification.device == STAND_INS:
            say("This has not run on an NPU. For that, --record here and --replay there.")
        if path:
            from ms_port.transpiler.report.page import render  # slow to import

            conversion = self.conversion if self.folders.paths else None
            page = render(conversion, Selection(), self.request.jobs, verification=verification)
            output.write_file(path, page.encode(errors="replace"))
            say(f"The report is in {path}.")

    def _temporary_port(self) -> Path:
        folder = self.bench.scratch / "port" / self.conversion.tree.root.name
        output.write_tree(self.conversion, folder, link=[self.conversion.tree.root])
        return folder


def _variants_of(port: Path) -> set[str]:
    entries = read_manifest(port, even_if_damaged=True).values()
    return {variant for entry in entries for variant in entry.variants}


def _spelled(folder: Path) -> str:
    """Relative if it is near, as from a subfolder of the project."""
    is_near = folder.anchor == Path.cwd().anchor
    return min(str(folder), os.path.relpath(folder) if is_near else str(folder), key=len)


def _as_recorded(item: RecordedModel, detailed: bool) -> RecordedModel:
    return item

"""Which models and programs to verify: from the command line, the settings or a recording."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ms_port.transpiler.errors import PortError
from ms_port.transpiler.settings import Model, Program
from ms_port.transpiler.verify.models.reference import Reference
from ms_port.transpiler.verify.programs.commands import Command, is_plain
from ms_port.transpiler.verify.recordings import RecordedModel
from ms_port.transpiler.verify.runners.programs.schema import Run


@dataclass(frozen=True)
class Choice:
    given: str | None  # `--model`: an expression, or a name
    options: dict[str, Any]  # the fields of `Model` and `Program` that the command line gives
    command: str | None = None  # `--run`: a command, or a name

    def models(self, settings: Sequence[Model | Program]) -> list[Model]:
        listed = [model for model in settings if isinstance(model, Model)]
        if self.given and ":" not in self.given and listed:
            if not any(model.name == self.given for model in listed):
                names = ", ".join(repr(model.label) for model in listed)
                raise PortError(f"the settings have no model {self.given!r}; they have {names}")
        if not (self.given or settings) and self.command is None:
            raise PortError(
                'name a model, as in --model "models.resnet:ResNet18()" --input 2x3x32x32, or a '
                'command, as in --run "train.py --epochs 1", or list some under '
                "[[tool.ms-port.verify]]"
            )
        chosen = [model for model in listed if self.given in (None, model.name, model.model)]
        chosen = chosen or ([Model(self.given)] if self.given else [])
        return [] if self.command is not None else list(map(self._with_options, chosen))

    def programs(self, settings: Sequence[Model | Program]) -> list[Program]:
        listed = [program for program in settings if isinstance(program, Program)]
        chosen = [x for x in listed if self.command in (None, x.name, x.run)]
        chosen = chosen or ([] if self.command is None else [Program(self.command)])
        return [] if self.given else list(map(self._program_with_options, chosen))

    def recorded_programs(
        self, settings: Sequence[Model | Program], recorded: Sequence[Run], path: Path
    ) -> Iterator[tuple[Program, Run]]:
        """Another command replaces the recorded one, as for data that lies elsewhere here."""
        chosen = [x for x in recorded if self.command in (None, x["name"], x["command"])]
        if self.command and not chosen:
            if len(recorded) != 1:
                names = ", ".join(repr(run["name"]) for run in recorded) or "only models"
                raise PortError(f"{path} has no run of {self.command!r}; it has {names}")
            chosen = list(recorded)
        for run in [] if self.given else chosen:
            own = [x.run for x in settings if isinstance(x, Program) and x.label == run["name"]]
            is_named = self.command == run["name"] != run["command"]
            command = next(iter(own), None) if is_named or not self.command else self.command
            if command:
                run["launch"] = Command.parse(command).relaunch(run["launch"])
            elif not is_plain(run["launch"]):
                raise PortError(
                    f"the command in {path} is more than plain words, and a program may run its "
                    f"arguments as code; if you trust it, give --run {run['command']!r}"
                )
            name = None if run["name"] == run["command"] else run["name"]
            program = Program(command or run["command"], name, run["limit"])
            yield self._program_with_options(program), run

    def recorded_models(
        self, settings: Sequence[Model | Program], recorded: Sequence[RecordedModel], path: Path
    ) -> Iterator[tuple[Model, RecordedModel, bool]]:
        """Each with whether the user wrote its expression, which is otherwise only the file's."""
        given, listed = self.given, [model for model in settings if isinstance(model, Model)]
        if self.command or not (given or recorded):
            return
        chosen = [item for item in recorded if given in (None, item["name"], item["model"])]
        if given and ":" in given and len(recorded) == 1:
            chosen = list(recorded)  # perhaps spelled another way
        if not chosen:
            names = ", ".join(repr(item["name"]) for item in recorded)
            raise PortError(f"{path} has no model {given!r}; it has {names}")
        for item in chosen:
            own = [model for model in listed if model.label == item["name"]]
            if given and ":" in given:
                own = [model for model in own if model.model == given] or [Model(given)]
            model = self._with_options(own[0] if own else Model(item["model"], item["name"]))
            if not (own or model.port_model or Reference.parse(model.model).is_plain):
                raise PortError(
                    f"the model in {path} is more than a call with plain arguments, and code from "
                    f"a file is not run unasked; if you trust it, give --model {item['model']!r}"
                )
            yield model, item, bool(own)

    def _with_options(self, model: Model) -> Model:
        folder = Path() if "inputs" in self.options else model.folder
        options = {name: value for name, value in self.options.items() if name != "steps"}
        return replace(model, **options, folder=folder)

    def _program_with_options(self, program: Program) -> Program:
        options = {name: x for name, x in self.options.items() if name in ("steps", "tolerance")}
        return replace(program, **options)

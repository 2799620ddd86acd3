"""Which models to verify: from the command line, the settings or a recording."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ms_port.transpiler.errors import PortError
from ms_port.transpiler.settings import Model
from ms_port.transpiler.verify.models.reference import Reference
from ms_port.transpiler.verify.recordings import RecordedModel


@dataclass(frozen=True)
class Choice:
    given: str | None  # `--model`: an expression, or a name
    options: dict[str, Any]  # the fields of `Model` that the command line gives

    def models(self, listed: Sequence[Model]) -> list[Model]:
        if self.given and ":" not in self.given and listed:
            if not any(model.name == self.given for model in listed):
                names = ", ".join(repr(model.label) for model in listed)
                raise PortError(f"the settings have no model {self.given!r}; they have {names}")
        if not (self.given or listed):
            raise PortError(
                'name a model, as in --model "models.resnet:ResNet18()" --input 2x3x32x32, '
                "or list some under [[tool.ms-port.verify]]"
            )
        chosen = [model for model in listed if self.given in (None, model.name, model.model)]
        return [self._with_options(model) for model in chosen or [Model(str(self.given))]]

    def recorded_models(
        self, listed: Sequence[Model], recorded: Sequence[RecordedModel], path: Path
    ) -> Iterator[tuple[Model, RecordedModel, bool]]:
        """Each with whether the user wrote its expression, which is otherwise only the file's."""
        given = self.given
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
        return replace(model, **self.options, folder=folder)

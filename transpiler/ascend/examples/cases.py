"""The examples that a device is checked with, each as a module with inputs."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ms_port.transpiler.ascend.examples.programs import inputs_of, module_program
from ms_port.transpiler.rulebook.loading import load_rulebook
from ms_port.transpiler.rulebook.model import BUILT_IN, Example
from ms_port.transpiler.toml_files import read_toml

_OWN_EXAMPLES = BUILT_IN / "variants" / "target-ascend" / "examples.toml"
_OTHER_LIBRARIES = ("torchvision", "distributed", "import ")


@dataclass(frozen=True)
class Case:
    name: str  # of its rule
    example: Example

    @property
    def program(self) -> str:
        return module_program([self.example.code])

    @property
    def inputs(self) -> list[str]:
        return inputs_of([self.example.code])

    @property
    def has_gradients(self) -> bool:
        return self.example.gradient and not self.example.random

    @property
    def needs_an_npu(self) -> bool:
        """Where mint has a CPU kernel there is no stand-in, and those kernels pass over NaN."""
        return "NaN" in self.name or "math.inf" in self.example.code

    @property
    def key(self) -> str:
        """A recording knows a case by this, so one that has changed counts as not recorded."""
        text = repr((self.program, self.example.eval, self.has_gradients))
        return hashlib.sha256(text.encode()).hexdigest()[:16]


def cases(words: Sequence[str] = ()) -> list[Case]:
    """Those with one of `words` in their rule's name. Programs and warnings are left out."""
    found = {
        case.key: case
        for case in _every_case()
        if not (case.example.eager or case.example.warns)
        and not any(word in case.example.code for word in _OTHER_LIBRARIES)
        and any(word in case.name for word in words or [""])
    }
    return list(found.values())


def _every_case() -> Iterator[Case]:
    for rule in dict.fromkeys(load_rulebook().rules.values()):
        yield from (Case(rule.name, example) for example in rule.examples)
    for name, entries in read_toml(_OWN_EXAMPLES)["examples"].items():
        for entry in entries:
            yield Case(name, Example(entry) if isinstance(entry, str) else Example(**entry))

"""The decision, as plain data that every worker gets."""

from __future__ import annotations

from dataclasses import dataclass, field

from ms_port.transpiler.source.python_file import Span


@dataclass(frozen=True)
class Step:
    """A forward pass that becomes one function. Each statement has its lines to itself."""

    path: str
    loop: int  # the line of the loop before which the function is defined
    forward: tuple[range, ...]  # the lines of the statements that move into it
    call_before: int  # the line of the statement that its call goes in front of
    backward: int  # the line of the `backward()` statement
    loss: str | None  # None if that statement computes the loss itself, and so moves too
    inputs: dict[str, str]  # each argument, and the idiom that wraps it for a graph, if any
    drawn: tuple[Span, ...]  # calls that fetch data, which a graph must get as arguments
    outputs: tuple[str, ...]  # what else the code after it reads
    owners: tuple[str, ...]  # the optimizers and modules whose parameters get gradients
    switched: tuple[str, ...]  # the modules to watch, if the loop calls `train` or `eval`
    calls: frozenset[str]  # the project's functions that it runs


@dataclass(frozen=True)
class TapeReason:
    path: str
    line: int
    text: str


@dataclass(frozen=True)
class SetUp:
    tape: bool
    higher_derivatives: bool
    distributed: bool
    spawns: bool  # its children import it again, and need the same set-up


class NeedsTape(Exception):
    def __init__(self, line: int, text: str) -> None:
        super().__init__(text)
        self.line, self.text = line, text


@dataclass
class TrainingPlan:
    steps: dict[str, list[Step]] = field(default_factory=dict)  # by module
    tapes: dict[str, TapeReason] = field(default_factory=dict)  # by module
    entries: dict[str, SetUp] = field(default_factory=dict)  # by entry script
    # Modules that use the tape and that no entry script imports
    libraries: set[str] = field(default_factory=set)
    higher_order: set[str] = field(default_factory=set)  # modules that differentiate gradients

    @property
    def takes_gradients(self) -> bool:
        return bool(self.steps or self.tapes)

    def is_in_forward_pass(self, module: str, line: int) -> bool:
        return any(line in lines for step in self.steps.get(module, ()) for lines in step.forward)

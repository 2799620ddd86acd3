"""What an observer needs from either framework."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from ..store import Array


class Framework(Protocol):
    module_class: type
    forward: str  # the name of a module's method

    def quietly(self) -> AbstractContextManager[Any]:
        """For the observer's own work with tensors, which is not the program's."""

    def write(self, tensor: Any, values: Array) -> None: ...

    def gradient(self, tensor: Any) -> Any: ...

    def is_graph(self) -> bool: ...


class Update(NamedTuple):
    """An optimizer that is about to step."""

    optimizer: Any
    groups: list[dict[str, Any]]  # each with its "params" and its options
    gradients: dict[int, Any] | None  # by the weight's id; None if a closure will compute them

"""Cells that hold other cells."""

from __future__ import annotations

import operator
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from mindspore import nn

from ...core.cell import Cell, compile_time_property, graph_value

__all__ = ["ModuleDict", "ModuleList", "Sequential"]


class _CellSequence(Cell):
    """The list operations, over children that are named by position unless given a name."""

    def __len__(self) -> int:
        return len(self._cells)

    def __iter__(self) -> Iterator[nn.Cell]:
        return iter(list(self._cells.values()))

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return self._slice(list(self._cells.items())[index])
        return list(self._cells.values())[operator.index(index)]

    def __setitem__(self, index: int, cell: nn.Cell) -> None:
        self.insert_child_to_cell(list(self._cells)[index], cell)

    def __delitem__(self, index: int | slice) -> None:
        cells = list(self)
        del cells[index]
        self._refill(cells)

    def __iadd__(self, cells: Iterable[nn.Cell]) -> Any:
        return self.extend(cells)

    def append(self, module: nn.Cell) -> Any:
        self.insert_child_to_cell(str(len(self)), module)
        return self

    def extend(self, modules: Iterable[nn.Cell]) -> Any:
        for cell in list(modules):
            self.insert_child_to_cell(str(len(self)), cell)
        return self

    def insert(self, index: int, module: nn.Cell) -> Any:
        cells = list(self)
        cells.insert(index, module)
        self._refill(cells)
        return self

    def pop(self, key: int | slice) -> Any:
        removed = self[key]
        del self[key]
        return removed

    def _refill(self, cells: list[nn.Cell]) -> None:
        self._cells.clear()
        self.extend(cells)

    def _slice(self, items: list[tuple[str, nn.Cell]]) -> Any:
        raise NotImplementedError


class Sequential(_CellSequence, nn.SequentialCell):
    """Runs its children in order, however they were added."""

    def __init__(self, *args: Any) -> None:
        super().__init__()
        if len(args) == 1 and isinstance(args[0], OrderedDict):
            for name, cell in args[0].items():
                self.insert_child_to_cell(name, cell)
        else:
            self.extend(args)

    @compile_time_property
    def cell_list(self) -> list[nn.Cell]:
        return list(self._cells.values())

    def construct(self, input: Any) -> Any:
        for cell in self.cell_list:
            input = cell(input)
        return input

    def __add__(self, other: Sequential) -> Sequential:
        return Sequential(*self, *other)

    def __mul__(self, times: int) -> Sequential:
        return Sequential(*list(self) * times)

    __rmul__ = __mul__

    def _slice(self, items: list[tuple[str, nn.Cell]]) -> Sequential:
        # Filled directly, so that the parameters keep the names they have in the whole.
        part = type(self)(OrderedDict())
        part._cells.update(items)
        return part


class ModuleList(_CellSequence, nn.CellList):
    """A list of cells, which may hold None."""

    def __init__(self, modules: Iterable[nn.Cell] | None = None) -> None:
        super().__init__()
        if type(self) is ModuleList:
            # A graph then sees a tuple, which `zip` needs. A subclass would lose its methods.
            self.__cell_as_list__ = True
        if modules is not None:
            self.extend(modules)

    @compile_time_property
    def _plain_container(self) -> Any:
        return tuple(map(graph_value, self)) if _holds_parameter_container(self) else self

    def __add__(self, other: Iterable[nn.Cell]) -> ModuleList:
        return ModuleList([*self, *other])

    def _slice(self, items: list[tuple[str, nn.Cell]]) -> ModuleList:
        part = ModuleList()
        part._cells.update((str(position), cell) for position, (_, cell) in enumerate(items))
        return part


class ModuleDict(Cell):
    """A dictionary of cells, which are its attributes too."""

    def __init__(self, modules: Any = None) -> None:
        super().__init__()
        if modules is not None:
            self.update(modules)

    @compile_time_property
    def _plain_container(self) -> Any:
        if _holds_parameter_container(self):
            return {key: graph_value(cell) for key, cell in self.items()}
        return self

    def __bool__(self) -> bool:
        return len(self._cells) > 0

    def __len__(self) -> int:
        return len(self._cells)

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._cells))

    def __contains__(self, key: str) -> bool:
        return key in self._cells

    def __getitem__(self, key: str | int | slice) -> Any:
        if not isinstance(key, str):
            # A graph iterates by position, and must get the keys.
            return list(self._cells)[key]
        return self._cells[key]

    def __setitem__(self, key: str, cell: nn.Cell | None) -> None:
        self.insert_child_to_cell(key, cell)

    def __delitem__(self, key: str) -> None:
        del self._cells[key]

    def keys(self) -> Any:
        return self._cells.keys()

    def values(self) -> Any:
        return self._cells.values()

    def items(self) -> Any:
        return self._cells.items()

    def clear(self) -> None:
        self._cells.clear()

    def pop(self, key: str) -> Any:
        return self._cells.pop(key)

    def update(self, modules: Any) -> None:
        pairs = modules.items() if isinstance(modules, (Mapping, ModuleDict)) else modules
        for key, cell in pairs:
            self[key] = cell


def _holds_parameter_container(container: Cell) -> bool:
    is_plain = type(container) in (ModuleList, ModuleDict)
    return is_plain and any(graph_value(cell) is not cell for cell in container.cells())

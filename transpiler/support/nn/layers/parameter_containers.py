"""Cells that hold parameters."""

from __future__ import annotations

import operator
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from mindspore import Parameter, Tensor

from ...core.cell import Cell, compile_time_property

__all__ = ["ParameterDict", "ParameterList"]


class _ParameterHolder(Cell):
    """Entries in order. A tensor becomes a parameter, and anything else is held as it is."""

    def __init__(self) -> None:
        super().__init__()
        self._entry_keys: list[str] = []

    def __bool__(self) -> bool:
        return len(self) > 0

    def __len__(self) -> int:
        return len(self._entry_keys)

    @compile_time_property
    def _entries(self) -> dict[str, Any]:
        return {
            key: self._params[key] if key in self._params else getattr(self, key)
            for key in self._entry_keys
        }

    def _store(self, key: str, value: Any) -> None:
        if isinstance(value, Tensor) and not isinstance(value, Parameter):
            value = Parameter(value)
        setattr(self, key, value)
        if key not in self._entry_keys:
            self._entry_keys.append(key)


class ParameterList(_ParameterHolder):
    """A list of parameters."""

    def __init__(self, values: Iterable[Any] | None = None) -> None:
        super().__init__()
        if values is not None:
            self.extend(values)

    @compile_time_property
    def _plain_container(self) -> Any:
        return tuple(self) if type(self) is ParameterList else self

    def __iter__(self) -> Iterator[Any]:
        return iter(list(self._entries.values()))

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return ParameterList(list(self)[index])
        return getattr(self, self._entry_keys[operator.index(index)])

    def __setitem__(self, index: int, value: Any) -> None:
        self._store(self._entry_keys[index], value)

    def __iadd__(self, values: Iterable[Any]) -> ParameterList:
        return self.extend(values)

    def append(self, value: Any) -> ParameterList:
        self._store(str(len(self)), value)
        return self

    def extend(self, values: Iterable[Any]) -> ParameterList:
        for value in list(values):
            self.append(value)
        return self


class ParameterDict(_ParameterHolder):
    """A dictionary of parameters, which are its attributes too."""

    def __init__(self, parameters: Any = None) -> None:
        super().__init__()
        if parameters is not None:
            self.update(parameters)

    @compile_time_property
    def _plain_container(self) -> Any:
        return self._entries if type(self) is ParameterDict else self

    def __iter__(self) -> Iterator[str]:
        return iter(self._entry_keys)

    def __contains__(self, key: str) -> bool:
        return key in self._entry_keys

    def __getitem__(self, key: str | int | slice) -> Any:
        if not isinstance(key, str):
            # A graph iterates by position, and must get the keys.
            return self._entry_keys[key]
        return self._entries[key]

    def __setitem__(self, key: str, value: Any) -> None:
        self._store(key, value)

    def __delitem__(self, key: str) -> None:
        self.pop(key)

    def keys(self) -> Any:
        return self._entries.keys()

    def values(self) -> Any:
        return self._entries.values()

    def items(self) -> Any:
        return self._entries.items()

    def get(self, key: str, default: Any = None) -> Any:
        return self._entries.get(key, default)

    def setdefault(self, key: str, default: Any = None) -> Any:
        if key not in self:
            self[key] = default
        return self[key]

    def pop(self, key: str) -> Any:
        value = self[key]
        self._entry_keys.remove(key)
        delattr(self, key)
        return value

    def clear(self) -> None:
        for key in list(self):
            self.pop(key)

    def update(self, parameters: Any) -> None:
        pairs = parameters
        if isinstance(parameters, (OrderedDict, ParameterDict)):
            pairs = parameters.items()
        elif isinstance(parameters, Mapping):
            # PyTorch sorts a plain dict, and the order decides that of the optimizer's state.
            pairs = [(key, parameters[key]) for key in sorted(parameters)]
        for key, value in pairs:
            self[key] = value

"""Notes for each tensor the line that last wrote it, and what it descends from."""

from __future__ import annotations

import collections
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch.multiprocessing.reductions import StorageWeakRef

from ...schema import Site
from ...tracing import Project

_OVERWRITING = frozenset({"copy_", "fill_", "zero_", "set_"})
# What these make owes nothing to the values of their input.
_FRESH = frozenset({"zeros_like", "ones_like", "full_like", "new_zeros", "new_ones", "new_full"})
_UNSET = frozenset({"empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided"})
_MOST_VIEWS = 1024


class Origin(NamedTuple):
    site: Site | None = None
    time: int = 0
    is_drawn: bool = False  # from random numbers, or from memory that was never set
    is_computed: bool = False  # by a model


class Origins:
    def __init__(self, project: Project) -> None:
        self.project, self.clock = project, 0
        self.has_saved = False  # so that what it loads may be its own random weights
        # A weak reference keeps another storage from getting the same address.
        self._by_storage: dict[int, tuple[Any, Origin]] = {}
        self._by_view: collections.OrderedDict[Any, Origin] = collections.OrderedDict()
        self._next_sweep = 1024

    def site(self, value: Any, since: int = -1) -> Site | None:
        if not _has_storage(value):
            return None
        origin = self._of(value)
        if since < 0:
            origin = max(origin, self._by_view.get(_view(value), origin), key=lambda x: x.time)
        return origin.site if origin.time > since else None

    def is_drawn(self, tensor: Any) -> bool:
        return _has_storage(tensor) and self._of(tensor).is_drawn

    def is_computed(self, value: Any) -> bool:
        return _has_storage(value) and (value.grad_fn is not None or self._of(value).is_computed)

    def returned(self, output: Any) -> None:
        """By a model, inside which nothing is noted."""
        for tensor in _tensors(output):
            self._set(tensor, self._now(self._of(tensor).is_drawn, True))

    def drawn(self, result: Any) -> None:
        for tensor in _tensors(result):
            self._set(tensor, self._of(tensor)._replace(is_drawn=True))

    def ran(self, operator: Any, args: Any, kwargs: Any, result: Any) -> None:
        name, schema = operator.overloadpacket.__name__, operator._schema
        inputs = [] if name in _FRESH or name in _UNSET else list(_tensors((args, kwargs)))
        if schema.is_mutable:
            written = list(_tensors(kwargs.get("out", args[:1])))
            if name in _OVERWRITING and inputs and _fills_storage(inputs[0]):
                inputs = inputs[1:]
        else:
            written = list(_tensors(result))
        sources = [self._of(tensor) for tensor in inputs]
        origin = self._now(
            name in _UNSET
            or (name == "set_" and self.has_saved)
            or any(source.is_drawn for source in sources),
            any(source.is_computed for source in sources)
            or any(isinstance(tensor, torch.nn.Parameter) for tensor in inputs),
        )
        is_view = not schema.is_mutable and any(x.alias_info for x in schema.returns)
        for tensor in written:
            if not is_view:
                self._set(tensor, origin)
            elif name not in ("detach", "alias"):
                self._by_view[_view(tensor)] = origin
                self._by_view.move_to_end(_view(tensor))
                if len(self._by_view) > _MOST_VIEWS:
                    self._by_view.popitem(last=False)

    def _now(self, is_drawn: bool, is_computed: bool) -> Origin:
        self.clock += 1
        return Origin(self.project.caller(sys._getframe()), self.clock, is_drawn, is_computed)

    def _of(self, tensor: Any) -> Origin:
        return self._by_storage.get(tensor.untyped_storage()._cdata, (None, Origin()))[1]

    def _set(self, tensor: Any, origin: Origin) -> None:
        storage = tensor.untyped_storage()
        self._by_storage[storage._cdata] = StorageWeakRef(storage), origin
        if len(self._by_storage) > self._next_sweep:
            self._by_storage = {k: x for k, x in self._by_storage.items() if not x[0].expired()}
            self._next_sweep = 2 * len(self._by_storage) + 1024


def _view(tensor: Any) -> tuple[Any, ...]:
    return tensor.untyped_storage()._cdata, tensor.storage_offset(), tensor.shape


def _fills_storage(tensor: Any) -> bool:
    return bool(tensor.numel() * tensor.element_size() >= tensor.untyped_storage().nbytes())


def _has_storage(value: Any) -> bool:
    is_plain = type(value) in (torch.Tensor, torch.nn.Parameter)
    return is_plain and torch._C._has_storage(value) and not value.is_nested


def _tensors(value: Any) -> Iterator[Any]:
    if isinstance(value, (list, tuple, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _tensors(item)
    elif _has_storage(value):
        yield value

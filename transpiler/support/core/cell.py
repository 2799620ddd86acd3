"""The base class of a port's models."""

from __future__ import annotations

import copyreg
import functools
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import FrameType
from typing import Any

from mindspore import Parameter, Tensor, nn

from .checkpoint_names import weights_for_checkpoint
from .engine import Graphs, executor, has_graphs
from .forwarding import guard_forwarding
from .naming import claim_name, copy_marks, ensure_unique_name, member_name, reserved_names
from .overwriting import overwrite, own_memory, times_replaced
from .recompiling import announce_compilations, signature
from .watched_settings import watched_settings

__all__ = ["Cell"]

_PLAIN_VALUES = (bool, int, float, str, type(None))
_UNSET = object()


class compile_time_property:
    """A property that Python evaluates while a graph compiles. A plain one would be compiled."""

    def __init__(self, getter: Callable[[Any], Any]) -> None:
        self.getter = getter

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else self.getter(instance)


class Cell(nn.Cell):
    """An `nn.Cell` that starts in training mode and whose buffers last in GRAPH mode.

    A graph treats a plain tensor as a constant, so a buffer is a frozen `Parameter` that is
    kept apart from the cell's parameters.
    """

    _graphs_running = 0
    _attribute_changes = 0
    _repeated_properties: frozenset[str] = frozenset()

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        inherited = {
            name: value for name, value in properties_of(cls).items() if name not in vars(cls)
        }
        cls._repeated_properties = frozenset(inherited)
        for name, value in inherited.items():
            setattr(cls, name, value)
        # Bundled only with: guard_forwarding
        guard_forwarding(cls)

    def __init__(self) -> None:
        # Not super(): a layer that also derives from a native one builds its own weights.
        nn.Cell.__init__(self, auto_prefix=False)
        self.add_flags(training=True)

    def set_train(self, mode: bool = True) -> Cell:
        """Set the mode here, then through each child's own `set_train`."""
        self.add_flags(training=mode)
        self.phase = "train" if mode else "predict"
        for child in self.cells():
            child.set_train(mode)
        _adopt_unregistered(self)
        return self

    def insert_child_to_cell(self, child_name: str, child_cell: nn.Cell | None) -> None:
        if child_cell is not None and not isinstance(child_cell, nn.Cell):
            raise TypeError(f"{type(child_cell).__name__} is not a Cell")
        name = self._make_room(child_name, self._cells)
        self._cells[name] = child_cell
        if child_cell is not None:
            adopt(child_cell, name)

    def insert_param_to_cell(
        self, param_name: str, param: Parameter | None, check_name_contain_dot: bool = True
    ) -> None:
        if param is not None and not isinstance(param, Parameter):
            raise TypeError(f"'{param_name}' must be a Parameter or None, not {type(param)}")
        name = self._make_room(param_name, self._params)
        if param is None:
            # A None among the parameters breaks compilation.
            self._params.pop(name, None)
            self.__dict__[f"{name}_" if name in reserved_names() else name] = None
        else:
            self._params[name] = param
            own_memory(param)
            claim_name(param, name)

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        name = self._make_room(name, self._buffers)
        self._buffers[name] = tensor if is_buffer(tensor) else make_buffer(name, tensor)
        if persistent:
            self._non_persistent_buffers_set.discard(name)
        else:
            self._non_persistent_buffers_set.add(name)

    def cells_and_names(
        self, cells: set[nn.Cell] | None = None, name_prefix: str = ""
    ) -> Iterator[tuple[str, nn.Cell]]:
        """As in MindSpore, but with empty containers too."""
        seen = set() if cells is None else cells
        for path, part in walk(self, name_prefix):
            if part not in seen:
                seen.add(part)
                yield path, part

    def get_parameters(self, expand: bool = True) -> Iterator[Parameter]:
        """As in MindSpore, but a graph may call it too, as it may `parameters_and_names`."""
        return iter([parameter for _, parameter in self.parameters_and_names(expand=expand)])

    def parameters_and_names(
        self, name_prefix: str = "", expand: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        pairs = self._every_named_parameter if expand else self._own_named_parameters
        prefix = name_prefix + "." if name_prefix else ""
        return iter([(prefix + name, parameter) for name, parameter in pairs])

    @compile_time_property
    def _every_named_parameter(self) -> tuple[tuple[str, Parameter], ...]:
        return weights_for_checkpoint(self) or _distinct_parameters(self.cells_and_names())

    @compile_time_property
    def _own_named_parameters(self) -> tuple[tuple[str, Parameter], ...]:
        return _distinct_parameters([("", self)])

    @compile_time_property
    def _distinct_named_children(self) -> tuple[tuple[str, nn.Cell], ...]:
        return tuple(self.name_cells().items())

    @compile_time_property
    def _every_cell(self) -> tuple[nn.Cell, ...]:
        return tuple(part for _, part in self.cells_and_names())

    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True) -> Any:
        # MindSpore gives each weight new memory, which compiled graphs would not see.
        memories = [(weight, weight.data) for _, weight in _named_state(self)]
        try:
            return super().load_state_dict(state_dict, bool(strict))
        finally:
            for weight, memory in memories:
                if _same_layout(weight, memory):
                    weight.set_data(overwrite(memory, weight))

    # Bundled only with: convert_weights
    def _apply(self, fn: Callable[[Any], Any], recurse: bool = True) -> Any:
        from .cell_tree import convert_weights

        return convert_weights(self, fn, recurse)

    def check_names_and_refresh_name(self) -> None:
        """MindSpore calls this before the first call, when plain lists have been filled."""
        adopt(self)
        for _, part in walk(self):
            _adopt_unregistered(part)

    def compile_and_run(self, *args: Any, **kwargs: Any) -> Any:
        # Graphs are cached by phase, and each has the cells' modes and attributes built in.
        self.phase = f"{'train' if self.training else 'predict'}.{graph_key(self)}"
        # Bundled only with: is_grad_enabled
        self.phase += f".{executor().enable_grad()}"
        # Bundled only with: _drawing
        self.phase += f".{abs(hash(signature((args, kwargs))))}" if Graphs.first_run else ""
        run = functools.partial(super().compile_and_run, *args, **kwargs)
        Cell._graphs_running += 1
        try:
            if Graphs.first_run and not any(self.phase in name for name in self.compile_cache):
                return Graphs.first_run(self.phase, run, lambda: self(*args, **kwargs))
            return run()
        finally:
            Cell._graphs_running -= 1
            announce_compilations(len(self.compile_cache))

    def __getattr__(self, name: str) -> Any:
        if "_cells" in self.__dict__ and name not in reserved_names():
            key = member_name(name)
            if key in self._params:
                return self._params[key]
            if key in self._buffers:
                return self._buffers[key]
            if key in self._cells:
                child = self._cells[key]
                return graph_value(child) if _is_compiler(sys._getframe().f_back) else child
        raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'")

    def __setattr__(self, name: str, value: Any) -> None:
        if "_cells" not in self.__dict__:
            if isinstance(value, (nn.Cell, Parameter)):
                raise AttributeError(f"cannot assign '{name}' before super().__init__()")
            object.__setattr__(self, name, value)
        elif isinstance(value, nn.Cell):
            self.insert_child_to_cell(name, value)
        elif isinstance(value, Parameter) and not is_buffer(value):
            self.insert_param_to_cell(name, value)
        elif name in reserved_names() or name.startswith("__"):
            object.__setattr__(self, name, value)
        elif member_name(name) in self._buffers:
            self._replace_buffer(member_name(name), value)
        elif member_name(name) in self._cells:
            self.insert_child_to_cell(name, value)
        elif member_name(name) in self._params:
            self._replace_parameter(member_name(name), value)
        elif is_buffer(value) and not isinstance(value, Parameter):
            self.register_buffer(name, value, getattr(value, "persistent", True))
        else:
            self._set_plain_attribute(name, value)

    def __delattr__(self, name: str) -> None:
        super().__delattr__(name if name in self.__dict__ else member_name(name))

    # Bundled only with: picklable
    def __reduce__(self) -> Any:
        """Python's default, which subclasses call, would abort on the native base class."""
        return copyreg.__newobj__, (type(self),), self.__getstate__()  # type: ignore[attr-defined]

    def __getstate__(self) -> dict[str, Any]:
        return dict(self.__dict__)  # as subclasses expect. MindSpore pairs it with the class's name

    def __setstate__(self, state: Any) -> None:
        """Finish a copy, which shares neither graphs nor parameter names with its original."""
        pair = state if isinstance(state, tuple) else ((type(self).__name__,), dict(state))
        super().__setstate__(pair)
        self.__dict__.update(_compile_cache=None, _phase_cache=None)
        for buffer in self._buffers.values():
            if buffer is not None:
                buffer._is_buffer = True
        adopt(self)
        _adopt_unregistered(self)

    def _make_room(self, attribute: str, members: dict[str, Any]) -> str:
        """Clear whatever else has this name, and return its key in `members`."""
        if not attribute or "." in attribute:
            raise KeyError(f"{attribute!r} cannot name a member: it is empty or has a dot")
        name = member_name(attribute)
        self.__dict__.pop(f"{name}_" if name in reserved_names() else name, None)
        for others in (self._params, self._cells, self._buffers):
            if others is not members:
                others.pop(name, None)
        return name

    def _replace_parameter(self, name: str, value: Any) -> None:
        if isinstance(value, Tensor):
            # `self.weight += step` arrives here with the sum.
            overwrite(self._params[name], value)
        else:
            self.insert_param_to_cell(name, value)

    def _replace_buffer(self, name: str, value: Tensor | None) -> None:
        old = self._buffers[name]
        if value is old:
            return
        if has_graphs() and _same_layout(old, value):
            # Graphs that are already compiled hold on to the old Parameter.
            overwrite(old, value)
        elif getattr(value, "_requires_grad", False):
            # A copy into a Parameter would cut the gradient.
            self._buffers[name] = value
        else:
            self._buffers[name] = make_buffer(name, value)

    def _set_plain_attribute(self, name: str, value: Any) -> None:
        old = self.__dict__.get(name, _UNSET)
        unchanged = old is value or (
            isinstance(value, _PLAIN_VALUES) and type(old) is type(value) and old == value
        )
        if not (unchanged or name == "training" or Cell._graphs_running):
            self.__dict__["_attribute_changes"] = self._attribute_changes + 1
        object.__setattr__(self, name, value)
        _adopt_items(value)


def walk(cell: nn.Cell, path: str = "") -> Iterator[tuple[str, nn.Cell]]:
    """Every cell under `cell` by every path that leads to it, parents first."""
    yield path, cell
    for name, child in cell._cells.items():
        if child is not None:
            yield from walk(child, f"{path}.{name}" if path else name)


def _distinct_parameters(parts: Iterable[tuple[str, nn.Cell]]) -> tuple[tuple[str, Parameter], ...]:
    """Meta-learning code puts plain tensors among the parameters, which MindSpore cannot list."""
    found: dict[int, tuple[str, Parameter]] = {}
    for path, part in parts:
        for name, weight in part._params.items():
            if getattr(weight, "inited_param", None) is not None:
                weight = weight.inited_param
            if weight is not None:
                found.setdefault(id(weight), (f"{path}.{name}" if path else name, weight))
    return tuple(found.values())


def graph_key(cell: nn.Cell) -> int:
    """A number that changes whenever a graph compiled from `cell` goes out of date."""
    facts: tuple[Any, ...] = tuple(
        (
            id(part),
            part.create_time,
            part.training,
            *map(part.__dict__.get, ("_attribute_changes", "construct")),
            *map(id, part._params.values()),
            *map(id, part._buffers.values()),
            *part._forward_pre_hook,
            *part._forward_hook,
        )
        for _, part in walk(cell)
    )
    # Bundled only with: replace_data
    facts += tuple(times_replaced(weight) for _, weight in _named_state(cell))
    # Bundled only with: watched_settings
    facts += tuple(watched_settings(part) for _, part in walk(cell))
    return abs(hash(facts))


def graph_value(cell: Any) -> Any:
    """What a graph gets in place of a child.

    A parameter that a graph takes from a container by index is a constant, without a gradient,
    unless that container is a plain tuple or dict.
    """
    return getattr(cell, "_plain_container", cell)


def _is_compiler(caller: FrameType | None) -> bool:
    return caller is None or caller.f_globals.get("__name__", "").startswith("mindspore.graph.")


def properties_of(cls: type) -> dict[str, property]:
    """The properties that a subclass must repeat.

    A graph compiles only those of the cell's own class. An inherited one becomes a constant.
    """
    members = {
        name: value
        for base in reversed(cls.__mro__)
        for name, value in vars(base).items()
        if name not in vars(base).get("_repeated_properties", ())
    }
    return {
        name: value
        for name, value in members.items()
        if isinstance(value, property) and not hasattr(nn.Cell, name)
    }


def is_buffer(value: Any) -> bool:
    return isinstance(value, Tensor) and getattr(value, "_is_buffer", False)


def make_buffer(name: str, tensor: Tensor | None) -> Parameter | None:
    if tensor is None:
        return None
    if not isinstance(tensor, Tensor):
        raise TypeError(f"buffer '{name}' must be a Tensor or None, not {type(tensor)}")
    # Bundled only with: MetaTensor
    tensor = tensor.data if tensor.is_meta else tensor
    buffer = Parameter(tensor, requires_grad=False)
    # Bundled only with: MetaTensor
    copy_marks(tensor, buffer)
    buffer._is_buffer = True
    claim_name(buffer, name)
    return buffer


def _same_layout(old: Tensor | None, new: Any) -> bool:
    if not (isinstance(old, Parameter) and isinstance(new, Tensor)):
        return False
    # Bundled only with: MetaTensor
    if old.is_meta or new.is_meta:
        return False
    return bool(old.shape == new.shape and old.dtype == new.dtype)


def _named_state(cell: nn.Cell, path: str = "") -> Iterator[tuple[str, Parameter]]:
    for prefix, part in walk(cell, path):
        for name, value in (*part._params.items(), *part._buffers.items()):
            if isinstance(value, Parameter):
                yield f"{prefix}.{name}", value


def adopt(child: nn.Cell, name: str | None = None) -> None:
    """Start a native cell in training mode, unless it was given a mode, and name its weights."""
    for _, part in walk(child):
        if "training" not in part.get_flags():
            part.add_flags(training=True)
        # `layer.bias = None` leaves a None among a native layer's parameters.
        for key in [key for key, value in part._params.items() if value is None]:
            part.__dict__[key] = part._params.pop(key)
    for path, parameter in _named_state(child, name or ""):
        if name is None:
            ensure_unique_name(parameter)
        else:
            claim_name(parameter, path)


def _adopt_unregistered(cell: nn.Cell) -> None:
    for name, value in cell.__dict__.items():
        if name not in reserved_names():
            _adopt_items(value)


def _adopt_items(value: Any) -> None:
    """Cells in a plain list are no children, but they run in the same graph."""
    if isinstance(value, (list, tuple, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            # A copy that refers back to its parent is finished before the parent is.
            if isinstance(item, nn.Cell) and "_cells" in item.__dict__:
                adopt(item)

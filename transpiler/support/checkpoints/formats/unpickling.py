"""A pickle interpreter that imports nothing and calls only the functions that it is handed.

`pickle.Unpickler` can be told which names to refuse, but a file may still call, or set attributes
on, every name that it is allowed to mention. Here each of those is a separate permission.
"""

from __future__ import annotations

import pickletools
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import IO, Any

# Hashing a tuple recurses without a limit, and overflows the C stack.
_MAX_TUPLE_DEPTH = 200

_LITERALS = frozenset(
    {
        *("INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "LONG4", "FLOAT", "BINFLOAT"),
        *("UNICODE", "SHORT_BINUNICODE", "BINUNICODE", "BINUNICODE8"),
        *("STRING", "SHORT_BINSTRING", "BINSTRING"),
        *("SHORT_BINBYTES", "BINBYTES", "BINBYTES8", "BYTEARRAY8"),
    }
)
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_EMPTY = {"EMPTY_LIST": list, "EMPTY_DICT": dict, "EMPTY_SET": set}
_SHORT_TUPLES = {"TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}


class CheckpointError(RuntimeError):
    """A file is no checkpoint, is damaged, or holds something that is not safe to rebuild."""


@dataclass(frozen=True)
class Global:
    """What a file may do with a name."""

    value: Any
    """What the name stands for as data. It is never called."""
    call: Callable[..., Any] | None = None
    """Runs in place of a call."""
    new: Callable[..., Any] | None = None
    """Runs in place of `__new__`, without the class."""
    fill: Callable[[Any, Any], Any] | None = None
    """Given a result of `call` or `new` and its state, returns the finished object."""


@dataclass(eq=False)
class Placeholder:
    """Stands for an object that is not rebuilt. It only keeps what the file puts into it."""

    name: str
    state: Any = None
    entries: dict[Any, Any] = field(default_factory=dict)


def callable_as(function: Callable[..., Any]) -> Global:
    """A name that is only ever called."""
    return Global(object(), call=function)


def real_dict(value: Any) -> dict[Any, Any]:
    """Refuse a look-alike, whose `keys` or `items` the file could have set to any function."""
    if not isinstance(value, dict):
        raise ValueError(f"expected a dict, not {type(value).__name__}")
    return value


def unpickle(
    stream: IO[bytes],
    resolve: Callable[[str, str], Global],
    persistent: Callable[[Any], Any] | None = None,
) -> Any:
    """Read one pickle, and leave `stream` just after it."""
    machine = _Machine(resolve, persistent)
    for opcode, argument, _ in pickletools.genops(stream):
        machine.step(opcode.name, argument)
    return machine.stack.pop()


class _Machine:
    def __init__(
        self, resolve: Callable[[str, str], Global], persistent: Callable[[Any], Any] | None
    ) -> None:
        self.stack: list[Any] = []
        self._resolve = resolve
        self._persistent = persistent
        self._outer_stacks: list[list[Any]] = []
        self._memo: dict[int, Any] = {}
        self._memo_keys: dict[int, int] = {}
        # These are keyed by id(). Each holds on to its object, so that the id is not reused.
        self._globals: dict[int, tuple[str, Global]] = {}
        self._unfilled: dict[int, tuple[Any, Callable[[Any, Any], Any]]] = {}
        self._depths: dict[int, tuple[Any, int]] = {}

    def step(self, opcode: str, argument: Any) -> None:
        if opcode in _LITERALS:
            self.stack.append(argument)
        elif opcode in _CONSTANTS:
            self.stack.append(_CONSTANTS[opcode])
        elif opcode in ("PUT", "BINPUT", "LONG_BINPUT", "MEMOIZE"):
            key = len(self._memo) if argument is None else argument
            self._memo[key] = self.stack[-1]
            self._memo_keys[id(self.stack[-1])] = key
        elif opcode in ("GET", "BINGET", "LONG_BINGET"):
            self.stack.append(self._memo[argument])
        elif opcode == "MARK":
            self._outer_stacks.append(self.stack)
            self.stack = []
        elif opcode == "POP_MARK":
            self._pop_marked()
        elif opcode == "POP":
            self.stack.pop()
        elif opcode in ("APPEND", "APPENDS", "SETITEM", "SETITEMS", "ADDITEMS"):
            self._add_items(opcode)
        elif opcode == "BUILD":
            self._fill(*self._pop(2))
        elif opcode not in ("PROTO", "FRAME", "STOP"):
            value = self._make(opcode, argument)
            if isinstance(value, tuple):
                self._check_depth(value)
            self.stack.append(value)

    def _make(self, opcode: str, argument: Any) -> Any:
        if opcode in _EMPTY:
            return _EMPTY[opcode]()
        if opcode in _SHORT_TUPLES:
            return tuple(self._pop(_SHORT_TUPLES[opcode]))
        if opcode == "TUPLE":
            return tuple(self._pop_marked())
        if opcode == "FROZENSET":
            return frozenset(self._pop_marked())
        if opcode == "GLOBAL":
            return self._look_up(*argument.split(" "))
        if opcode == "STACK_GLOBAL":
            return self._look_up(*self._pop(2))
        if opcode == "REDUCE":
            return self._construct(*self._pop(2), {}, as_call=True)
        if opcode == "NEWOBJ":
            return self._construct(*self._pop(2), {}, as_call=False)
        if opcode == "NEWOBJ_EX":
            return self._construct(*self._pop(3), as_call=False)
        if opcode == "BINPERSID" and self._persistent is not None:
            return self._persistent(self.stack.pop())
        raise CheckpointError(f"it uses the pickle instruction {opcode}, which is not supported")

    def _pop(self, count: int) -> list[Any]:
        return [self.stack.pop() for _ in range(count)][::-1]

    def _pop_marked(self) -> list[Any]:
        items, self.stack = self.stack, self._outer_stacks.pop()
        return items

    def _check_depth(self, value: tuple[Any, ...]) -> None:
        inner = (self._depths[id(item)][1] for item in value if id(item) in self._depths)
        depth = 1 + max(inner, default=0)
        if depth > _MAX_TUPLE_DEPTH:
            raise CheckpointError("its tuples are nested too deeply")
        self._depths[id(value)] = (value, depth)

    def _add_items(self, opcode: str) -> None:
        count = {"APPEND": 1, "SETITEM": 2}.get(opcode)
        items = self._pop_marked() if count is None else self._pop(count)
        target = self.stack[-1]
        if isinstance(target, Placeholder):
            if not opcode.startswith("SETITEM"):
                target.entries.update(enumerate(items, len(target.entries)))
                return
            target = target.entries
        if opcode.startswith("APPEND") and isinstance(target, (list, deque)):
            target.extend(items)
        elif opcode.startswith("SETITEM") and isinstance(target, dict):
            for position in range(0, len(items), 2):
                target[items[position]] = items[position + 1]
        elif opcode == "ADDITEMS" and isinstance(target, set):
            target.update(items)
        else:
            raise CheckpointError(f"it adds items to a {type(target).__name__}")

    def _look_up(self, module: str, name: str) -> Any:
        if not (isinstance(module, str) and isinstance(name, str)):
            raise ValueError("a name is not a string")
        found = self._resolve(module, name)
        self._globals[id(found.value)] = (f"{module}.{name}", found)
        return found.value

    def _construct(self, *operands: Any, as_call: bool) -> Any:
        target, args, kwargs = operands
        name, found = self._globals.get(id(target), ("a value", Global(None)))
        function = found.call if as_call else found.new
        if function is None:
            raise CheckpointError(f"it calls {name}, and loading never runs code from a file")
        if not isinstance(args, tuple):
            raise ValueError(f"the arguments of {name} are not a tuple")
        made = function(*args, **real_dict(kwargs))
        if found.fill is not None:
            self._unfilled[id(made)] = (made, found.fill)
        return made

    def _fill(self, target: Any, state: Any) -> None:
        if id(target) not in self._unfilled:
            raise CheckpointError(f"it sets attributes on a {type(target).__name__}")
        _, fill = self._unfilled.pop(id(target))
        finished = fill(target, state)
        if id(target) in self._memo_keys:
            self._memo[self._memo_keys[id(target)]] = finished
        self.stack.append(finished)

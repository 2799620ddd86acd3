"""Either framework's nested inputs and outputs, as named arrays and as JSON."""

from __future__ import annotations

import numbers
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .schema import Arguments, Node, Stored
from .store import Array, Store

SAMPLE_SIZE = 2**16
_SAMPLE_STRIDE = 2_147_483_647  # a prime, so that a sample falls evenly along every axis
_LIBRARIES = ("torch", "mindspore", "builtins", "functools")
_DEEPEST = 8


class Refusal(Exception):
    """The run cannot go on, for a reason that the message gives in the user's terms."""


class Value(NamedTuple):
    data: Array  # flat, and perhaps a sample
    shape: tuple[int, ...]
    dtype: str  # empty for a Python number


def is_tensor(value: Any) -> bool:
    return hasattr(type(value), "asnumpy") or hasattr(type(value), "resolve_conj")


def dtype_name(tensor: Any) -> str:
    return str(tensor.dtype).lower().rpartition(".")[2]


def to_array(tensor: Any) -> Array:
    """A copy. NumPy has no bfloat16, so that becomes float32."""
    if not is_tensor(tensor):
        return np.array(tensor)
    if dtype_name(tensor) == "bfloat16":
        tensor = tensor.float()
    if hasattr(tensor, "asnumpy"):
        return np.array(tensor.asnumpy())
    return np.array(tensor.detach().cpu().to_dense().resolve_conj().resolve_neg().numpy())


def value_of(leaf: Any, sampled: bool = False) -> Value:
    array = to_array(leaf)
    data = array.reshape(-1)
    if sampled and data.size > SAMPLE_SIZE:
        data = data[np.arange(SAMPLE_SIZE, dtype=np.int64) * _SAMPLE_STRIDE % data.size]
    return Value(data, array.shape, dtype_name(leaf) if is_tensor(leaf) else "")


def leaves(value: Any, name: str, code: str = "", depth: int = 0) -> Iterator[tuple[str, str, Any]]:
    """Each tensor and number in `value`, with its name and the code that takes it from there."""
    if is_tensor(value):
        yield name, code, value
    elif isinstance(value, (numbers.Number, np.ndarray, np.generic)):
        if np.asarray(value).dtype.kind in "biufc":
            yield name, code, value
    elif depth < _DEEPEST:
        for label, step, item in _items(value):
            yield from leaves(item, name + label, code + step, depth + 1)


def _items(value: Any) -> list[tuple[str, str, Any]]:
    if isinstance(value, Mapping):
        return [(f".{key}", f"[{key!r}]", item) for key, item in value.items()]
    if isinstance(value, (list, tuple)):
        return [(f"[{index}]", f"[{index}]", item) for index, item in enumerate(value)]
    origin = type(value).__module__.split(".")
    if callable(value) or origin[0] in _LIBRARIES or "ms_support" in origin:
        return []  # the two frameworks' objects hold different things
    names = getattr(value, "__dataclass_fields__", None) or getattr(value, "__dict__", ())
    return [(f".{n}", f".{n}", getattr(value, n, None)) for n in names if not n.startswith("_")]


def values_in(value: Any, name: str, sampled: bool = False) -> dict[str, Value]:
    return {label: value_of(leaf, sampled) for label, _, leaf in leaves(value, name)}


def input_leaves(args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    found = (*leaves(tuple(args), "input"), *leaves(kwargs, "input"))
    return {name: leaf for name, _, leaf in found if is_tensor(leaf)}


def factors_for(name: str, shape: Sequence[int]) -> Array:
    """An output's weights in the sum that is differentiated. A plain sum hides too much."""
    random = np.random.RandomState(zlib.crc32(name.encode(errors="replace")))
    sizes = random.uniform(0.5, 1.5, tuple(shape))
    return np.asarray(sizes * random.choice([-1, 1], tuple(shape)), np.float32)


def encode_arguments(args: Sequence[Any], kwargs: Mapping[str, Any], store: Store) -> Arguments:
    """A tensor that is passed twice stays one tensor, as self-attention checks."""
    tensors: list[Stored] = []
    positions: dict[int, int] = {}

    def encode(value: Any) -> Node:
        if is_tensor(value) or isinstance(value, np.ndarray):
            if id(value) not in positions:
                positions[id(value)] = len(tensors)
                tensors.append({"array": store.put(to_array(value)), "dtype": dtype_name(value)})
            return Node(kind="tensor", value=positions[id(value)], keys=[], items=[])
        value = value.item() if isinstance(value, np.generic) else value
        if value is None or type(value) in (bool, int, float, str):
            return Node(kind="plain", value=value, keys=[], items=[])
        if isinstance(value, (list, tuple)) and not hasattr(value, "_fields"):
            items = list(map(encode, value))
            is_list = isinstance(value, list)
            return Node(kind="list" if is_list else "tuple", value=None, keys=[], items=items)
        if isinstance(value, Mapping) and all(type(key) in (str, int) for key in value):
            items = list(map(encode, value.values()))
            return Node(kind="dict", value=None, keys=list(value), items=items)
        raise Refusal(
            f"an input is a {type(value).__name__}, which cannot be handed to the other framework; "
            "give tensors, arrays, numbers and strings, in lists, tuples and dicts"
        )

    return {
        "positional": list(map(encode, args)),
        "named": {name: encode(value) for name, value in kwargs.items()},
        "tensors": tensors,
    }


def decode_arguments(
    arguments: Arguments, tensors: Sequence[Any]
) -> tuple[list[Any], dict[str, Any]]:
    def decode(node: Node) -> Any:
        kind, items = node["kind"], map(decode, node["items"])
        if kind == "tensor":
            return tensors[int(node["value"] or 0)]
        if kind == "dict":
            return dict(zip(node["keys"], items))
        return node["value"] if kind == "plain" else list(items) if kind == "list" else tuple(items)

    named = {name: decode(node) for name, node in arguments["named"].items()}
    return list(map(decode, arguments["positional"])), named


def spell_arguments(arguments: Arguments, tensor: Callable[[int], str]) -> str:
    """The arguments as source code, which is all that a graph can compile."""

    def spell(node: Node) -> str:
        kind, value, items = node["kind"], node["value"], list(map(spell, node["items"]))
        if kind == "tensor":
            return tensor(int(value or 0))
        if kind == "plain":
            is_word = isinstance(value, float) and not np.isfinite(value)
            return f"float('{value}')" if is_word else ascii(value)
        if kind == "dict":
            return "{" + ", ".join(f"{k!a}: {item}" for k, item in zip(node["keys"], items)) + "}"
        listed = "".join(f"{item}, " for item in items)
        return f"[{listed}]" if kind == "list" else f"({listed})"

    named = [
        f"{name}={spell(node)}" if name.isidentifier() else f"**{{{name!a}: {spell(node)}}}"
        for name, node in arguments["named"].items()
    ]
    return ", ".join([*map(spell, arguments["positional"]), *named])

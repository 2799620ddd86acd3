"""The two kinds of file that `mindspore.load_checkpoint` reads, written a block at a time."""

from __future__ import annotations

import json
import struct
from collections.abc import Callable, Mapping
from typing import IO

from ms_port.transpiler.support.checkpoints.formats.storages import STORED_AS
from ms_port.transpiler.weights.tensors import Weight

# Each dtype that MindSpore loads, with its name in a safetensors file and in a .ckpt file.
_TYPES = {
    "bool": ("BOOL", "Bool"),
    "bfloat16": ("BF16", "BFloat16"),
    **{f"float{bits}": (f"F{bits}", f"Float{bits}") for bits in (16, 32, 64)},
    **{f"int{bits}": (f"I{bits}", f"Int{bits}") for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (f"U{bits}", f"UInt{bits}") for bits in (8, 16, 32, 64)},
}
SAFETENSORS_TYPES = {dtype: names[0] for dtype, names in _TYPES.items()}
# What is in memory at once. In a .ckpt file, MindSpore joins neighbours that have one name.
SLICE_BYTES = 4 * 2**20


def obstacle(weight: Weight, file_format: str) -> str | None:
    """Why MindSpore could not read this tensor back, if it could not."""
    if weight.dtype not in _TYPES:
        return f"MindSpore loads no {weight.dtype} tensors from its own formats"
    if file_format == "ckpt" and weight.shape == (0,):
        return "a .ckpt file cannot hold an empty vector, though a safetensors file can"
    return None


def write_safetensors(weights: Mapping[str, Weight], stream: IO[bytes]) -> None:
    """Not through the library, whose NumPy writer has no bfloat16."""
    # With the widest elements first, every tensor is aligned.
    names = sorted(weights, key=lambda name: -STORED_AS[weights[name].dtype].itemsize)
    header, end = {}, 0
    for name in names:
        weight = weights[name]
        start, end = end, end + weight.size * STORED_AS[weight.dtype].itemsize
        header[name] = {
            "dtype": SAFETENSORS_TYPES[weight.dtype],
            "shape": weight.shape,
            "data_offsets": (start, end),
        }
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    stream.write(struct.pack("<Q", len(text)) + text)
    for name in names:
        stream.writelines(weights[name].blocks(SLICE_BYTES))


def write_ckpt(weights: Mapping[str, Weight], stream: IO[bytes]) -> None:
    """A protocol buffer: repeated `value {tag, tensor {dims, type, content}}`."""
    for name, weight in weights.items():
        dims = b"".join(b"\x08" + _varint(size) for size in weight.shape)
        layout = dims + _field(2, _TYPES[weight.dtype][1].encode())
        for block in weight.blocks(SLICE_BYTES):
            tensor = layout + _field(3, block)
            stream.write(_field(1, _field(1, name.encode()) + _field(2, tensor)))


def _field(number: int, content: bytes) -> bytes:
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _varint(number: int) -> bytes:
    low, high = number & 0x7F, number >> 7
    return bytes([low | 0x80]) + _varint(high) if high else bytes([low])


WRITERS: dict[str, Callable[[Mapping[str, Weight], IO[bytes]], None]] = {
    "safetensors": write_safetensors,
    "ckpt": write_ckpt,
}

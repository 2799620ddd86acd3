"""Tensors are written a block at a time."""

import tracemalloc

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import save_file

from ms_port.transpiler.commands.weights import run
from ms_port.transpiler.support.checkpoints.formats.storages import Storage
from ms_port.transpiler.weights import formats
from ms_port.transpiler.weights.reading import read_arrays
from ms_port.transpiler.weights.tensors import Weight

SAVERS = {
    "zip": torch.save,
    "legacy": lambda state, path: torch.save(state, path, _use_new_zipfile_serialization=False),
    "safetensors": save_file,
}


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 9)), max_size=3), st.integers(1, 60))
def test_blocks_hold_the_elements_in_order(axes, most_bytes):
    flat = torch.arange(100, dtype=torch.int16)
    shape, strides = tuple(size for size, _ in axes), tuple(step for _, step in axes)
    for view in (flat.as_strided(shape, strides, 3), flat[3 : 3 + int(np.prod(shape))].view(shape)):
        weight = Weight.within(Storage(flat.numpy().tobytes(), "int16"), shape, view.stride(), 3)
        blocks = list(weight.blocks(most_bytes))
        assert b"".join(blocks) == view.numpy().tobytes()
        assert max(map(len, blocks)) <= max(most_bytes, 2)


@pytest.mark.parametrize("out", ["a.safetensors", "a.ckpt"])
@pytest.mark.parametrize("layout", SAVERS)
def test_memory_does_not_grow_with_the_file(layout, out, tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "SLICE_BYTES", 1 << 17)
    state = {f"{n}.weight": torch.randn(1024, 2048).bfloat16() for n in range(4)}  # 4 MiB each
    SAVERS[layout](state, tmp_path / "a.pt")
    tracemalloc.start()
    try:
        assert run(tmp_path / "a.pt", tmp_path / out, dtype="float32") == 0
        assert tracemalloc.get_traced_memory()[1] < 4 << 20
    finally:
        tracemalloc.stop()
    if out.endswith("safetensors"):
        written = read_arrays(tmp_path / out)
        assert all(np.array_equal(written[name], state[name].float()) for name in state)

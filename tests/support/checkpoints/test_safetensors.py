"""Ports and PyTorch read each other's safetensors files."""

import tracemalloc

import mindspore as ms
import numpy as np
import pytest
import safetensors
import safetensors.torch
import torch
from hypothesis import given
from hypothesis.extra import numpy as arrays

from ms_port.transpiler.support.checkpoints import safetensors_files as ours
from ms_port.transpiler.support.checkpoints.saving import load, save
from ms_port.transpiler.support.core.cell import Cell
from parity.in_process import normal, quick

DTYPES = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64".split()


def every_kind():
    values = torch.tensor(normal(3, 2)).abs() * 5
    tensors = {name: values.to(getattr(torch, name), copy=True) for name in DTYPES}
    return tensors | {"größe": torch.tensor(7), "empty": torch.zeros(0, 3)}


def test_every_dtype_goes_there_and_back(tmp_path):
    safetensors.torch.save_file(every_kind(), tmp_path / "a.safetensors", {"format": "pt"})
    loaded = load(tmp_path / "a.safetensors")
    assert list(loaded) == list(safetensors.torch.load_file(tmp_path / "a.safetensors"))
    assert loaded["bfloat16"].dtype == ms.bfloat16
    assert loaded["bfloat16"].float().tolist() == every_kind()["bfloat16"].tolist()
    ours.save_safetensors(loaded, tmp_path / "b.safetensors", {"format": "pt"})
    written = (tmp_path / "a.safetensors").read_bytes()
    assert (tmp_path / "b.safetensors").read_bytes() == written
    again = ours.safetensors_from_bytes(written)
    assert ours.safetensors_to_bytes(again, {"format": "pt"}) == written


def test_a_view_is_saved_by_its_values():
    data = ours.safetensors_to_bytes({"t": ms.Tensor(normal(3, 4)).T[1:]})
    np.testing.assert_array_equal(safetensors.torch.load(data)["t"], normal(3, 4).T[1:])


@pytest.fixture(scope="module")
def stored_slice(tmp_path_factory):
    path = tmp_path_factory.mktemp("slices") / "w.safetensors"
    safetensors.torch.save_file({"a": torch.ones(3), "w": torch.tensor(normal(5, 4, 2))}, path)
    with ours.safe_open(path, framework="pt", device="cpu") as file:
        return file.get_slice("w")


@quick
@given(index=arrays.basic_indices((5, 4, 2), allow_newaxis=True))
def test_slices(stored_slice, index):
    assert (stored_slice.get_shape(), stored_slice.get_dtype()) == ([5, 4, 2], "F32")
    np.testing.assert_array_equal(
        stored_slice[index].asnumpy(), normal(5, 4, 2)[index], strict=True
    )


def test_loading_makes_no_second_copy(tmp_path):
    safetensors.torch.save_file({"w": torch.ones(2**20)}, tmp_path / "w.safetensors")
    tracemalloc.start()
    loaded = ours.load_safetensors(tmp_path / "w.safetensors")
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert loaded["w"].nbytes <= held <= peak < 1.1 * loaded["w"].nbytes


def test_a_tied_weight_is_stored_once(tmp_path):
    def tied(model, weight):
        model.b = model.a = weight
        return model

    path = tmp_path / "tied.safetensors"
    ours.save_safetensors_of(tied(Cell(), ms.Parameter(ms.Tensor([1.0, 2.0]))), path)
    module = tied(torch.nn.Module(), torch.nn.Parameter(torch.zeros(2)))
    safetensors.torch.load_model(module, path)
    safetensors.torch.save_model(module, tmp_path / "theirs.safetensors")
    assert path.read_bytes() == (tmp_path / "theirs.safetensors").read_bytes()
    cell = tied(Cell(), ms.Parameter(ms.ops.zeros(2)))
    assert ours.load_safetensors_into(cell, path) == (set(), [])
    assert cell.b.tolist() == [1, 2]
    with pytest.raises(RuntimeError, match=r"unexpected keys \['a'\]"):
        ours.load_safetensors_into(Cell(), path)


def test_saving_through_a_link_spares_the_sources_file(tmp_path):
    safetensors.torch.save_file({"w": torch.ones(1)}, tmp_path / "source.safetensors")
    (tmp_path / "port.safetensors").symlink_to(tmp_path / "source.safetensors")
    ours.save_safetensors({"w": ms.ops.zeros(1)}, tmp_path / "port.safetensors")
    assert [load(tmp_path / f"{n}.safetensors")["w"].item() for n in ("source", "port")] == [1, 0]


def test_bad_files_and_other_frameworks(tmp_path):
    path = tmp_path / "w.safetensors"
    safetensors.torch.save_file(
        {"w": torch.ones(2), "f": torch.ones(2).to(torch.float8_e5m2)}, path
    )
    assert isinstance(ours.safe_open(path, "np").get_tensor("w"), np.ndarray)
    with pytest.raises(TypeError, match="F8_E5M2"):
        load(path)
    with pytest.raises(safetensors.SafetensorError, match="does not contain tensor x"):
        ours.safe_open(path, "pt").get_tensor("x")
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(safetensors.SafetensorError):
        load(path)
    save([3], path)
    assert load(path) == [3]

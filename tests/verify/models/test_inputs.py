from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ms_port.transpiler.errors import PortError
from ms_port.transpiler.verify.models.inputs import prepare_inputs
from ms_port.transpiler.verify.runners.store import Store


def prepared(folder, *specs):
    store = Store(folder)
    inputs = prepare_inputs(specs, 0, folder, folder, store)
    return [(item["name"], store.get(item["array"])) for item in inputs]


@pytest.mark.parametrize(
    ("spec", "shape", "dtype", "low", "high"),
    [
        ("20x30", (20, 30), "float32", -5, 5),
        ("600:-2.5..0.5", (600,), "float32", -2.5, 0.5),
        ("20x30:float64:1e-3..1", (20, 30), "float64", 1e-3, 1),
        ("20x30:long:-1..3", (20, 30), "int64", -1, 2),
        ("20x30:bool", (20, 30), "bool", 0, 1),
    ],
)
def test_shapes(tmp_path, spec, shape, dtype, low, high):
    ((name, array),) = prepared(tmp_path, spec)
    assert (name, array.shape, array.dtype.name) == (None, shape, dtype)
    assert low <= array.min() < (low + high) / 2 < array.max() <= high


def test_plain_values(tmp_path):
    specs = ["scale=0.5", "(3)", "None", "'a:b'", "[1, 2]"]
    found = prepare_inputs(specs, 0, tmp_path, tmp_path, Store(tmp_path))
    assert [item["plain"] for item in found] == [0.5, 3, None, "a:b", [1, 2]]


def test_files_and_names(tmp_path):
    np.savez(tmp_path / "batch.npz", np.ones(2), mask=np.zeros(3, ">i4"))
    found = prepared(tmp_path, "batch.npz", "step=scalar:int32:5..6")
    assert [(name, x.tolist()) for name, x in found] == [
        ("mask", [0, 0, 0]),
        (None, [1, 1]),
        ("step", 5),
    ]
    assert found[0][1].dtype.isnative


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("2by3", "give a shape"),
        ("2x3:int64", "need a range"),
        ("2x3:int64:0..1", "write 0..2"),
        ("2x3:int8:0..300", "cannot hold"),
        ("2x3:float33", "unknown dtype"),
        ("2x3:1..0", "end above its start"),
        ("99999x99999", "too many elements"),
        ("0x3", "nothing to compare"),
        ("absent.npy", "cannot read"),
        ("objects.npy", "holds objects"),
        ("absent:make()", "no module absent"),
    ],
)
def test_a_wrong_input(tmp_path, spec, message):
    np.save(tmp_path / "objects.npy", np.array([Path()]))
    with pytest.raises(PortError, match=message):
        prepared(tmp_path, spec)


PIECES = [
    "2",
    "0",
    "x",
    ":",
    "..",
    ".",
    "-",
    "=",
    "a",
    "int8",
    "bool",
    "inf",
    ".npy",
    ".py",
    "/",
    " ",
]


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=7).map("".join))
def test_any_text_is_an_input_or_a_message(tmp_path_factory, spec):
    try:
        folder = tmp_path_factory.getbasetemp()
        assert len(prepare_inputs([spec], 0, folder, folder, Store(folder))) == 1
    except PortError as error:
        assert repr(spec) in str(error)

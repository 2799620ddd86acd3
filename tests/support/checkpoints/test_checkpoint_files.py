"""The NumPy-only readers, on files that torch wrote and on damaged or hostile ones."""

import argparse
import collections
import contextlib
import datetime
import enum
import io
import os
import pathlib
import pickle
import random
import struct
import subprocess
import sys
import tarfile
import types
import zipfile

import numpy as np
import pytest
import torch

from ms_port.transpiler.support.checkpoints.formats import port_format
from ms_port.transpiler.support.checkpoints.formats.builders import Builders
from ms_port.transpiler.support.checkpoints.formats.files import read_checkpoint
from ms_port.transpiler.support.checkpoints.formats.storages import STORED_AS
from ms_port.transpiler.support.checkpoints.formats.unpickling import CheckpointError

BOTH_LAYOUTS = pytest.mark.parametrize("zipped", [True, False], ids=["zip", "legacy"])


def saved_by_torch(value, zipped=True, **options):
    stream = io.BytesIO()
    torch.save(value, stream, _use_new_zipfile_serialization=zipped, **options)
    return stream.getvalue()


def saved_by_port(value):
    stream = io.BytesIO()
    port_format.Writer(stream).write(value)
    return stream.getvalue()


def zipped_up(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return stream.getvalue()


def members_of(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def read(data):
    return read_checkpoint(io.BytesIO(data), Builders())


def assert_same(found, expected):
    if isinstance(expected, torch.Tensor):
        widened = expected.float() if expected.dtype == torch.bfloat16 else expected
        expected = widened.detach().numpy()
    assert type(found) is type(expected)
    if isinstance(expected, (np.ndarray, np.generic)):
        np.testing.assert_array_equal(found, expected, strict=True)
    elif isinstance(expected, dict):
        assert_same(list(found.items()), list(expected.items()))
    elif isinstance(expected, (list, tuple)):
        assert len(found) == len(expected)
        for one, other in zip(found, expected):
            assert_same(one, other)
    else:
        assert found == expected


def plain_values():
    return [
        argparse.Namespace(lr=0.1, layers=[2, 3], root=pathlib.Path("runs/a")),
        (None, True, -(2**70), 1.5, 2j, "é", b"\xff\0", b"", bytearray(b"\x80"), range(3)),
        ({1, 2}, frozenset("a"), collections.Counter("aab"), collections.deque([1], 5)),
        collections.defaultdict(list, a=[1]),
        datetime.datetime(2020, 1, 2, tzinfo=datetime.timezone.utc),
        (np.float32(1.5), np.int64(3), np.bool_(True), np.str_("ab"), np.dtype("f2"), np.float32),
        (np.asfortranarray(np.eye(2, 3)), np.empty((0, 4)), np.array(["a", "bc"]), np.array(2)),
        np.array([1, "a", None], object),
        np.random.RandomState(0).get_state(),
    ]


def training_state():
    model = torch.nn.Sequential(torch.nn.Linear(2, 3), torch.nn.BatchNorm1d(3))
    optimizer = torch.optim.Adam(model.parameters())
    scheduler = torch.optim.lr_scheduler.MultiStepLR(optimizer, [2])
    model(torch.eye(2)).square().sum().backward()
    optimizer.step()
    return [part.state_dict() for part in (model, optimizer, scheduler)]


def tar_checkpoint():
    """PyTorch 0.1's file of one Parameter, which is a transposed view of part of a storage."""

    def dumps(*values):
        return b"".join(pickle.dumps(value, 2) for value in values)

    members = {
        "storages": dumps(1, (7, "cpu", torch.FloatStorage))
        + struct.pack("<q8f", 8, *range(8))
        + dumps([(8, 7, 1, 7)]),
        "tensors": dumps(1, (9, 8, None)) + struct.pack("<6q", 2, 2, 3, 1, 2, 1),
        "pickle": b"\x80\x02ccollections\nOrderedDict\n)RU\x06weight"
        b"ctorch.nn.parameter\nParameter\n)R(U\x019QNN\x88\x89tbs.",
    }
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return stream.getvalue()


@BOTH_LAYOUTS
def test_every_dtype(zipped):
    # torch cannot read the wider unsigned types back from its own legacy layout.
    names = [name for name in STORED_AS if zipped or name not in ("uint16", "uint32", "uint64")]
    tensors = [(torch.arange(6.0) * 1.37).to(getattr(torch, name)) for name in names]
    assert_same(read(saved_by_torch(tensors, zipped)), tensors)


@BOTH_LAYOUTS
def test_views_of_one_storage(zipped):
    base = torch.arange(24.0).reshape(2, 3, 4)
    noted = base + 1
    noted.note = "an attribute"
    views = [base, base.permute(2, 0, 1), base[1, :, 1::2], base[0, 0].expand(5, 4), base[1, 2, 3]]
    views += [base[:0], base.bfloat16()[1, 1, 1], torch.nn.Parameter(base[1]), noted, base.detach()]
    found = read(saved_by_torch(views, zipped))
    assert_same(found, views)
    assert found[-1] is found[0]


@BOTH_LAYOUTS
@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_training_state_and_plain_values(zipped, protocol):
    value = [training_state(), plain_values()]
    assert_same(read(saved_by_torch(value, zipped, pickle_protocol=protocol)), value)


def test_plain_values_in_the_port_format():
    assert_same(read(saved_by_port(plain_values())), plain_values())


def test_sizes_dtypes_and_devices():
    data = saved_by_torch([torch.Size([2, 3]), torch.float16, torch.device("cuda:1")])
    assert read(data) == [(2, 3), "float16", "cuda:1"]


def test_a_file_saved_without_checksums():
    torch.serialization.set_crc32_options(False)
    try:
        data = saved_by_torch(training_state())
    finally:
        torch.serialization.set_crc32_options(True)
    assert_same(read(data), torch.load(io.BytesIO(data), weights_only=False))


@BOTH_LAYOUTS
def test_tensors_that_torch_npu_saved(zipped, monkeypatch):
    """A stand-in writes them, with the arguments that torch_npu gives its own rebuilder."""
    storage = types.ModuleType("torch_npu.utils.storage")
    exec("def _rebuild_npu_tensor(): ...", vars(storage))
    storage.Format = enum.IntEnum("Format", {"FRACTAL_NZ": 29}, module="torch_npu.npu._format")
    packages = ("torch_npu", "torch_npu.utils", "torch_npu.npu")
    for name in (*packages, storage.__name__, storage.Format.__module__):
        monkeypatch.setitem(sys.modules, name, storage)
    weight = torch.arange(6.0).reshape(2, 3).T

    class OnNpu:
        def __reduce__(self):
            return storage._rebuild_npu_tensor, (*weight.__reduce_ex__(2)[1], storage.Format(29))

    assert_same(read(saved_by_torch({"weight": OnNpu()}, zipped)), {"weight": weight})


def test_the_tar_layout(tmp_path):
    path = tmp_path / "resnet.pth"
    path.write_bytes(tar_checkpoint())
    assert_same(read_checkpoint(path, Builders()), torch.load(path, weights_only=False))


def test_legacy_checkpoints_one_after_another():
    stream = io.BytesIO(saved_by_torch(torch.ones(2), False) + saved_by_torch("next", False))
    assert_same([read_checkpoint(stream, Builders()) for _ in range(2)], [torch.ones(2), "next"])


def test_the_readers_import_neither_framework():
    program = (
        "import sys, ms_port.transpiler.support.checkpoints.formats.files\n"
        "print(sorted({'torch', 'mindspore'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


@BOTH_LAYOUTS
def test_a_file_cannot_call_a_function(zipped, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with pytest.raises(CheckpointError, match="mkdir"):
        read(saved_by_torch({"weights": MakesFolder()}, zipped))
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("program", "message"),
    [
        (b"cnumpy\nndarray\n)R.", "calls numpy.ndarray"),
        (b"cargparse\nNamespace\n}b.", "sets attributes on a type"),
        (b"(ios\ngetcwd\n.", "instruction INST"),
        (b")" + b"\x85" * 1000 + b".", "nested too deeply"),
        (pickle.dumps(np.zeros(2, [("a", "O")])), "unsupported type"),
    ],
    ids=["call", "build", "instance", "depth", "records"],
)
def test_what_a_pickle_may_not_do(program, message):
    with pytest.raises(CheckpointError, match=message):
        read(zipped_up({"archive/data.pkl": program}))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (bytes, "is empty"),
        (lambda: b"<html>404</html>", "not a PyTorch or ms-port checkpoint"),
        (lambda: pickle.dumps({"a": 1}), "not a PyTorch or ms-port checkpoint"),
        (lambda: b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        (lambda: zipped_up({"a.npy": b""}), "not a checkpoint"),
        (lambda: zipped_up({"m/constants.pkl": b"", "m/data.pkl": b""}), "TorchScript"),
        (lambda: zipped_up({port_format.HEADER: '{"version": 2}'}), "format version 2"),
        (lambda: saved_by_torch(torch.nn.Linear(1, 1)), "whole PyTorch model"),
        (lambda: saved_by_torch(torch.nn.Linear(1, 1), False), "whole PyTorch model"),
        (lambda: saved_by_torch(torch.eye(2).to_sparse()), "only dense tensors"),
        (lambda: saved_by_torch(torch.tensor([1j]).conj()), "resolve_conj"),
    ],
)
def test_foreign_files(make, message):
    with pytest.raises(CheckpointError, match=message):
        read(make())


@pytest.fixture(scope="module")
def samples():
    value = [torch.eye(3)[1:].T, torch.ones(2).bfloat16(), training_state()[0], plain_values()[:-1]]
    tensor = port_format.SavedTensor(np.eye(2, dtype="f4"), "bfloat16", (True, "weight"))
    return {
        "zip": saved_by_torch(value),
        "legacy": saved_by_torch(value, False),
        "port": saved_by_port([tensor, plain_values()[:-1]]),
        "tar": tar_checkpoint()[:3072],
    }


@pytest.mark.parametrize("layout", ["zip", "legacy", "port"])
def test_a_truncated_file_is_refused(samples, layout):
    data = samples[layout]
    for length in (*range(20, len(data), 53), len(data) - 1):
        with pytest.raises(CheckpointError, match="cut short or damaged"):
            read(data[:length])


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        start, source = rng.randrange(len(data) + 1), rng.randrange(len(data) + 1)
        if rng.random() < 0.7:
            data[start : start + 1] = rng.randbytes(1)
        else:
            data[start : start + rng.randrange(8)] = data[source : source + rng.randrange(24)]
    return bytes(data)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("layout", ["zip", "legacy", "port", "tar"])
def test_fuzzed_files_load_or_are_refused(samples, layout):
    rng, loaded = random.Random(0), 0
    rounds = int(os.environ.get("MS_PORT_FUZZ_ROUNDS", 250))
    for turn in range(rounds):
        if layout in ("zip", "port") and turn % 4:
            # Inside the archive, where no checksum gives the damage away.
            members = members_of(samples[layout])
            (name,) = (name for name in members if name.endswith(".pkl"))
            data = zipped_up({**members, name: mutated(members[name], rng)})
        else:
            data = mutated(samples[layout], rng)
        with contextlib.suppress(CheckpointError):
            read(data)
            loaded += 1
    assert 0 < loaded < rounds

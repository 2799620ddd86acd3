"""`save`, `load` and weights from a URL."""

import collections
import dataclasses
import enum
import functools
import hashlib
import http.server
import io
import os
import sys
import threading
import zipfile

import mindspore as ms
import numpy as np
import pytest
import torch
from mindspore import nn, ops

from ms_port.transpiler.support import hub
from ms_port.transpiler.support.checkpoints.formats.port_format import written_here
from ms_port.transpiler.support.checkpoints.formats.storages import STORED_AS
from ms_port.transpiler.support.checkpoints.formats.unpickling import CheckpointError
from ms_port.transpiler.support.checkpoints.saving import load, safe_globals, save
from ms_port.transpiler.support.core.cell import Cell, is_buffer
from ms_port.transpiler.support.core.compilation import TORCH_VERSION

Shape = collections.namedtuple("Shape", "height width")


class Kind(enum.Enum):
    SMALL = 1


@dataclasses.dataclass(frozen=True)
class Config:
    kind: Kind
    shape: Shape


class Meter:
    def __init__(self, total):
        self.total = total


class Net(Cell):
    built = 0

    def __init__(self):
        super().__init__()
        Net.built += 1
        self.config = Config(Kind.SMALL, Shape(3, 3))
        self.body = nn.SequentialCell(nn.Conv2d(1, 2, 2), nn.BatchNorm2d(2), nn.MaxPool2d(2))
        self.first, self.second = nn.Dense(8, 8), nn.Dense(8, 8)
        self.second.weight = self.first.weight
        self.second.bias.requires_grad = False
        self.drop = nn.Dropout(p=0.5)
        self.activation = ops.gelu
        self.register_buffer("shift", ops.ones(8))
        self.register_buffer("scale", ops.ones(8) * 2, persistent=False)

    def construct(self, x):
        x = self.first(self.body(x).reshape(-1, 8))
        return self.drop(self.second(self.activation(x))) * self.scale + self.shift


@pytest.fixture(autouse=True)
def importable(monkeypatch, request):
    """Pickle finds this file's classes by module name."""
    monkeypatch.setitem(sys.modules, __name__, request.module)


def saved(value):
    stream = io.BytesIO()
    save(value, stream)
    written_here.clear()  # as if another process had saved it
    return io.BytesIO(stream.getvalue())


def test_tensors_keep_dtype_shape_and_identity():
    dtypes = [getattr(ms, "bool_" if name == "bool" else name) for name in STORED_AS]
    tensors = [ms.Tensor(np.arange(6).reshape(2, 3), dtype) for dtype in dtypes]
    tensors += [tensors[-4].T[1:], ms.Tensor(1.5, ms.bfloat16), ms.Tensor(np.empty((0, 4)))]
    found = load(saved({"tensors": tensors, "again": tensors[0], "dtypes": dtypes}))
    assert found["again"] is found["tensors"][0]
    assert found["dtypes"] == dtypes
    for one, other in zip(found["tensors"], tensors, strict=True):
        assert (one.dtype, one.shape) == (other.dtype, other.shape)
        assert one.asnumpy().tobytes() == other.asnumpy().tobytes()


def test_a_file_from_torch_gives_mindspore_values(tmp_path):
    weight = torch.nn.Parameter(torch.tensor([[1.5, -2.25]]).bfloat16(), requires_grad=False)
    torch.save([weight, torch.tensor(3), torch.int32, torch.device("cpu")], tmp_path / "a.pt")
    parameter, step, dtype, device = load(tmp_path / "a.pt")
    assert isinstance(parameter, ms.Parameter)
    assert (parameter.dtype, parameter.requires_grad) == (ms.bfloat16, False)
    assert parameter.float().tolist() == [[1.5, -2.25]]
    assert (step.shape, step.dtype, step.item()) == ((), ms.int64, 3)
    assert (dtype, device.type) == (ms.int32, "cpu")


@pytest.mark.parametrize("zipped", [True, False])
def test_a_saved_version_still_compares_by_its_numbers(zipped, tmp_path):
    torch.save([torch.__version__], tmp_path / "a.pt", _use_new_zipfile_serialization=zipped)
    save([TORCH_VERSION], tmp_path / "b.pt")
    (theirs,), (ours,) = load(tmp_path / "a.pt"), load(tmp_path / "b.pt")
    assert (theirs, ours) == (str(torch.__version__), "2.13.0")
    assert theirs > "2.2" and ours > (2, 2)


def test_a_cached_download_may_be_zipped_up(tmp_path):
    torch.save({"weight": torch.ones(2)}, tmp_path / "net.pth")
    with zipfile.ZipFile(tmp_path / "net.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(tmp_path / "net.pth", "net.pth")
    state = hub.load_state_dict_from_url((tmp_path / "net.zip").as_uri(), tmp_path / "cache")
    assert state["weight"].tolist() == [1, 1]


def test_a_whole_model_is_rebuilt_without_its_constructor():
    model, x = Net(), ms.Tensor(np.random.RandomState(0).rand(4, 1, 3, 3), ms.float32)
    model(x)
    model.set_train(False)
    built = Net.built
    copy = load(saved(model))
    assert Net.built == built
    assert copy.config == model.config
    assert copy.second.weight is copy.first.weight
    assert not copy.second.bias.requires_grad
    assert is_buffer(copy.shift)
    assert list(copy.state_dict()) == list(model.state_dict())
    np.testing.assert_array_equal(copy(x).asnumpy(), model(x).asnumpy())
    assert (copy.set_train()(x).asnumpy() == 1).any()


@pytest.mark.parametrize("build", [nn.Dropout2d, lambda: nn.RNN(2, 2), lambda: nn.LSTM(2, 2)])
def test_native_layers_with_operators_and_parameter_tuples(build):
    layer, x = build(), ops.ones((1, 3, 2))
    np.testing.assert_array_equal(load(saved(layer))(x)[0].asnumpy(), layer(x)[0].asnumpy())


def test_a_model_whose_module_is_not_imported(monkeypatch):
    stream = saved(Net())
    monkeypatch.delitem(sys.modules, __name__)
    with pytest.raises(CheckpointError, match="has not imported"):
        load(stream)
    assert __name__ not in sys.modules


def test_other_classes_need_to_be_trusted():
    with safe_globals([Meter]):
        assert load(saved(Meter(3))).total == 3
    with pytest.raises(CheckpointError, match=r"add_safe_globals\(\[Meter\]\)"):
        load(saved(Meter(3)))


def test_a_process_trusts_what_it_saved_itself_until_that_is_changed():
    save([Meter(3), functools.partial(Meter, total=4)], stream := io.BytesIO())
    stream.seek(0)
    meter, build = load(stream)
    assert (meter.total, build().total) == (3, 4)
    changed = io.BytesIO()
    with zipfile.ZipFile(stream) as before, zipfile.ZipFile(changed, "w") as after:
        for name in before.namelist():
            after.writestr(name, before.read(name).replace(b"K\x03", b"K\x05"))
    changed.seek(0)
    with pytest.raises(CheckpointError, match="never runs code"):
        load(changed)


class Calls:
    def __init__(self, *reduction):
        self.reduction = reduction

    def __reduce__(self):
        return self.reduction


@pytest.mark.parametrize("target", [Net, Config, ops.gelu, ops.TensorDump, save, os.getcwd])
def test_a_file_cannot_call_what_it_may_mention(target):
    with pytest.raises(CheckpointError, match="never runs code"):
        load(saved(Calls(target, ())))


def test_a_file_cannot_replace_a_method_of_a_cell():
    model = Cell()
    vars(model)["get_flags"] = Net
    with pytest.raises(CheckpointError, match="replaces the method"):
        load(saved(model))


def test_a_failed_save_leaves_the_old_file(tmp_path):
    path = tmp_path / "best"
    save({"epoch": 1}, path)
    with pytest.raises(TypeError, match="pickle"):
        save([ops.ones(3), threading.Lock()], path)
    assert os.listdir(tmp_path) == ["best"]
    assert load(path) == {"epoch": 1}


def test_saving_keeps_a_link_and_permissions(tmp_path):
    real, link = tmp_path / "real.pt", tmp_path / "latest.pt"
    real.touch(0o600)
    link.symlink_to(real)
    save(2, str(link))
    assert (link.is_symlink(), load(real), real.stat().st_mode & 0o777) == (True, 2, 0o600)


def test_saving_follows_a_link_to_its_own_file_but_not_to_pytorchs(tmp_path):
    real, link = tmp_path / "real.pt", tmp_path / "latest.pt"
    link.symlink_to(real)
    for value in (1, 2):
        save(value, link)
        assert (link.is_symlink(), load(real)) == (True, value)
    torch.save(3, real)
    save(4, link)
    assert (link.is_symlink(), load(link), torch.load(real)) == (False, 4, 3)


def test_missing_paths(tmp_path):
    with pytest.raises(FileNotFoundError, match="does not exist"):
        save(1, tmp_path / "runs" / "a.pt")
    with pytest.raises(FileNotFoundError):
        load(tmp_path / "a.pt")


def test_the_layout_is_the_documented_one():
    with zipfile.ZipFile(saved({"w": ms.Tensor([1, 2], ms.int16)})) as archive:
        assert archive.namelist() == ["ms-port.json", "tensors/0", "object.pkl"]
        assert archive.read("ms-port.json") == b'{"version": 1}'
        assert archive.read("tensors/0") == b"\1\0\2\0"


@pytest.fixture
def server(tmp_path, monkeypatch):
    """The URL of a loopback server of `tmp_path`."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "home"))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


def test_weights_are_downloaded_once_and_checked(server, tmp_path):
    source = tmp_path / "net-0000.pth"
    torch.save({"w": torch.ones(2)}, source)
    with pytest.raises(RuntimeError, match="SHA-256"):
        hub.load_state_dict_from_url(f"{server}/{source.name}", check_hash=True)
    name = f"net-{hashlib.sha256(source.read_bytes()).hexdigest()[:8]}.pth"
    source.rename(tmp_path / name)
    assert hub.load_state_dict_from_url(f"{server}/{name}?a", check_hash=True)["w"].sum() == 2
    (tmp_path / name).unlink()
    assert hub.load_state_dict_from_url(f"{server}/{name}")["w"].sum() == 2
    assert os.listdir(tmp_path / "home" / "hub" / "checkpoints") == [name]

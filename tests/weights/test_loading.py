"""Converted weights reach a real port through each of MindSpore's own loaders."""

import runpy

import mindspore as ms
import numpy as np
import pytest
import torch

from ms_port.transpiler.commands.weights import run
from ms_port.transpiler.weights import formats
from parity import ports
from parity.values import difference, plain

MODEL = """\
import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(7, 4)
        self.stem = nn.Sequential(nn.Conv1d(4, 4, 1), nn.BatchNorm1d(4), nn.ReLU())
        self.cells = nn.ModuleList([nn.Linear(4, 4), nn.LayerNorm(4)])
        self.rnn = nn.GRU(4, 2, batch_first=True, bidirectional=True)
        self.head = nn.Linear(4, 7, bias=False)
        self.head.weight = self.embed.weight
        self.scale = nn.Parameter(torch.tensor(1.0))
        self.register_buffer("mask", torch.zeros(7, dtype=torch.bool))
        self.register_buffer("shift", torch.ones(7), persistent=False)

    def forward(self, tokens):
        x = self.stem(self.embed(tokens).transpose(1, 2)).transpose(1, 2)
        for cell in self.cells:
            x = cell(x)
        x = self.head(self.rnn(x)[0]) * self.scale + self.shift
        return x.masked_fill(self.mask, 0.0)
"""
# The models are all alive at once, so the parameters of all but the first have a suffix.
LOADERS = """\
import mindspore as ms
from main import Net


def by_state_dict(net, path, kind):
    net.load_state_dict(ms.load_checkpoint(path, format=kind))


def by_parameter(net, path, kind):
    assert ms.load_param_into_net(net, ms.load_checkpoint(path, format=kind)) == ([], [])


def at_once(net, path, kind):
    ms.load_checkpoint(path, net=net, format=kind)


def saved_again(net, path, kind):
    other = Net()
    at_once(other, path, kind)
    ms.save_checkpoint(other, "again." + kind, format=kind)
    by_state_dict(net, "again." + kind, kind)


tokens, nets, result = ms.Tensor({tokens}), [], []
"""
EVERY_WAY = """\
for path in {paths}:
    for load in (by_state_dict, by_parameter, at_once, saved_again):
        nets.append(Net().set_train(False))
        load(nets[-1], path, path.rpartition(".")[2])
        result.append((path, load.__name__, nets[-1].state_dict(), nets[-1](tokens)))
"""
AFTER_COMPILING = """\
net = Net().set_train(False)
net(tokens)
by_parameter(net, {paths}[0], "safetensors")
result = net(tokens)
"""
TOKENS = [[1, 5, 2], [0, 6, 3]]
DTYPES = {"float32": torch.float32, "float16": torch.float16, "bfloat16": torch.bfloat16}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The port's folder, and each converted file with what PyTorch gives for its weights."""
    folder = tmp_path_factory.mktemp("loading")
    source, port, findings = ports.port_text(MODEL, folder)
    assert findings == []
    build, expected = runpy.run_path(str(source))["Net"], {}
    torch.manual_seed(0)
    for name, dtype in DTYPES.items():
        net = build()
        net(torch.tensor(TOKENS))
        with torch.no_grad():
            net.mask[2] = True
            for parameter in net.parameters():
                parameter.normal_()
        torch.save({"model": torch.nn.DataParallel(net.to(dtype)).state_dict()}, folder / "net.pt")
        state = plain([net.float().eval().state_dict(), net(torch.tensor(TOKENS))])
        for kind in formats.WRITERS:
            assert run(folder / "net.pt", out=folder / f"{name}.{kind}") == 0
            expected[str(folder / f"{name}.{kind}")] = state
    return port.parent, expected


def run_port(folder, steps, paths, mode):
    script = folder / f"{mode}.py"
    script.write_text((LOADERS + steps).format(tokens=TOKENS, paths=list(paths)))
    return ports.run_script(script, mode, blocking=True)


def test_every_weight_arrives_by_every_loader(trained):
    folder, expected = trained
    found = run_port(folder, EVERY_WAY, expected, "pynative")
    assert len(found) == 4 * 6
    for path, loader, state, output in found:
        np.testing.assert_equal(state, expected[path][0], f"{path}, {loader}")
        assert difference(expected[path][1], output) is None, (path, loader)


def test_a_graph_that_is_already_compiled_sees_the_weights(trained):
    folder, expected = trained
    found = run_port(folder, AFTER_COMPILING, expected, "graph")
    assert difference(next(iter(expected.values()))[1], found) is None


@pytest.mark.parametrize("kind", formats.WRITERS)
def test_mindspore_reads_back_every_dtype_and_layout(weights, monkeypatch, kind):
    monkeypatch.setattr(formats, "SLICE_BYTES", 200)
    grid = torch.arange(130 * 3).reshape(130, 3) % 100
    state = {name: grid.to(getattr(torch, name)).T for name in formats.SAFETENSORS_TYPES}
    state |= {"format": torch.tensor(2.5), "é.0": grid[1::7, 2], "none": torch.ones(2, 0)}
    state["half scalar"] = torch.tensor(1.5, dtype=torch.bfloat16)
    torch.save(state, "all.pt")
    weights("all.pt", "--format", kind)
    loaded = ms.load_checkpoint(f"all_ms.{kind}", format=kind)
    assert loaded.keys() == state.keys()
    for name, tensor in state.items():
        assert f"torch.{loaded[name].dtype}".lower() == str(tensor.dtype), name
        found = loaded[name].asnumpy().astype("float64")
        np.testing.assert_array_equal(found, tensor.double().numpy(), strict=True)

"""Ports that are right must pass, however awkward, and what was not compared must be said."""

import numpy as np
import pytest
import torch

from ms_port import Options, convert, write_tree
from parity.places import FIXTURES


def compared(result):
    return {check.name: check.compared for check in result.modes[0].checks}


@pytest.mark.parametrize(
    ("model", "inputs", "modes"),
    [
        ("awkward:Dropouts()", "5x3x4", ["pynative"]),
        ("awkward:Noisy()", "5x3x4", ["pynative", "graph"]),
        ("awkward:Corners()", "16x4", ["pynative"]),
        ("awkward:Single()", "3x4", ["pynative"]),
        ("awkward:Overwrites()", "3x4", ["graph"]),
        ("awkward:Once()", "3x4", ["pynative"]),
        ("script:critic", "3x4", ["pynative"]),
    ],
)
def test_no_false_alarm(port, model, inputs, modes):
    result = port.verify(model, [inputs], modes)
    assert result.status == "match", result
    assert compared(result)["train gradients"] > 2


@pytest.mark.parametrize(("model", "mode"), [("Dropouts", "pynative"), ("Noisy", "graph")])
def test_draws_are_fixed_in_a_port_that_draws_as_pytorch_does(port, model, mode):
    write_tree(convert(FIXTURES / "verify", Options(random="pytorch"), jobs=1), port.folder)
    result = port.verify(f"awkward:{model}()", ["5x3x4"], [mode])
    assert result.status == "match", result
    assert compared(result)["train gradients"] > 2


def test_nested_outputs_keywords_and_a_torch_name_in_the_expression(port):
    result = port.verify("awkward.py:Language(nn.Softplus)", ["2x3:int64:0..11", "mask=2x3:bool"])
    assert result.status == "match", result
    assert compared(result)["eval outputs"] == 4
    assert [layer.call for layer in result.modes[0].layers if layer.path == "step"] == [0, 1, 0, 1]


def test_draws_that_cannot_be_fixed_leave_the_parts(port):
    result = port.verify("awkward:Shuffled()", ["5x4"])
    assert result.status == "partial"
    assert compared(result)["eval outputs of parts"] == 2
    assert "eval outputs" not in compared(result)
    assert "torch.randperm" in result.modes[0].notes[0]


def test_a_port_that_draws_in_its_own_way_is_compared_in_parts(port):
    port.edit(
        "self.drop(self.gate(pooled))",
        "ops.Dropout(0.75)(self.gate(pooled))[0] if self.training else self.gate(pooled)",
    )
    result = port.verify(inputs=["16x3x6x6"])
    assert result.status == "partial"
    assert {"eval outputs", "train gradients of parts"} <= compared(result).keys()


def test_nothing_compared_is_no_pass(port):
    result = port.verify("awkward:OnlyNoise()", ["3x4"])
    assert result.status == "error"
    assert "Nothing could be compared" in result.modes[0].failure.cause


def test_a_batch_that_cannot_train_gets_its_gradients_in_eval_mode(port):
    result = port.verify("awkward:Corners()", ["1x4"])
    assert result.status == "match"
    assert "eval gradients" in compared(result)
    assert "Training mode is not compared" in result.notes[0]


def test_code_moved_between_submodules(port):
    port.edit("y = y + 0.5", "pass")
    port.edit("self.gate(pooled)", "self.gate(pooled) + 0.5")
    assert port.verify().status == "match"


def test_a_port_rewritten_with_native_layers(port):
    (port.folder / "plain.py").write_text(
        "from mindspore import nn, ops\n"
        "class First(nn.Cell):\n"
        "    def __init__(self):\n"
        "        super().__init__()\n"
        "        self.conv = nn.Conv2d(3, 4, 3, has_bias=True)\n"
        "        self.norm = nn.BatchNorm2d(4, momentum=0.9)\n"
        "    def construct(self, x):\n"
        "        return ops.relu(self.norm(self.conv(x)))\n"
    )
    result = port.verify("net:Stem()", port_model="plain:First()")
    assert result.status == "match", result
    assert (compared(result)["train buffers"], compared(result)["train gradients"]) == (2, 5)


def test_a_checkpoint_gives_the_weights(port, tmp_path):
    weights = {"module.layer.weight": torch.zeros(4, 4), "module.spare": torch.ones(1)}
    torch.save({"state_dict": weights, "epoch": 3}, tmp_path / "zeros.pt")
    np.save(tmp_path / "x.npy", np.ones((2, 4), "float32"))
    # With the checkpoint's zeros, and only with those, the input does not matter.
    port.edit("self.layer(x.float())", "self.layer(x * 2)", "awkward.py")
    model, inputs = "awkward:Single()", [str(tmp_path / "x.npy")]
    result = port.verify(model, inputs, checkpoint=tmp_path / "zeros.pt", inference=True)
    assert result.status == "match"
    assert "lacks layer.bias" in result.notes[0]
    assert "spare" in result.notes[1]
    assert port.verify(model, inputs, inference=True).status == "differ"

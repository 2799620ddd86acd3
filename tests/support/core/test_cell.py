"""The Cell base class: modes, buffers, attributes and names."""

import copy
import subprocess
import sys
from pathlib import Path

import mindspore as ms
import numpy as np
import pytest
import torch
from mindspore import Parameter, Tensor, nn, ops

from ms_port.transpiler.rulebook.loading import load_rulebook
from ms_port.transpiler.support import init
from ms_port.transpiler.support.core.cell import Cell
from ms_port.transpiler.support.core.naming import reserved_names
from ms_port.transpiler.support.nn.computed_weights.reparametrization import spectral_norm
from ms_port.transpiler.support.nn.layers.containers import ModuleList, Sequential


def names(cell):
    return [name for name, _ in cell.parameters_and_names()]


def test_the_converter_reserves_what_the_installed_mindspore_uses():
    assert load_rulebook().names.reserved == reserved_names()
    own = {name for name in dir(nn.Cell()) if not name.startswith("__")}
    assert own - reserved_names() <= set(dir(torch.nn.Module()))


def test_a_reserved_name_keeps_its_state_dict_key():
    cell = Cell()
    cell.cells_ = nn.Linear(1, 1, bias=False)
    cell.insert_child_to_cell("shard", nn.Linear(1, 1, bias=False))
    cell.phase_ = Parameter(ops.ones(1))
    cell.lambda_ = Parameter(ops.ones(1))
    assert list(cell.state_dict()) == ["phase", "lambda_", "cells.weight", "shard.weight"]
    assert list(cell.cells()) == [cell.cells_, cell.shard_]
    del cell.cells_
    assert not hasattr(cell, "cells_")


def test_native_children_start_training_unless_given_a_mode():
    fresh, frozen, unregistered = nn.Dropout(p=0.5), nn.Dropout(p=0.5), nn.Dropout(p=0.5)
    cell = Sequential(nn.SequentialCell(fresh), frozen.set_train(False))
    cell.others = []
    cell.others.append(unregistered)
    cell(ops.ones(2))
    assert (fresh.training, frozen.training, unregistered.training) == (True, False, True)


def test_set_train_reaches_an_override():
    class AlwaysEvaluating(Cell):
        def set_train(self, mode=True):
            return super().set_train(False)

    parent = Sequential(Sequential(AlwaysEvaluating())).set_train()
    assert [part.training for _, part in parent.cells_and_names()] == [True, True, False]


def test_an_attribute_can_change_kind():
    class Early(Cell):
        def __init__(self):
            self.width = 3
            super().__init__()

    cell = Early()
    cell.head = None
    cell.head = nn.Linear(cell.width, 1)
    cell.insert_param_to_cell("gain", None)
    cell.gain = Parameter(ops.ones(1))
    cell.unregistered = [Parameter(ops.ones(1), name="w"), Parameter(ops.ones(1), name="w")]
    assert names(cell) == ["gain", "head.weight", "head.bias"]
    cell.head = cell.gain = None
    assert (names(cell), cell.head, cell.gain) == ([], None, None)
    with pytest.raises(TypeError, match="not a Cell"):
        cell.head = 3


def test_assigning_a_buffer_leaves_the_old_value_alone():
    cell = Cell()
    cell.register_buffer("state", ops.zeros(2))
    cell.before = cell.state
    cell.state = ops.ones(3)
    assert (cell.before.tolist(), cell.state.tolist()) == ([0, 0], [1, 1, 1])
    assert (list(cell.state_dict()), names(cell)) == (["state"], [])


def test_a_gradient_passes_through_an_assigned_buffer():
    cell = Cell()
    cell.register_buffer("state", ops.zeros(1))

    def through_state(x):
        cell.state = x * 3
        return cell.state * 2

    assert ms.grad(through_state)(ops.ones(1)).item() == 6


def test_parameter_names_are_unique_across_models_and_copies():
    first = Sequential(ModuleList(), ModuleList())
    for part in first:
        part.append(nn.Linear(1, 1))
    first[1][0].weight = first[0][0].weight
    second = copy.deepcopy(first)
    assert second[1][0].weight is second[0][0].weight
    assert len({p.name for model in (first, second) for p in model.get_parameters()}) == 6


def test_a_parameter_made_from_a_view_can_be_assigned():
    cell = Cell()
    cell.weight = Parameter(ops.arange(6.0).view(2, 3).T)
    ops.assign(cell.weight, cell.weight * 2)
    assert cell.weight.tolist() == [[0, 6], [2, 8], [4, 10]]


def test_initialisers_follow_the_seed():
    draws = []
    for seed in (1, 1, 2):
        ms.set_seed(seed)
        draws.append(init.normal_(ops.zeros(3)).tolist())
    assert draws[0] == draws[1] != draws[2]


def test_initialising_a_spectrally_normalised_weight_reaches_the_original():
    layer = spectral_norm(nn.Linear(3, 2))
    init.ones_(layer.weight)
    layer(ops.ones((1, 3)))
    np.testing.assert_array_equal(layer.weight_orig.asnumpy(), 1)
    assert np.linalg.norm(layer.weight.asnumpy(), 2) == pytest.approx(1)


def test_backward_hooks_get_and_replace_gradients():
    seen = []

    def double(_, by_input, by_output):
        seen.append(by_output[0].tolist())
        return (by_input[0] * 2,)

    cell = Sequential(nn.ReLU())
    cell.register_backward_hook(double)
    gradient = ms.grad(lambda x: (cell(x) * 3).sum())(Tensor([1.0, -1.0]))
    assert (seen, gradient.tolist()) == ([[3, 3]], [6, 0])


def test_compiled_graphs_follow_later_changes():
    script = Path(__file__).with_name("cell_in_graph_mode.py")
    run = subprocess.run([sys.executable, script], capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr

"""The tape stores the gradients that PyTorch stores, and says why when it cannot."""

import random

import mindspore as ms
import pytest
import torch
from mindspore import nn, ops

from ms_port.transpiler.support.tensors.writing import write_data
from ms_port.transpiler.support.training.clipping import clip_grad_norm_
from ms_port.transpiler.support.training.grad_mode import (
    is_grad_enabled,
    no_grad,
    set_grad_enabled,
)
from ms_port.transpiler.support.training.gradients import (
    grad_of,
    requires_grad_,
    retain_grad,
    zero_grad,
)
from ms_port.transpiler.support.training.tape import backward, grad


def parameter(*values):
    return ms.Parameter(ms.Tensor(values, ms.float32))


def test_parameters_are_found_without_being_registered(recording):
    for _ in range(2):
        layer, unused = nn.Dense(2, 1), nn.Dense(2, 1)
        layer.bias.requires_grad = False
        backward(layer(ms.Tensor([[1.0, 2.0]])).sum())
        assert grad_of(layer.weight).tolist() == [[1, 2]]
        assert grad_of(layer.bias) is None
        assert grad_of(unused.weight) is None


def test_a_mask_may_be_used_twice_and_passes_no_gradient_on(recording):
    p, gate = parameter(1, 2), parameter(-1, 1)
    mask, order = gate > 0, ops.sort(gate)[1]
    backward((mask * p + mask * p * p + p[order] * order).sum())
    assert (grad_of(p).tolist(), grad_of(gate)) == ([0, 6], None)


@pytest.mark.parametrize("seed", range(20))
def test_gradients_pass_through_the_intermediates_that_are_asked_for(recording, seed):
    def gradients(values, differentiate):
        rng = random.Random(seed)
        for _ in range(8):
            a, b = rng.choice(values), rng.choice(values)
            values += rng.choice([[a * b], [a + b * 2], [a.flip([0])], (a * 3).split(1)])
        loss = sum(value.sum() for value in values[-3:])
        found = differentiate(loss, rng.sample(values, 5), allow_unused=True)
        return [None if gradient is None else gradient.tolist() for gradient in found]

    leaves = [torch.tensor(pair, requires_grad=True) for pair in ([1.0, 2.0], [-1.0, 0.5])]
    want = gradients(leaves, torch.autograd.grad)
    assert gradients([parameter(1, 2), parameter(-1, 0.5)], grad) == want


def test_weights_behind_a_retained_gradient_get_theirs(recording):
    p = parameter(1, 2)
    hidden = p * 3
    retain_grad(hidden)
    backward((hidden * hidden + p).sum())
    assert (grad_of(hidden).tolist(), grad_of(p).tolist()) == ([6, 12], [19, 37])


def test_gradients_do_not_share_memory(recording):
    p, q = parameter(1, 2), parameter(3, 4)
    backward((p + q).sum())
    ops.assign(grad_of(p), ms.Tensor([5.0, 6.0]))
    assert (grad_of(p).tolist(), grad_of(q).tolist()) == ([5, 6], [1, 1])


def test_a_write_to_the_attribute_reaches_one_gradient_alone(recording):
    p, q = parameter(1, 2), parameter(3, 4)
    backward((p + q).sum())
    write_data(p.grad, ms.Tensor([5.0, 6.0]))
    assert (grad_of(p).tolist(), grad_of(q).tolist()) == ([5, 6], [1, 1])


def test_a_gradient_that_was_read_follows_later_changes(recording):
    layer = nn.Dense(1, 1, has_bias=False)
    backward(layer.weight.sum())
    held = grad_of(layer.weight)
    backward(layer.weight.sum() * 3)
    assert float(held) == 4
    assert float(clip_grad_norm_(layer.get_parameters(), 2)) == 4
    assert float(held) == pytest.approx(2)
    zero_grad(layer, set_to_none=False)
    assert float(held) == 0


def test_backward_without_the_tape_names_the_missing_call():
    with pytest.raises(RuntimeError, match="start_tape"):
        backward(parameter(1).sum())


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda p: backward(p * 2), "explicit gradient"),
        (lambda p: backward(p * 2, ms.Tensor([1.0])), "shape"),
        (lambda p: backward(ops.stop_gradient(p).sum()), "does not depend"),
        (lambda p: grad(p.sum(), parameter(1)), "allow_unused"),
        (lambda p: requires_grad_(p * 2, False), "only a leaf"),
        (lambda p: requires_grad_(ms.Tensor([1])), "cannot have a gradient"),
    ],
)
def test_misuse_is_refused(recording, misuse, message):
    with pytest.raises(RuntimeError, match=message):
        misuse(parameter(1, 2))


def test_a_decorated_generator_leaves_its_caller_recording():
    @no_grad()
    def modes():
        yield is_grad_enabled()
        yield is_grad_enabled()

    assert [(inside, is_grad_enabled()) for inside in modes()] == [(False, True)] * 2


def test_set_grad_enabled_as_a_call_a_block_and_a_decorator():
    set_grad_enabled(False)
    with set_grad_enabled(True):
        inside = is_grad_enabled()
    after = is_grad_enabled()
    set_grad_enabled(True)
    decorated = set_grad_enabled(False)(is_grad_enabled)
    assert (inside, after, is_grad_enabled(), decorated()) == (True, False, True, False)

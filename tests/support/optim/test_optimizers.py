"""The optimizers follow PyTorch's, step for step, and exchange state with them."""

from collections import Counter
from contextlib import nullcontext

import mindspore as ms
import numpy as np
import pytest
import torch

from ms_port.transpiler.support import optim
from ms_port.transpiler.support.optim import updates
from ms_port.transpiler.support.training import functional, tape

OPTIONS = [
    ("SGD", {"lr": 0.1}),
    ("SGD", {"lr": 0.1, "momentum": 0.9, "weight_decay": 0.1, "nesterov": True}),
    ("SGD", {"lr": 0.1, "momentum": 0.9, "maximize": True}),
    ("SGD", {"lr": 0.1, "momentum": 0.9, "dampening": 0.3}),
    ("ASGD", {"lr": 0.1, "t0": 2, "weight_decay": 0.1}),
    ("Adam", {"lr": 0.1}),
    ("Adam", {"lr": 0.1, "weight_decay": 0.1, "betas": (0.5, 0.9), "eps": 1e-3}),
    ("Adam", {"lr": 0.1, "amsgrad": True, "betas": (0.9, 0.5)}),
    ("AdamW", {"lr": 0.1, "weight_decay": 0.3}),
    ("AdamW", {"lr": 0.1, "amsgrad": True}),
    ("Adamax", {"lr": 0.1, "weight_decay": 0.1}),
    ("NAdam", {"lr": 0.1, "weight_decay": 0.1}),
    ("RAdam", {"lr": 0.1, "betas": (0.9, 0.9), "weight_decay": 0.1}),
    ("Adadelta", {"weight_decay": 0.1}),
    ("Adagrad", {"lr": 0.1, "lr_decay": 0.1, "initial_accumulator_value": 0.2}),
    ("RMSprop", {}),
    ("RMSprop", {"momentum": 0.5, "centered": True, "weight_decay": 0.1}),
    ("Rprop", {}),
]


def train(optimizer, tensor, seed, dtype):
    """Step on gradients of very different sizes. The second parameter sometimes has none."""
    random = np.random.default_rng(seed)
    for step in range(5):
        optimizer.zero_grad()
        for parameter in optimizer.param_groups[0]["params"][: 1 + step % 2]:
            sizes = np.array([1e-6, 1e-2, 1.0])
            parameter.grad = tensor((random.normal(size=3) * sizes).astype(dtype))
        optimizer.step()


def pair(name, options, dtype):
    start = np.array([[1, -2, 3], [0.5, 0, -1]], dtype)
    theirs = [torch.nn.Parameter(torch.tensor(row)) for row in start]
    ours = [ms.Parameter(ms.Tensor(row.copy())) for row in start]
    return getattr(torch.optim, name)(theirs, **options), getattr(optim, name)(ours, **options)


def assert_same_weights(theirs, ours):
    for want, got in zip(theirs.param_groups[0]["params"], ours.param_groups[0]["params"]):
        np.testing.assert_allclose(got.asnumpy(), want.detach().numpy(), rtol=1e-4, atol=1e-5)


def converted(state_dict, tensor):
    state = {
        index: {name: tensor(value.numpy()) for name, value in values.items()}
        for index, values in state_dict["state"].items()
    }
    return {**state_dict, "state": state}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("name", "options"), OPTIONS)
def test_steps_match_before_and_after_swapping_state(name, options, dtype):
    theirs, ours = pair(name, options, dtype)
    train(theirs, torch.tensor, 0, dtype)
    train(ours, ms.Tensor, 0, dtype)
    assert_same_weights(theirs, ours)

    their_state = converted(theirs.state_dict(), ms.Tensor)
    theirs.load_state_dict(converted(ours.state_dict(), torch.tensor))
    ours.load_state_dict(their_state)
    train(theirs, torch.tensor, 1, dtype)
    train(ours, ms.Tensor, 1, dtype)
    assert_same_weights(theirs, ours)


@pytest.mark.parametrize(("name", "options"), OPTIONS)
def test_compiled_steps_match(name, options, monkeypatch):
    monkeypatch.setattr(updates, "has_graphs", lambda: True)
    monkeypatch.setattr(updates, "_times_seen", Counter())
    monkeypatch.setattr(updates, "_graphs", {})
    theirs, ours = pair(name, options, "float32")
    for seed in range(2):
        train(theirs, torch.tensor, seed, "float32")
        train(ours, ms.Tensor, seed, "float32")
        first = ours.param_groups[0]["params"][0]
        first.set_data(first.value() + 0)  # other memory than the graph first saw
    assert updates._graphs
    assert_same_weights(theirs, ours)


def test_a_step_runs_one_kernel_for_each_parameter_and_nothing_else(recording, monkeypatch):
    class Counting(ms.MsDispatchMode):
        def __ms_dispatch__(self, operator, args, kwargs=None):
            seen[operator.name] += 1
            return operator(*args)

    optimizer, seen = pair("AdamW", {}, "float32")[1], Counter()
    a, b = optimizer.param_groups[0]["params"]
    for is_counted in (False, True):
        optimizer.zero_grad()
        gradients = tape.grad((a * b).sum(), [a, b])
        with Counting() if is_counted else nullcontext(), monkeypatch.context() as patch:
            for read in ("asnumpy", "__float__", "__bool__", "item"):
                patch.setattr(ms.Tensor, read, None)
            functional.store_grads([a, b], gradients)
            optimizer.step()
    assert seen == {"AdamWeightDecay": 2}


@pytest.mark.parametrize(
    "options",
    [
        {"lr": 0.5, "max_iter": 4, "history_size": 3},
        *({"lr": lr, "max_iter": 6, "line_search_fn": "strong_wolfe"} for lr in (1e-3, 1, 300)),
        {"lr": 50, "max_iter": 3, "max_eval": 2, "line_search_fn": "strong_wolfe"},
    ],
)
def test_lbfgs_matches(recording, options):
    def minimise(optimizer, backward):
        a, b = optimizer.param_groups[0]["params"]

        def closure():
            optimizer.zero_grad()
            loss = ((a - b) ** 2).sum() + (a**4).sum() + ((b - 1) ** 2).sum()
            backward(loss)
            losses.append(loss.item())
            return loss

        losses = []
        return [optimizer.step(closure).item() for _ in range(3)] + losses

    theirs, ours = pair("LBFGS", options, "float64")
    assert minimise(ours, tape.backward) == pytest.approx(minimise(theirs, torch.Tensor.backward))
    assert_same_weights(theirs, ours)


@pytest.mark.parametrize("name", ["SGD", "Adam", "Adadelta"])
def test_a_parameter_that_is_a_view_is_updated(name):
    theirs, ours = pair(name, {"momentum": 0.9} if name == "SGD" else {}, "float32")
    for parameter in ours.param_groups[0]["params"]:
        parameter.set_data(parameter.value().view(1, 3).view(3))
    train(theirs, torch.tensor, 0, "float32")
    train(ours, ms.Tensor, 0, "float32")
    assert_same_weights(theirs, ours)


def test_a_group_added_later_takes_the_defaults():
    first, second = ms.Parameter(ms.Tensor([1.0])), ms.Parameter(ms.Tensor([1.0]))
    optimizer = optim.Adam([first], lr=0.5)
    optimizer.add_param_group({"params": second})
    second.grad = ms.Tensor([3.0])
    optimizer.step()
    assert (float(first), float(second)) == pytest.approx((1.0, 0.5), rel=1e-4)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda p: optim.SGD([]), "empty parameter list"),
        (lambda p: optim.SGD(p), "not a tensor"),
        (lambda p: optim.SGD([p], lr=-1), "must not be negative"),
        (lambda p: optim.Adam([p], momentum=0.9), "no option 'momentum'"),
        (lambda p: optim.SGD([{"params": p}, {"params": p}]), "more than one"),
        (lambda p: optim.SGD([p]).load_state_dict({"param_groups": []}), "saved parameter groups"),
    ],
)
def test_misuse_is_refused(build, message):
    with pytest.raises((TypeError, ValueError), match=message):
        build(ms.Parameter(ms.Tensor([1.0])))

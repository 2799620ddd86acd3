"""Runs a PyTorch callable and its MindSpore counterpart in this process, and compares them."""

import mindspore as ms
import numpy as np
import torch
from hypothesis import settings

# On CPU, asynchronous dispatch makes small operations several times slower.
ms.runtime.launch_blocking()

quick = settings(max_examples=20, deadline=None, derandomize=True, database=None)


def normal(*shape, seed=0):
    return np.asarray(np.random.default_rng([seed, *shape]).normal(size=shape), np.float32)


def leaves(value):
    if isinstance(value, tuple | list):
        return [leaf for item in value for leaf in leaves(item)]
    return [] if value is None else [value]


def assert_same(actual, expected):
    for got, wanted in zip(leaves(actual), leaves(expected), strict=True):
        torch.testing.assert_close(torch.tensor(got.asnumpy()), wanted, rtol=1e-4, atol=1e-4)


def copy_weights(module, cell):
    """Give `cell` the weights of `module`. Names, order and shapes must already agree."""
    source, target = dict(module.named_parameters()), dict(cell.parameters_and_names())
    assert [(name, p.shape) for name, p in target.items()] == [
        (name, tuple(p.shape)) for name, p in source.items()
    ]
    for name, weight in source.items():
        target[name].set_data(ms.Tensor(weight.detach().numpy()))
    return tuple(source.values()), tuple(target.values())


def assert_same_with_gradients(reference, ported, arrays, weights=((), ())):
    """Compare all outputs, and the gradients for `arrays` and for the two tuples of `weights`."""
    inputs = [torch.tensor(array, requires_grad=True) for array in arrays]
    expected = leaves(reference(*inputs))
    seeds = [normal(*output.shape, seed=1) for output in expected]
    total = sum((output * torch.tensor(seed)).sum() for output, seed in zip(expected, seeds))
    wanted = torch.autograd.grad(total, [*inputs, *weights[0]], materialize_grads=True)

    def weighted_sum(*tensors):
        outputs = leaves(ported(*tensors))
        terms = [(output * ms.Tensor(seed)).sum() for output, seed in zip(outputs, seeds)]
        return sum(terms), *outputs

    positions = tuple(range(len(arrays)))
    run = ms.value_and_grad(weighted_sum, positions, weights[1] or None, has_aux=True)
    outputs, gradients = run(*map(ms.Tensor, arrays))
    assert_same(outputs[1:], expected)
    assert_same(gradients, wanted)

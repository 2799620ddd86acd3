"""Measure what the guards for NaN and empty tensors cost on ordinary data, in CPU time.

\b
python benchmarks/guard_costs.py

Each figure is the least of several rounds, with MindSpore's own operator and with the support
function that a port calls. A step is the forward and backward pass of a small network.
"""

import time
from types import SimpleNamespace

import click
import mindspore as ms
import numpy as np
from mindspore import ops

from ms_port.transpiler.support.math import extremes, sums
from ms_port.transpiler.support.math.linalg.products import matmul
from ms_port.transpiler.support.nn.functions import activations
from ms_port.transpiler.support.nn.spatial.pooling_by_rank import max_pool2d
from ms_port.transpiler.support.tensors.joining import cat

ROUNDS = 5


def native_pool(x, size):
    return ops.MaxPool(size, size)(x)


PAIRS = {
    "relu": (ops.relu, activations.relu),
    "leaky_relu": (ops.leaky_relu, activations.leaky_relu),
    "tanh": (ops.tanh, activations.tanh),
    "softmax": (ops.softmax, activations.softmax, -1),
    "log_softmax": (ops.log_softmax, activations.log_softmax, -1),
    "clamp": (ops.clamp, extremes.clip, 0.0),
    "max": (ops.max, extremes.max_of, 1),
    "max_pool2d": (native_pool, max_pool2d, 2),
    "sum": (ops.sum, sums.total),
    "cat": (lambda x: ops.cat((x, x)), lambda x: cat((x, x))),
    "matmul": (lambda x: x @ x, lambda x: matmul(x, x)),
}


def normal(*shape):
    return ms.Tensor(np.random.default_rng(0).normal(size=shape).astype("float32") / 4)


def seconds(function, arguments, calls):
    function(*arguments)
    rounds = []
    for _ in range(ROUNDS):
        start = time.process_time()
        for _ in range(calls):
            function(*arguments)
        rounds.append((time.process_time() - start) / calls)
    return min(rounds)


def convolutional(relu, pool, log_softmax):
    def loss(x, first, second, head):
        x = pool(relu(ops.conv2d(x, first, pad_mode="same")), 2)
        x = pool(relu(ops.conv2d(x, second, pad_mode="same")), 2)
        return log_softmax(ops.dense(x.flatten(1), head), -1)[:, 0].sum()

    shapes = [(32, 3, 32, 32), (32, 3, 3, 3), (64, 32, 3, 3), (10, 4096)]
    return loss, shapes


def attention(softmax, log_softmax):
    def loss(x, mixing, head):
        q, k, v = ops.dense(x, mixing).reshape(8, 128, 3, 4, 32).permute(2, 0, 3, 1, 4)
        x = (softmax(q @ k.swapaxes(-1, -2), -1) @ v).swapaxes(1, 2).reshape(8, 128, 128)
        return log_softmax(ops.dense(ops.gelu(x), head), -1)[..., 0].sum()

    return loss, [(8, 128, 128), (384, 128), (512, 128)]


@click.command(help=__doc__)
def main():
    ms.runtime.launch_blocking()
    click.echo(f"{'microseconds a call':20}{'64 elements':>18}{'1,048,576 elements':>22}")
    for name, (plain, guarded, *rest) in PAIRS.items():
        cells = [
            " -> ".join(f"{seconds(f, (x, *rest), calls) * 1e6:.0f}" for f in (plain, guarded))
            for x, calls in ((normal(2, 2, 4, 4), 200), (normal(32, 32, 32, 32), 4))
        ]
        click.echo(f"{name:20}{cells[0]:>18}{cells[1]:>22}")
    plain = SimpleNamespace(relu=ops.relu, softmax=ops.softmax, log_softmax=ops.log_softmax)
    networks = {
        "convolutional": [
            convolutional(f.relu, pool, f.log_softmax)
            for f, pool in ((plain, native_pool), (activations, max_pool2d))
        ],
        "attention": [attention(f.softmax, f.log_softmax) for f in (plain, activations)],
    }
    click.echo(f"\n{'milliseconds a step':20}{'PyNative':>18}{'GRAPH':>22}")
    for name, versions in networks.items():
        cells = []
        for prepare in (lambda step: step, ms.jit):
            times = []
            for loss, shapes in versions:
                step = prepare(ms.grad(loss, tuple(range(1, len(shapes)))))
                times.append(seconds(step, [normal(*shape) for shape in shapes], 2))
            cells.append(" -> ".join(f"{each * 1e3:.0f}" for each in times))
        click.echo(f"{name:20}{cells[0]:>18}{cells[1]:>22}")


if __name__ == "__main__":
    main()

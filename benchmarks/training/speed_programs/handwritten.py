"""Times the training steps of pytorch.py as one would write them in MindSpore."""

import os
import statistics
import sys
import time

import mindspore as ms
import numpy as np
from mindspore import nn, ops

VOCABULARY, WIDTH, HEADS, LENGTH = 64, 128, 4, 64


def convolution(before, after):
    layers = [nn.Conv2d(before, after, 3), nn.BatchNorm2d(after), nn.ReLU(), nn.MaxPool2d(2, 2)]
    return nn.SequentialCell(layers)


class Block(nn.Cell):
    def __init__(self):
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm((WIDTH,)), nn.LayerNorm((WIDTH,))
        self.mix, self.project = nn.Dense(WIDTH, 3 * WIDTH), nn.Dense(WIDTH, WIDTH)
        self.widen, self.narrow = nn.Dense(WIDTH, 4 * WIDTH), nn.Dense(4 * WIDTH, WIDTH)
        self.future = ms.Tensor(np.triu(np.full((LENGTH, LENGTH), -1e9, np.float32), 1))

    def heads(self, x):
        return x.reshape(x.shape[0], LENGTH, HEADS, -1).swapaxes(1, 2)

    def construct(self, x):
        q, k, v = ops.split(self.mix(self.norm1(x)), WIDTH, 2)
        scores = ops.matmul(self.heads(q), self.heads(k).swapaxes(2, 3)) * (WIDTH / HEADS) ** -0.5
        y = ops.matmul(ops.softmax(scores + self.future), self.heads(v))
        x = x + self.project(y.swapaxes(1, 2).reshape(x.shape))
        return x + self.narrow(ops.gelu(self.widen(self.norm2(x))))


class GPT(nn.Cell):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(VOCABULARY, WIDTH)
        self.position = ms.Parameter(ops.zeros((LENGTH, WIDTH)))
        self.blocks = nn.SequentialCell(Block(), Block())
        self.head = nn.Dense(WIDTH, VOCABULARY)

    def construct(self, tokens):
        return self.head(self.blocks(self.embed(tokens) + self.position)).reshape(-1, VOCABULARY)


os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX2"  # as a port does, or convolutions would be slow
ms.runtime.launch_blocking()
if sys.argv[1] == "cnn":
    layers = [convolution(3, 16), convolution(16, 32), nn.Flatten(), nn.Dense(32 * 8 * 8, 10)]
    model, x, y = nn.SequentialCell(layers), ops.randn(32, 3, 32, 32), ops.randint(0, 10, (32,))
    optimizer = nn.Momentum(model.trainable_params(), 0.01, 0.9)
else:
    model, x = GPT(), ops.randint(0, VOCABULARY, (8, LENGTH))
    y = x.reshape(-1)
    optimizer = nn.AdamWeightDecay(model.trainable_params(), 1e-3, weight_decay=0.01)


def forward_fn(x, y):
    return ops.cross_entropy(model(x), y)


def train_step(x, y):
    loss, grads = grad_fn(x, y)
    optimizer(grads)
    return loss


model.set_train()
grad_fn = ms.value_and_grad(forward_fn, None, optimizer.parameters)
# On a CPU, compiling the optimizer in as well is not always faster, so speed.py tries both.
step = ms.jit(train_step) if sys.argv[3:] == ["jit"] else train_step
seconds = []
for _ in range(int(sys.argv[2])):
    start = time.perf_counter()
    step(x, y).item()
    seconds.append(time.perf_counter() - start)
print(statistics.median(seconds[3:]))

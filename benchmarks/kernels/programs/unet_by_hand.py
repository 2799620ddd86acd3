"""Times the step of unet_step.py as one would write it in MindSpore."""

import itertools
import os
import statistics
import sys
import time

import mindspore as ms
from mindspore import nn, ops

WIDTHS = (64, 128, 256, 512, 1024)


def two_convolutions(before, after):
    layers = []
    for width in (before, after):
        layers += [nn.Conv2d(width, after, 3), nn.BatchNorm2d(after), nn.ReLU()]
    return nn.SequentialCell(layers)


class UNet(nn.Cell):
    def __init__(self):
        super().__init__()
        pairs = list(itertools.pairwise(WIDTHS))
        self.first, self.pool = two_convolutions(3, WIDTHS[0]), nn.MaxPool2d(2, 2)
        self.down = nn.CellList([two_convolutions(thin, wide) for thin, wide in pairs])
        self.enlarge = nn.CellList(
            [nn.Conv2dTranspose(wide, thin, 2, 2, has_bias=True) for thin, wide in pairs[::-1]]
        )
        self.up = nn.CellList([two_convolutions(wide, thin) for thin, wide in pairs[::-1]])
        self.last = nn.Conv2d(WIDTHS[0], 2, 1, has_bias=True)

    def construct(self, x):
        x, skips = self.first(x), []
        for down in self.down:
            skips.append(x)
            x = down(self.pool(x))
        for enlarge, up in zip(self.enlarge, self.up):
            x = up(ops.cat((skips.pop(), enlarge(x)), 1))
        return self.last(x)


def forward_fn(images, masks):
    scores = model(images)
    shares, wanted = ops.softmax(scores, 1), ops.one_hot(masks, 2, 1.0, 0.0, axis=1)
    dice = (2 * (shares * wanted).sum() + 1e-6) / (shares.sum() + wanted.sum() + 1e-6)
    return ops.cross_entropy(scores, masks) + 1 - dice


clock, size, steps = getattr(time, sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX2"  # as a port does, or convolutions would be slow
ms.runtime.launch_blocking()
model = UNet().set_train()
optimizer = nn.RMSProp(model.trainable_params(), 1e-5, 0.99, 0.999, weight_decay=1e-8)
grad_fn = ms.value_and_grad(forward_fn, None, optimizer.parameters)
images, masks = ops.rand(1, 3, size, size), ops.randint(0, 2, (1, size, size))

seconds = []
for _ in range(steps):
    start = clock()
    loss, grads = grad_fn(images, masks)
    optimizer(ops.clip_by_global_norm(grads, 1.0))
    loss.item()
    seconds.append(clock() - start)
print(statistics.median(seconds[1:]))

"""A model built from `torchvision.ops`, with PyTorch's weights, in both modes."""

from parity import ports
from parity.checks import check_script

SCRIPT = """
from functools import partial

import torch
from torch import nn
from torchvision.ops import MLP, Permute, StochasticDepth, box_iou, sigmoid_focal_loss
from torchvision.ops.misc import Conv2dNormActivation, FrozenBatchNorm2d, SqueezeExcitation
from torchvision.ops.stochastic_depth import StochasticDepth as DropPath


class Doubled(Conv2dNormActivation):
    def forward(self, x):
        return super().forward(x) * 2


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.quant = torch.ao.quantization.QuantStub()
        self.stem = Doubled(2, 4, stride=2, norm_layer=partial(nn.BatchNorm2d, eps=0.1))
        self.block = nn.Sequential(
            Conv2dNormActivation(4, 4, norm_layer=FrozenBatchNorm2d, activation_layer=nn.SiLU),
            SqueezeExcitation(4, 2, scale_activation=nn.Hardsigmoid),
            StochasticDepth(0.5, "row"),
            DropPath(0.5, "batch"),
        )
        self.skip = nn.quantized.FloatFunctional()
        self.head = nn.Sequential(Permute([0, 2, 3, 1]), MLP(4, [3, 4], norm_layer=nn.LayerNorm))

    def forward(self, x):
        x = self.stem(self.quant(x))
        rows = self.head(self.skip.add(x, self.block(x))).reshape(-1, 4)
        boxes = torch.cat([rows[:, :2], rows[:, :2] + rows[:, 2:].exp()], 1)
        return box_iou(boxes, boxes), sigmoid_focal_loss(rows, rows.sigmoid().round())


net = Net().eval()
net.load_state_dict(
    {
        name: (torch.arange(t.numel()) + place).sin().reshape(t.shape) + 2 * ("var" in name)
        for place, (name, t) in enumerate(net.state_dict().items())
    }
)
result = list(net.state_dict()), net(torch.arange(64.0).cos().reshape(2, 2, 4, 4))
"""


def test_the_blocks_have_torchvisions_keys_and_values(tmp_path):
    check_script(SCRIPT, tmp_path, ports.MODES)

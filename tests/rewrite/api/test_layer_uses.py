"""What a project does with a layer decides which class its port gets."""

import pytest

from parity.checks import check_script
from parity.models import IMPORTS, check_model


def test_layers_take_sizes_that_may_come_from_numpy_or_a_list(tmp_path):
    text = """
def block(width, kernel):
    return nn.Sequential(nn.Conv2d(2, width, kernel), nn.Flatten(0))

class Net(nn.Module):
    def __init__(self, **options):
        super().__init__()
        self.blocks = nn.ModuleList([block(1, 3), block(1, [3, 3])])
        self.out = nn.Linear(options.get("width", 1) * np.prod((1, 2)), 3)
        self.start = nn.Parameter(torch.randn((3,), requires_grad=True))

    def forward(self, x):
        return [self.out(part(x[None])) + self.start for part in self.blocks]
"""
    assert "requires_grad_" not in check_model(text, tmp_path, ["pynative"])


@pytest.mark.parametrize("subclass", ["nn.Module", "nn.Linear"])
def test_exact_class_of_a_layer(subclass, tmp_path):
    text = f"""
class Own({subclass}):
    def __init__(self):
        nn.Module.__init__(self)

layers = [nn.Linear(1, 1), nn.Linear(1, 1, bias=None), nn.Conv2d(1, 1, 1), nn.ReLU(), Own()]
result = [(type(m) == nn.Linear, m.__class__ not in [nn.ReLU, nn.Conv2d]) for m in layers]
"""
    check_script(IMPORTS + text, tmp_path)


def test_linear_layers_take_a_width_of_zero_or_an_int_as_bias(tmp_path):
    text = """
class Gate(nn.Module):
    def __init__(self, channels, bias: bool, reduction=16):
        super().__init__()
        hidden = channels // reduction
        self.squeeze = nn.Sequential(nn.Linear(channels, hidden), nn.Linear(hidden, channels))
        self.out = nn.Linear(channels, channels, bias=bias)
        self.wide = nn.Linear(channels, max(hidden, 2))

    def forward(self, x):
        return self.wide(self.out(self.squeeze(x.mean(1))))

def Net():
    return Gate(4, bias=1)
"""
    check_model(text, tmp_path)


def test_a_layer_takes_its_input_by_keyword(tmp_path):
    text = """
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc, self.act = nn.Linear(4, 2), nn.ReLU()

    def forward(self, x):
        return self.act(input=self.fc(input=x))
"""
    check_model(text, tmp_path, ["pynative"])


@pytest.mark.parametrize("shown", ["net.weight", "list(net.parameters())", "net.state_dict()"])
def test_a_printed_weight_shows_its_values(shown, tmp_path):
    code = f"""
import torch
from torch import nn

net = nn.Linear(1, 1)
nn.init.constant_(net.weight, 0.625)
result = "0.625" in str({shown})
"""
    check_script(code, tmp_path)

"""Layers whose weights arrive late or are computed, and code that reaches into a module."""

from parity.checks import check_script
from parity.ports import MODES

HEADER = """
import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils import parametrize

rng = np.random.RandomState(0)


def sample(*shape):
    return torch.from_numpy(rng.uniform(-1, 1, shape).astype("float32"))


def seeded(net):
    net.load_state_dict({name: sample(*w.shape) for name, w in net.named_parameters()}, False)
    return net
"""

LAZY = """
def build():
    return nn.Sequential(nn.LazyConv2d(4, 2), nn.LazyBatchNorm2d(), nn.Flatten(), nn.LazyLinear(2))


x, net = sample(2, 3, 3, 3), build()
"""


def test_lazy_layers_take_their_width_from_an_input_or_from_weights(tmp_path):
    program = """
net.eval()(x)
loaded = build().eval()
loaded.load_state_dict(seeded(net).state_dict())
result = net(x), loaded(x), net[0].in_channels, loaded[3].in_features
"""
    check_script(HEADER + LAZY + program, tmp_path, MODES)


def test_an_optimizer_made_before_the_first_call_trains_lazy_layers(tmp_path):
    program = """
optimizer = torch.optim.SGD(net.parameters(), lr=0.1, momentum=0.9)
net.eval()(x)
seeded(net).train()
for _ in range(2):
    optimizer.zero_grad()
    loss = net(x).square().mean()
    loss.backward()
    optimizer.step()
result = net.state_dict()
"""
    check_script(HEADER + LAZY + program, tmp_path)


def test_parametrizations_are_chained_assigned_and_removed(tmp_path):
    program = """
class Symmetric(nn.Module):
    def forward(self, weight):
        return weight.triu() + weight.triu(1).T

    def right_inverse(self, weight):
        return weight.triu()


class Doubled(nn.Module):
    def forward(self, weight):
        return weight * 2

    def right_inverse(self, weight):
        return weight / 2


x, layer = sample(2, 3), seeded(nn.Linear(3, 3))
parametrize.register_parametrization(layer, "weight", Symmetric())
parametrize.register_parametrization(layer, "weight", Doubled())
parametrize.register_parametrization(layer, "bias", Doubled())
result = [layer(x), {name: w * 1 for name, w in layer.state_dict().items()}]
layer.weight = sample(3, 3)
result += [layer.parametrizations.weight.original * 1, len(layer.parametrizations["weight"])]
parametrize.remove_parametrizations(layer, "weight")
result += [layer(x), [parametrize.is_parametrized(layer, name) for name in (None, "weight")]]
parametrize.remove_parametrizations(layer, "bias", leave_parametrized=False)
result += [layer(x), layer.state_dict(), parametrize.is_parametrized(layer)]
"""
    check_script(HEADER + program, tmp_path)


def test_the_private_tables_of_a_module(tmp_path):
    program = """
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self._modules["first"] = nn.Linear(3, 3, bias=False)
        self._modules["drop"] = nn.Dropout(1.0)
        self._parameters["scale"] = nn.Parameter(torch.ones(3))
        self._buffers["shift"] = torch.ones(3)
        self.register_parameter("absent", None)

    def forward(self, x):
        return self.first(x) * self.scale + self._buffers["shift"] + self.drop(x)


x, net = sample(2, 3), seeded(Net())
result = [net(x), net.state_dict(), net.eval()(x)]
result += [net._parameters.get("absent"), [name for name in net._modules]]
for part in net.modules():
    for name, weight in list(part._parameters.items()):
        if weight is not None:
            part._parameters[name] = weight * 2
result += [net(x), list(net.parameters())]
"""
    check_script(HEADER + program, tmp_path)


def test_orthogonal_weights_start_as_in_pytorch_and_follow_their_original(tmp_path):
    program = """
x, result = sample(2, 3), []
for outputs, method in [(3, None), (4, "cayley"), (2, "matrix_exp"), (2, None)]:
    layer = nn.utils.parametrizations.orthogonal(seeded(nn.Linear(3, outputs)), "weight", method)
    result.append(layer(x))
    state = {name: sample(*w.shape) * 2 for name, w in sorted(layer.state_dict().items())}
    layer.load_state_dict(state)
    result.append(layer(x))
"""
    check_script(HEADER + program, tmp_path)

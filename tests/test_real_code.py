"""Idioms from published models, each of which once broke a port."""

import pytest

from parity.checks import check_code, check_script

IMPORTS = """\
import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

"""
# A model's weights become fixed numbers, so that both frameworks compute the same.
RUN = """
net = Net().eval()
net.load_state_dict({
    name: torch.from_numpy(np.linspace(-1, 1, value.numel(), dtype="float32")).reshape(value.shape)
    for name, value in net.state_dict().items()
})
result = net(torch.arange(24.0).reshape(2, 3, 4) / 10)
"""


def check_model(text, folder, modes=("pynative", "graph")):
    return check_script(IMPORTS + text + RUN, folder, modes)


@pytest.mark.parametrize(
    "code",
    [
        "table = x * 1; table[:, 0::2] = np.sin(table[:, 0::2]); table, np.sqrt(index)",
        "abs(torch.fft.fft(x) - torch.fft.fft(y)).mean()",
    ],
)
def test_foreign_functions_of_a_tensor_give_a_tensor(code, tmp_path):
    check_code(code, tmp_path, eager=True)


def test_operators_on_complex_and_integer_tensors(tmp_path):
    code = "z = torch.fft.fft(x); (z * z + y).real, (x * z).imag, n / 2 + n * x"
    check_code(code, tmp_path)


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

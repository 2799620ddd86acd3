"""Lambdas that a model keeps, and calls in a graph."""

from parity.checks import check_script
from parity.ports import port_text

MODEL = """\
import torch
from torch import nn

ACTIVATIONS = {"swish": lambda x: x * torch.sigmoid(x)}
BUILDERS = {"relu": lambda width: nn.ReLU()}


class Apply(nn.Module):
    def __init__(self, function=lambda x: x + 1):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


class Net(nn.Module):
    def __init__(self, scale):
        super().__init__()
        self.powers = [lambda x: x**2, lambda x: x**3 * scale]
        self.shortcut = Apply(lambda x:
                              x[:, ::2].size(1) * x)
        self.plus = Apply()
        self.norm = nn.Identity() if scale < 0 else lambda x: x / self.scale
        self.same = lambda x: x
        self.act = ACTIVATIONS["swish"]
        self.scale = max([1, scale], key=lambda n: n)

    def forward(self, x):
        stored = (self.shortcut, self.plus, self.norm, self.same, self.act)
        return [f(x) for f in (*self.powers, *stored)]


result = Net(2)(torch.arange(6.0).reshape(2, 3))
"""


def test_stored_lambdas_run_in_a_graph_and_the_others_stay(tmp_path):
    port = check_script(MODEL, tmp_path, ("pynative", "graph"))
    assert "self.shortcut = Apply(shortcut_function)" in port
    assert port.count("lambda") == 3  # the builder, `same` and the key


def test_a_lambda_that_cannot_be_moved_is_flagged(tmp_path):
    text = MODEL.replace("lambda x: x**2, lambda x: x**3 * scale", "lambda x: x**n for n in (2, 3)")
    assert [(f.line, f.code) for f in port_text(text, tmp_path)[2]] == [(20, "MP401")]


def test_pynative_ports_keep_their_lambdas(tmp_path):
    port = port_text(MODEL, tmp_path, "pynative")[1].read_text()
    assert port.count("lambda") == MODEL.count("lambda")

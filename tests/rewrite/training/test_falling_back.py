"""A training program goes on in PyNative mode where MindSpore cannot compile it."""

import pytest

from ms_port import Options, convert, write_tree
from parity import ports, reference
from parity.snippets import HEAD
from parity.values import difference

PROGRAM = """
import warnings
import numpy as np

said = []
warnings.filterwarnings("always", ".*runs uncompiled")
warnings.showwarning = lambda message, *_: said.append(str(message))
torch.manual_seed(0)
np.random.seed(0)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.head = nn.BatchNorm1d(3), nn.Linear(3, 3)

    def forward(self, x, rows):
        y = self.head(self.norm(x))
        {line}
        return y.pow(2).mean()


net, x = Net(), torch.linspace(-1, 2, 12).view(4, 3).sin()
optimizer = torch.optim.SGD(net.parameters(), 0.1, 0.9)
result = [{before}]
for step in range(3):
    rows = np.array([step, 3])
    optimizer.zero_grad()
    loss = net(x, rows)
    loss.backward()
    optimizer.step()
    result.append(loss.item())
result = [sum("runs uncompiled" in text for text in said), result, net.state_dict()]
"""
ON_NUMPY = "y = y[torch.LongTensor(np.tile(rows, 2))]"
WITH_A_DISTRIBUTION = "y = torch.distributions.Normal(y, 1.0).log_prob(x)"


@pytest.mark.parametrize(
    ("line", "before"),
    [(ON_NUMPY, ""), ("y = y * np.random.rand()", ""), (WITH_A_DISTRIBUTION, "net(x, 0).item()")],
    ids=["the compiler fails", "a finding", "a call before the first step"],
)
def test_it_says_so_once_and_computes_what_pytorch_does(line, before, tmp_path):
    source, port, _ = ports.port_text(HEAD + PROGRAM.format(line=line, before=before), tmp_path)
    assert "value_and_grad" in port.read_text()
    warned, *got = ports.run_script(port, "graph")
    assert warned == 1
    assert difference(reference.run_script(source)[1:], got) is None


DRAWING = """
import sys
import warnings

warnings.filterwarnings("error", ".*(runs uncompiled|cannot tell how)")
torch.manual_seed(0)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.mix, self.drop = nn.Linear(3, 3), nn.Dropout(0.5)

    def forward(self, x):
        y = self.drop(self.mix(x))
        y = self.drop(y.transpose(1, 2) * 2)
        return (y + torch.randn_like(y) + torch.bernoulli(y.detach().sigmoid())).pow(2).mean()


def learn(loss):
    loss.backward()


net, x, result = Net(), torch.linspace(-1, 2, 18).view(2, 3, 3), []
optimizer = torch.optim.SGD(net.parameters(), 0.01)
for step in range(3):
    optimizer.zero_grad()
    loss = net(x)
    {backward}
    optimizer.step()
    result.append(loss.item())
result += [net(x).item() for _ in range(2)]
result.append(torch.randn_like(x.transpose(0, 2) + 1))
"""
COMPILED = """
if "mindspore" in sys.modules and "ms_support" in globals():
    graphs = sys.modules["mindspore"].graph.api.ms_compile_cache
    assert any(".run." in name or "after_grad" in name for name in graphs), graphs
"""


@pytest.mark.parametrize("backward", ["loss.backward()", "learn(loss)"])
def test_a_graph_draws_in_the_layouts_of_an_uncompiled_call(backward, tmp_path):
    text = HEAD + DRAWING.format(backward=backward) + COMPILED
    if backward != "learn(loss)":
        text = text.replace("def learn(loss):\n    loss.backward()\n", "")
    (source := tmp_path / "source").mkdir()
    (source / "main.py").write_text(text)
    write_tree(convert(source, Options(random="pytorch"), jobs=1), tmp_path / "port")
    port = tmp_path / "port" / "main.py"
    assert ("value_and_grad" in port.read_text()) == (backward != "learn(loss)")
    got = ports.run_script(port, "graph")
    assert difference(reference.run_script(source / "main.py"), got) is None


def test_a_model_that_sets_itself_up_in_its_first_call_compiles_in_its_second(tmp_path):
    text = """
import sys
import warnings

warnings.filterwarnings("error", ".*runs uncompiled")


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.shift, self.is_ready = nn.Parameter(torch.zeros(2)), False

    def forward(self, x):
        if not self.is_ready:
            self.shift.data.copy_(-x.mean(0))
            self.is_ready = True
        return (x + self.shift).pow(3).sum()


net, x, result = Net(), torch.tensor([[1.0, 2.0], [4.0, 8.0]]), []
for factor in (1, 2, 3):
    result.append(torch.autograd.grad(net(x * factor), net.shift))
"""
    source, port, findings = ports.port_text(HEAD + text + COMPILED, tmp_path)
    assert [finding.code for finding in findings] == ["MP402"]
    assert difference(reference.run_script(source), ports.run_script(port, "graph")) is None

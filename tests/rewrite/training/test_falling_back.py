"""A training program goes on in PyNative mode where MindSpore cannot compile it."""

import pytest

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
    [(ON_NUMPY, ""), (WITH_A_DISTRIBUTION, ""), (WITH_A_DISTRIBUTION, "net(x, 0).item()")],
    ids=["the compiler fails", "a finding", "a call before the first step"],
)
def test_it_says_so_once_and_computes_what_pytorch_does(line, before, tmp_path):
    source, port, _ = ports.port_text(HEAD + PROGRAM.format(line=line, before=before), tmp_path)
    assert "value_and_grad" in port.read_text()
    warned, *got = ports.run_script(port, "graph")
    assert warned == 1
    assert difference(reference.run_script(source)[1:], got) is None

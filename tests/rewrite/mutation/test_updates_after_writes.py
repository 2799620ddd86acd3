"""A fused kernel updates a copy of what MindSpore takes for a view, and says nothing."""

import pytest

from parity.checks import check_script

PROGRAM = """\
import torch
from torch import nn

x = torch.tensor([[0.5, -1.0, 2.0], [1.5, 0.25, -0.75]])
norm = nn.BatchNorm1d(3)
optimizer = torch.optim.Adam(norm.parameters(), 0.1)
for step in range(4):
    optimizer.zero_grad()
    loss = (norm(x + step) * x).pow(2).sum()
    loss.backward()
    optimizer.step()
    if step == 1:
        with torch.no_grad():
            {write}
result = norm.weight.detach(), norm.running_mean
"""


@pytest.mark.parametrize(
    "write",
    [
        "norm.weight[:] = norm.weight.clamp(max=0.5)",
        "norm.weight[0:3] *= 0.5",
        "optimizer.state[norm.weight]['exp_avg'][:] = x[0]",
        "norm.running_mean[:] = x[0]",
        "norm.running_mean.data = (x * 2)[1]",
    ],
)
def test_training_goes_on_after_a_write_to_a_whole_tensor(write, tmp_path):
    check_script(PROGRAM.format(write=write), tmp_path)

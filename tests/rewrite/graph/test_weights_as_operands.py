"""Operators that MindSpore refuses when one operand is a Parameter and another is not."""

from parity import ports
from parity.checks import check_script
from parity.snippets import HEAD

PROGRAM = """
class Planes(nn.Module):
    def __init__(self):
        super().__init__()
        self.plane = nn.Parameter(torch.arange(18.0).view(1, 2, 3, 3).sin())
        self.start = nn.Parameter(torch.tensor([[0.5, -0.25], [0.1, 0.7]]))

    def forward(self, x):
        points = torch.stack([self.start, x])
        padded = nn.utils.rnn.pad_sequence([self.start, x[:1]])
        return F.grid_sample(self.plane, (points * padded)[None], align_corners=True)


net = Planes()
optimizer = torch.optim.SGD(net.parameters(), 0.1)
x = torch.tensor([[0.3, 0.6], [-0.8, 0.2]])
result = [net(x)]
for _ in range(2):
    optimizer.zero_grad()
    net(x).pow(2).sum().backward()
    optimizer.step()
result.append(net.state_dict())
"""


def test_stacking_padding_and_sampling_a_weight(tmp_path):
    check_script(HEAD + PROGRAM, tmp_path, ports.MODES)

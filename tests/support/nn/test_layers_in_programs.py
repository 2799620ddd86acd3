"""Layers as programs use them: passed as values, subclassed, inspected and changed."""

from parity.checks import check_script

HEADER = """
import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils import rnn

rng = np.random.RandomState(0)


def sample(*shape):
    return torch.from_numpy(rng.uniform(-1, 1, shape).astype("float32"))


def seeded(net):
    for weight in net.parameters():
        weight.data.copy_(sample(*weight.shape) / 2)
    return net
"""


def test_layers_as_values_and_base_classes(tmp_path):
    program = """
class Focal(nn.CrossEntropyLoss):
    def forward(self, input, target):
        plain = F.cross_entropy(input, target, self.weight, ignore_index=self.ignore_index)
        return plain + super().forward(input, target) ** 2


class Net(nn.Module):
    def __init__(self, activation=nn.ReLU, rate=0.5, size=np.prod([2, 2])):
        super().__init__()
        self.body = nn.Sequential(
            nn.ReflectionPad2d(1), activation(inplace=True), nn.Upsample(size), nn.Dropout(rate)
        )
        self.last = nn.ReLU()
        self.loss = Focal(torch.tensor([1.0, 2.0, 3.0]))

    def forward(self, x, target):
        return self.loss(self.last(self.body(x)).mean((2, 3)), target)


net = Net()
for layer in net.modules():
    if isinstance(layer, nn.Dropout):
        layer.p = 0
result = [
    net(sample(2, 3, 4, 4), torch.tensor([2, 0])),
    sum(isinstance(layer, nn.ReLU) for layer in net.modules()),
    list(net.state_dict()),
]
"""
    check_script(HEADER + program, tmp_path, modes=("pynative", "graph"))


def test_a_packed_encoder(tmp_path):
    program = """
class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.rnn = nn.LSTM(3, 2, batch_first=True, bidirectional=True)
        self.attend = nn.MultiheadAttention(4, 2, batch_first=True)

    def forward(self, x, lengths):
        self.rnn.flatten_parameters()
        packed = rnn.pack_padded_sequence(x, lengths.cpu(), batch_first=True, enforce_sorted=False)
        packed, (hidden, _) = self.rnn(packed)
        steps, _ = rnn.pad_packed_sequence(packed, batch_first=True, total_length=x.size(1))
        padding = torch.arange(x.size(1)) >= lengths[:, None]
        return self.attend(steps, steps, steps, key_padding_mask=padding)[0], hidden, packed[0]


result = seeded(Encoder())(sample(3, 4, 3), torch.tensor([2, 3, 1]))
"""
    check_script(HEADER + program, tmp_path, modes=("pynative", "graph"))


def test_the_fields_of_a_recurrent_layers_packed_output(tmp_path):
    program = """
packed, _ = seeded(nn.GRU(3, 2))(rnn.pack_sequence([sample(3, 3), sample(1, 3)]))
result = [packed.data, packed.batch_sizes]
"""
    check_script(HEADER + program, tmp_path)

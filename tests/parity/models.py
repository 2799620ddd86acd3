"""Checks a small model that is given as text, under the name `Net`."""

from parity.checks import check_script
from parity.ports import port_text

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


def model_codes(text, folder):
    return [finding.code for finding in port_text(IMPORTS + text, folder)[2]]

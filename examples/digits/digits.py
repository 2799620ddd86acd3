"""Noisy pictures of digits, five pixels high and three wide."""

import torch
from torch.utils.data import TensorDataset

GLYPHS = """
### .#. ### ### #.# ### ### ### ### ###
#.# ##. ..# ..# #.# #.. #.. ..# #.# #.#
#.# .#. ### .## ### ### ### .#. ### ###
#.# .#. #.. ..# ..# ..# #.# .#. #.# ..#
### ### ### ### ..# ### ### .#. ### ###
"""


def noisy_digits(count, noise=0.2):
    rows = [row.split() for row in GLYPHS.strip().splitlines()]
    glyphs = torch.tensor([[[float(c == "#") for c in row[d]] for row in rows] for d in range(10)])
    labels = torch.arange(count) % 10
    images = glyphs[labels].unsqueeze(1)
    return TensorDataset(images + noise * torch.randn_like(images), labels)

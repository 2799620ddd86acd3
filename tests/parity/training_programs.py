"""Random whole training programs, built from the idioms on which ports have gone wrong."""

import random
import textwrap

from parity import training_idioms as idioms

HEADER = """\
import argparse, copy, importlib, io, math, pickle, warnings

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

warned = []
warnings.showwarning = lambda message, kind, *rest: warned.append(kind is RuntimeWarning)
torch.manual_seed({seed})
np.random.seed({seed})
cfg = argparse.Namespace(temperature=1.0, device="cpu", width=4, act="{activation}")
device = torch.device(cfg.device)
"""
NUDGE = """\
for weight in model.parameters():
    weight.data += torch.tensor(np.random.default_rng({seed}).normal(0, 3e-7, weight.shape))"""


def _block(lines, depth):
    return textwrap.indent("\n".join(lines), "    " * depth) + "\n"


def _model(rng):
    members, steps = ["super().__init__()", "self.cfg = cfg", "self.stem = nn.Linear(3, 4)"], []
    for number, (member, step) in enumerate(rng.sample(idioms.BLOCKS, rng.randint(2, 4))):
        members += [member.replace("@@", f"self.part{number}")] if member else []
        steps.append(step.replace("@@", f"self.part{number}"))
    return (
        "class Net(nn.Module):\n    def __init__(self, cfg):\n"
        + _block([*members, "self.head = nn.Linear(4, 3)"], 2)
        + "\n    def forward(self, x, turn=0):\n"
        + _block(["h = self.stem(x)", *steps, "return self.head(h)"], 2)
    )


def generate(seed, nudge=0):
    """A script that leaves its losses and its last weights in `result`.

    `nudge` seeds noise on the initial weights, of about a millionth of their size.
    """
    rng = random.Random(seed)
    pick = rng.choice
    extras = rng.sample(idioms.EXTRAS, rng.randint(0, 3))

    def parts(moment):
        return [extra[moment] for extra in extras if moment in extra]

    clearing, penalties = pick(idioms.CLEARING), rng.sample(idioms.PENALTIES, pick([0, 0, 1, 1, 2]))
    forward = ["out = model(x, turn)", pick(idioms.LOSSES), *penalties]
    step = [
        "x, y = x.to(device), y.to(device)",
        *pick([[clearing, *forward], [*forward, clearing]]),
        "loss.backward()",
        *parts("before the update"),
        "optimizer.step()",
        *parts("after the update"),
        pick(idioms.LOGGING),
    ]
    loop = f"for turn, (x, y) in enumerate({pick(idioms.BATCHES)}):\n" + _block(step, 1)
    training = [
        *[NUDGE.format(seed=nudge)] * bool(nudge),
        f"optimizer = {pick(idioms.OPTIMIZERS)}",
        "log, more = [], []",
        *parts("at the start"),
        "for epoch in range(2):\n" + _block(["model.train()", loop, *parts("after an epoch")], 1),
        "model.eval()\nwith torch.no_grad():\n    more.append(model(data))",
        *parts("at the end"),
    ]
    if rng.random() < 0.5:
        body = _block([*training, "return log, more"], 1)
        training = [f"def train(model):\n{body}\n\nlog, more = train(model)"]
    pieces = [
        HEADER.format(seed=seed, activation=pick(["Tanh", "ReLU", "Softplus", "GELU", "ELU"])),
        _model(rng),
        "data, labels = torch.from_numpy(np.random.randn(12, 3)).float(), torch.arange(12) % 3",
        pick(idioms.BUILDING),
        *training,
        "result = [any(warned), log, more, dict(model.state_dict())]\n",
    ]
    return "\n".join(pieces)

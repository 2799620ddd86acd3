"""Runs a case on PyTorch, on the CPU."""

from __future__ import annotations

import warnings
from typing import Any

import torch

from ms_port.transpiler.ascend.examples.cases import Case
from ms_port.transpiler.ascend.examples.inputs import INPUTS
from ms_port.transpiler.ascend.examples.results import (
    GRADIENT,
    RESULT,
    WEIGHT,
    Arrays,
    named_arrays,
)

VERSION = str(torch.__version__)


def run(case: Case) -> Arrays:
    with warnings.catch_warnings(), torch.enable_grad():
        warnings.simplefilter("ignore")
        net = _built(case)
        found = {WEIGHT + key: _array(value).copy() for key, value in net.state_dict().items()}
        leaves = {name: torch.tensor(INPUTS[name]) for name in case.inputs}
        for leaf in leaves.values():
            leaf.requires_grad_(case.has_gradients and leaf.is_floating_point())
        (result,) = net(*(leaf.clone() for leaf in leaves.values()))
        found.update(named_arrays(result, _array, RESULT))
        total = _weighted_sum(result)
        if case.has_gradients and getattr(total, "requires_grad", False):
            total.backward()
            for name, leaf in [*leaves.items(), *net.named_parameters()]:
                if leaf.requires_grad:
                    gradient = torch.zeros_like(leaf) if leaf.grad is None else leaf.grad
                    found[GRADIENT + name] = _array(gradient)
    return found


def _built(case: Case) -> Any:
    torch.manual_seed(0)
    scope: dict[str, Any] = {"__name__": "example"}
    exec(case.program, scope)
    net = scope["Net"]().train(not case.example.eval)
    with torch.no_grad():
        if any(map(torch.nn.parameter.is_lazy, net.state_dict().values())):
            net(*(torch.tensor(INPUTS[name]) for name in case.inputs))
        for value in net.state_dict().values():  # all zeros or all ones would hide mistakes
            if value.is_floating_point() and value.numel() and value.min() == value.max():
                value += 0.2 * torch.rand(value.shape)
    return net


def _array(tensor: Any) -> Any:
    wide = tensor.float() if tensor.dtype == torch.bfloat16 else tensor
    return wide.detach().resolve_conj().resolve_neg().numpy()


def _weighted_sum(value: Any) -> Any:
    if isinstance(value, tuple | list | dict):
        return sum(map(_weighted_sum, value.values() if isinstance(value, dict) else value))
    if not (isinstance(value, torch.Tensor) and value.is_floating_point()):
        return 0
    return (value.float().flatten() * (torch.arange(1.0, value.numel() + 1).cos() + 2)).sum()

"""Runs a program that was written for a GPU on the CPU, uncompiled."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from typing import Any

import torch

_FACTORIES = """
    tensor as_tensor asarray empty zeros ones full arange linspace logspace eye rand randn randint
    randperm normal empty_like zeros_like ones_like full_like rand_like randn_like randint_like
""".split()
_TYPES = "Float Double Half Long Int Short Char Byte Bool".split()


def stay_on_cpu() -> None:
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    torch.Tensor.cuda = torch.Tensor.pin_memory = lambda self, *args, **kwargs: self
    torch.cuda.set_device = torch.cuda.synchronize = lambda *args, **kwargs: None
    for kind in _TYPES:
        setattr(torch.cuda, f"{kind}Tensor", getattr(torch, f"{kind}Tensor"))
    torch.Tensor.to = _on_cpu(torch.Tensor.to, takes_position=True)
    for name in _FACTORIES:
        setattr(torch, name, _on_cpu(getattr(torch, name)))
    # Compiled code calls no module, and draws other random numbers.
    torch.compile = lambda model=None, **_: (lambda later: later) if model is None else model
    torch.nn.Module.compile = lambda self, *args, **kwargs: None
    torch.jit._state.disable()
    torch.backends.mha.set_fastpath_enabled(False)  # it fills padded positions with zeros


def _on_cpu(function: Callable[..., Any], takes_position: bool = False) -> Any:
    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if _is_gpu(kwargs.get("device")):
            kwargs["device"] = "cpu"
        if takes_position and len(args) > 1 and _is_gpu(args[1]):
            args = (args[0], "cpu", *args[2:])
        return function(*args, **kwargs)

    return call


def _is_gpu(device: Any) -> bool:
    is_named = isinstance(device, (str, torch.device)) and str(device).startswith("cuda")
    return is_named or type(device) is int

"""Layers that write their result into their input, as `inplace=True` asks."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor, nn, ops

from ...core.engine import compiling
from ...core.package import is_support_module
from ...tensors.writing import write
from .activations import _Activation
from .containers import Sequential
from .dropout import DropoutNd

__all__ = ["call_in_place", "in_place"]


class InPlace(nn.Cell):
    """A layer without weights that writes its result into its input."""

    def __init__(self, layer: nn.Cell) -> None:
        super().__init__()
        self.layer = layer

    def construct(self, x: Tensor) -> Tensor:
        written = write(x, self.layer(ops.deepcopy(x)))
        # In a graph, a cast of the tensor itself would read what it held before.
        return ops.deepcopy(written) if compiling() else written


def in_place(layer: nn.Cell, enabled: bool = True) -> nn.Cell:
    """A class from outside this package has its own reading of `inplace`, which its port keeps."""
    home = type(layer).__module__
    is_ours = home.startswith("mindspore.") or is_support_module(home)
    return InPlace(layer) if enabled and is_ours else layer


def call_in_place(layer: Any, x: Any, *args: Any, **kwargs: Any) -> Any:
    """`layer(x)`, which overwrites `x` if the layer, or the first of a sequence, is set to."""
    if isinstance(layer, Sequential) and layer.cls_name == "Sequential":
        for child in layer:
            x = call_in_place(child, x)
        return x
    if not (isinstance(layer, (_Activation, DropoutNd)) and layer.inplace):
        return layer(x, *args, **kwargs)
    written = write(x, layer(ops.deepcopy(x), *args, **kwargs))
    return ops.deepcopy(written) if compiling() else written

"""Stand-ins for automatic mixed precision. A port computes in its tensors' own dtypes."""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import ops

from .gradients import grad_of
from .stand_ins import plain_block

__all__ = ["GradScaler", "full_precision"]


class full_precision(plain_block):
    """Marks a block or function that ran under autocast."""


class GradScaler:
    """Skips steps whose gradients are not finite. Full precision needs no scale, so it is 1."""

    def __init__(self, device: Any = "cuda", enabled: bool = True) -> None:
        present = str(device).lower() == "cpu" or ms.get_context("device_target") != "CPU"
        self._enabled = enabled and present

    def scale(self, outputs: Any) -> Any:
        return outputs

    def step(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        if self._enabled:
            stored = (grad_of(p) for group in optimizer.param_groups for p in group["params"])
            if not all(ops.isfinite(g).all() for g in stored if g is not None):
                return None
        return optimizer.step(*args, **kwargs)

    def unscale_(self, optimizer: Any) -> None:
        """The gradients were never scaled."""

    def update(self, new_scale: Any = None) -> None:
        """The scale stays 1."""

    def get_scale(self) -> float:
        return 1.0

    def is_enabled(self) -> bool:
        return self._enabled

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """A saved scale has no use here."""

"""Loss scaling, which keeps float16 gradients from rounding to zero."""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import Tensor, ops

from .grad_mode import no_grad
from .gradients import replace_grad, stored_grad
from .stand_ins import plain_block

__all__ = ["GradScaler", "full_precision"]


class full_precision(plain_block):
    """Marks a block or function that computes in its tensors' own dtypes."""


class GradScaler:
    """Scales the loss, skips steps whose gradients are not finite, and adapts the scale."""

    def __init__(
        self,
        device: Any = "cuda",
        init_scale: float = 2.0**16,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        present = str(device).lower() == "cpu" or ms.get_context("device_target") != "CPU"
        self._enabled = enabled and present
        if self._enabled and not backoff_factor < 1 < growth_factor:
            raise ValueError("the growth factor must be above 1, and the backoff factor below it")
        self._scale, self._growth_tracker = float(init_scale), 0
        self._growth_factor, self._backoff_factor = growth_factor, backoff_factor
        self._growth_interval = growth_interval
        # By optimizer, since the last `update`
        self._are_finite: dict[int, Any] = {}
        self._have_stepped: set[int] = set()

    def scale(self, outputs: Any) -> Any:
        if not self._enabled:
            return outputs
        if isinstance(outputs, Tensor):
            # PyTorch's scale is a float32 without axes, which widens only a loss without axes.
            return (
                outputs if outputs.ndim or outputs.itemsize > 2 else outputs.float()
            ) * self._scale
        scaled = map(self.scale, outputs)
        return type(outputs)(scaled) if isinstance(outputs, (list, tuple)) else scaled

    @no_grad()
    def unscale_(self, optimizer: Any) -> None:
        if not self._enabled:
            return
        if id(optimizer) in self._are_finite:
            raise RuntimeError("unscale_ or step has been called for this optimizer since update")
        checks = [Tensor(True)]
        for parameter in (p for group in optimizer.param_groups for p in group["params"]):
            if (gradient := stored_grad(parameter)) is not None:
                checks.append(ops.isfinite(gradient).all())
                replace_grad(parameter, gradient * (1 / self._scale))
        self._are_finite[id(optimizer)] = ops.stack(checks).all()

    def step(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        if self._enabled:
            key = id(optimizer)
            if key in self._have_stepped:
                raise RuntimeError("step has been called for this optimizer since update")
            if key not in self._are_finite:
                self.unscale_(optimizer)
            self._have_stepped.add(key)
            self._are_finite[key] = bool(self._are_finite[key])  # the host's one read
            if not self._are_finite[key]:
                return None
        return optimizer.step(*args, **kwargs)

    def update(self, new_scale: Any = None) -> None:
        if not self._enabled:
            return
        if new_scale is not None:
            self._scale = float(new_scale)
        elif not all(self._are_finite.values()):
            self._scale, self._growth_tracker = self._scale * self._backoff_factor, 0
        elif self._growth_tracker + 1 == self._growth_interval:
            grown = self._scale * self._growth_factor
            self._scale, self._growth_tracker = grown if grown < 2.0**128 else self._scale, 0
        else:
            self._growth_tracker += 1
        self._are_finite, self._have_stepped = {}, set()

    def get_scale(self) -> float:
        return self._scale if self._enabled else 1.0

    def get_growth_factor(self) -> float:
        return self._growth_factor

    def get_backoff_factor(self) -> float:
        return self._backoff_factor

    def get_growth_interval(self) -> int:
        return self._growth_interval

    def set_growth_factor(self, new_factor: float) -> None:
        self._growth_factor = new_factor

    def set_backoff_factor(self, new_factor: float) -> None:
        self._backoff_factor = new_factor

    def set_growth_interval(self, new_interval: int) -> None:
        self._growth_interval = new_interval

    def is_enabled(self) -> bool:
        return self._enabled

    def state_dict(self) -> dict[str, Any]:
        return {key: getattr(self, f"_{key.lstrip('_')}") for key in _SAVED if self._enabled}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """A scaler that was off saved nothing, and this one then keeps its own state."""
        for key in _SAVED if self._enabled and state_dict else ():
            setattr(self, f"_{key.lstrip('_')}", state_dict[key])


_SAVED = ("scale", "growth_factor", "backoff_factor", "growth_interval", "_growth_tracker")

"""Running averages of a model's weights, and the schedule that goes with them."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import mindspore as ms
from mindspore import Tensor, nn

from ..core.cell import Cell, walk
from ..core.overwriting import overwrite
from ..nn.layers.batch_norm import BatchNorm
from ..training.grad_mode import no_grad
from .lr_scheduler.scheduler import LRScheduler, per_group
from .optimizer import Optimizer

__all__ = [
    "SWALR",
    "AveragedModel",
    "get_ema_avg_fn",
    "get_ema_multi_avg_fn",
    "get_swa_avg_fn",
    "get_swa_multi_avg_fn",
    "update_bn",
]

Average = Callable[[Any, Any, Tensor], Any]  # of the average, the present value and their count


def get_ema_avg_fn(decay: float = 0.999) -> Average:
    if not 0 <= decay <= 1:
        raise ValueError(f"the decay must lie in [0, 1], but is {decay}")
    return lambda mean, value, _: _real(mean) * decay + _real(value) * (1 - decay)


def get_swa_avg_fn() -> Average:
    return _equal_shares


def _equal_shares(mean: Tensor, value: Tensor, count: Any) -> Tensor:
    return mean + _real(value - mean) / (count + 1)


def _real(x: Tensor) -> Tensor:
    """Buffers that count are averaged too."""
    return x if x.is_floating_point() else x.float()


def get_ema_multi_avg_fn(decay: float = 0.999) -> Average:
    return _for_lists(get_ema_avg_fn(decay))


def get_swa_multi_avg_fn() -> Average:
    return _for_lists(_equal_shares)


def _for_lists(average: Average) -> Average:
    @no_grad()
    def update(means: Sequence[Tensor], values: Sequence[Tensor], count: Tensor) -> None:
        for mean, value in zip(means, values):
            overwrite(mean, average(mean, value, count))

    return update


class AveragedModel(Cell):
    """A copy of `model`, whose weights `update_parameters` moves towards the model's."""

    def __init__(
        self,
        model: nn.Cell,
        device: Any = None,
        avg_fn: Average | None = None,
        multi_avg_fn: Average | None = None,
        use_buffers: bool = False,
    ) -> None:
        super().__init__()
        if avg_fn and multi_avg_fn:
            raise ValueError("give avg_fn or multi_avg_fn, and not both")
        self.module = copy.deepcopy(model)
        self.register_buffer("n_averaged", Tensor(0, ms.int64))
        self.avg_fn, self.multi_avg_fn, self.use_buffers = avg_fn, multi_avg_fn, use_buffers

    def construct(self, *args: Any, **kwargs: Any) -> Any:
        return self.module(*args, **kwargs)

    @no_grad()
    def update_parameters(self, model: nn.Cell) -> None:
        averaged = list(zip(self.module.get_parameters(), model.get_parameters()))
        copied = list(zip(self.module.buffers(), model.buffers()))
        if self.use_buffers:
            averaged, copied = averaged + copied, []
        if int(self.n_averaged) == 0:
            copied += averaged
        elif averaged:
            update = self.multi_avg_fn or _for_lists(self.avg_fn or _equal_shares)
            update(*map(list, zip(*averaged)), self.n_averaged)  # type: ignore[call-arg]
        for own, other in copied:
            overwrite(own, other)
        overwrite(self.n_averaged, self.n_averaged + 1)


@no_grad()
def update_bn(loader: Iterable[Any], model: nn.Cell, device: Any = None) -> None:
    """Measure each batch norm's statistics anew, over all that `loader` gives."""
    norms = {part: part.momentum for _, part in walk(model) if isinstance(part, BatchNorm)}
    if not norms:
        return
    for norm in norms:
        norm.reset_running_stats()
        norm.momentum = None
    was_training = model.training
    model.set_train(True)
    for batch in loader:
        model(batch[0] if isinstance(batch, (list, tuple)) else batch)
    for norm, momentum in norms.items():
        norm.momentum = momentum
    model.set_train(was_training)


class SWALR(LRScheduler):
    """Moves each group's rate to `swa_lr` over `anneal_epochs`, and keeps it there."""

    def __init__(
        self,
        optimizer: Optimizer,
        swa_lr: Any,
        anneal_epochs: int = 10,
        anneal_strategy: str = "cos",
        last_epoch: int = -1,
    ) -> None:
        if anneal_strategy not in ("cos", "linear"):
            raise ValueError(f"anneal_strategy must be 'cos' or 'linear', not {anneal_strategy!r}")
        if not isinstance(anneal_epochs, int) or anneal_epochs < 0:
            raise ValueError(f"anneal_epochs must be a whole number, not {anneal_epochs}")
        for group, rate in zip(optimizer.param_groups, per_group(optimizer, "swa_lr", swa_lr)):
            group["swa_lr"] = rate
        self.anneal_epochs, self._anneal_strategy = anneal_epochs, anneal_strategy
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        step = self._step_count - 1 if self.anneal_epochs else max(self._step_count - 1, 1)
        before, now = self._distance_left(step - 1), self._distance_left(step)
        share = now / before if before else 0.0
        groups = self.optimizer.param_groups
        return [group["swa_lr"] + (group["lr"] - group["swa_lr"]) * share for group in groups]

    def _distance_left(self, step: int) -> float:
        done = min(max(step / max(self.anneal_epochs, 1), 0), 1)
        return 1 - done if self._anneal_strategy == "linear" else (1 + math.cos(math.pi * done)) / 2

"""Adam's update as one kernel for each parameter."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import mindspore as ms
from mindspore import Tensor, ops

from ..core.overwriting import is_assignable
from ..optim import updates as portable
from ..optim.adam import _fused_adam

_ADAMW_KERNEL = ops.auto_generate.AdamW()


def apply_update(update: portable.Update, rows: Sequence[portable.Tensors], maximize: bool) -> None:
    written = (x for row in rows for x in (row[0], *row[2:]))
    is_plain = all(x.dtype == ms.float32 and x.size and is_assignable(x) for x in written)
    if update.kernel is not _fused_adam or not is_plain:
        portable.apply_update(update, rows, maximize)
        return
    rate, beta1, beta2, eps, decay = map(float, update.numbers)
    settings = _late_step(), rate, beta1, beta2, decay, eps, False, False
    for parameter, gradient, mean, square in rows:
        gradient = -gradient if maximize else gradient
        if update.penalty:
            gradient = gradient + parameter * update.penalty
        _ADAMW_KERNEL(parameter, mean, square, square, gradient, *settings)


@functools.cache
def _late_step() -> Tensor:
    """The rate and eps already correct the bias. By this step the kernel's corrections are 1."""
    return Tensor([1e9], ms.float32)

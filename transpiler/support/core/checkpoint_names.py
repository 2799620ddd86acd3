"""Shows a model to MindSpore's own checkpoint functions as `state_dict` shows it.

`load_param_into_net` and `save_checkpoint` go by `Parameter.name`, which has a suffix in a second
model, and they pass over buffers without a word. All they ask of a cell is `parameters_and_names`,
so a cell can serve them only by noticing who asks.
"""

from __future__ import annotations

import sys
from types import FrameType
from typing import Any

from mindspore import Tensor, nn

from .overwriting import overwrite

_CHECKPOINT_FUNCTIONS = """
    load_param_into_net _load_dismatch_prefix_params _convert_cell_param_and_names_to_dict
""".split()


class _StoredWeight:
    """A parameter or buffer under its key in a checkpoint."""

    def __init__(self, name: str, weight: Tensor) -> None:
        self.name = name
        self._weight = weight

    def __getattr__(self, name: str) -> Any:
        return getattr(self._weight, name)

    def set_data(self, data: Tensor, slice_shape: bool = False) -> None:
        # In place, so that compiled graphs see it, and the weight does not hold on to the file.
        overwrite(self._weight, data)


def weights_for_checkpoint(cell: nn.Cell) -> tuple[tuple[str, Any], ...]:
    """All of `cell`'s state if one of those functions is asking, and otherwise nothing."""
    caller: FrameType | None = sys._getframe(1)
    own_module = caller.f_globals if caller else None
    while caller is not None and caller.f_globals is own_module:
        caller = caller.f_back
    if (
        caller is None
        or caller.f_globals.get("__name__") != "mindspore.train.serialization"
        or caller.f_code.co_name not in _CHECKPOINT_FUNCTIONS
    ):
        return ()
    return tuple(
        (name, _StoredWeight(name, weight))
        for name, weight in cell.state_dict().items()
        if hasattr(weight, "param_info")
    )

"""Layers that take their input width from the first input, or from the weights that are loaded.

Until then such a layer has a width of 0. It then becomes the ordinary layer, with the same
Parameter objects, so an optimizer that was made earlier still holds them.
"""

from __future__ import annotations

from typing import Any

from mindspore import Tensor, ops

from ...core.cell import Cell, compile_time_property
from ...core.overwriting import replace_data
from ...core.package import is_support_module
from ...random.seeds import forked_random_state
from ..image_layers import convolution
from . import batch_norm
from .linear import Linear

__all__ = [
    "LazyBatchNorm1d",
    "LazyBatchNorm2d",
    "LazyBatchNorm3d",
    "LazyConv1d",
    "LazyConv2d",
    "LazyConv3d",
    "LazyConvTranspose1d",
    "LazyConvTranspose2d",
    "LazyConvTranspose3d",
    "LazyInstanceNorm1d",
    "LazyInstanceNorm2d",
    "LazyInstanceNorm3d",
    "LazyLinear",
]


class _Lazy(Cell):
    """Goes before the ordinary layer among the bases, whose first argument it leaves out."""

    _width_name: str
    _width_axis: int

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls._ordinary_construct = cls._ordinary_class().construct

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        with forked_random_state():  # PyTorch draws nothing yet.
            self._ordinary_class().__init__(self, 0, *args, **kwargs)
        self._build_arguments = (args, kwargs)

    @classmethod
    def _ordinary_class(cls) -> Any:
        return next(base for base in cls.__mro__ if not issubclass(base, _Lazy))

    def has_uninitialized_params(self) -> bool:
        return not getattr(self, self._width_name)

    def __call__(self, input: Tensor, *args: Any, **kwargs: Any) -> Any:
        self._become_ordinary(input.shape[self._width_axis])
        return Cell.__call__(self, input, *args, **kwargs)

    def construct(self, input: Tensor, *args: Any, **kwargs: Any) -> Any:
        # A graph does not go through `__call__`. The branch makes it fit before it reads.
        if not self._fit_while_compiling(input.shape):
            raise ValueError("a lazy layer needs an input of a known shape")
        return self._ordinary_construct(input, *args, **kwargs)

    @compile_time_property
    def _fit_while_compiling(self) -> Any:
        @ops.constexpr(reuse_result=False)
        def fit(shape: tuple[int, ...]) -> bool:
            self._fit(shape[self._width_axis])
            return True

        return fit

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        load = self._ordinary_class()._load_from_state_dict
        saved = state_dict.get(prefix + "weight", state_dict.get(prefix + "running_mean"))
        if saved is not None:
            with forked_random_state():
                self._become_ordinary(self._width_of(saved.shape))
        load(self, state_dict, prefix, *rest)

    def _width_of(self, weight_shape: tuple[int, ...]) -> int:
        return weight_shape[-1]

    def _fit(self, width: int) -> None:
        if not self.has_uninitialized_params():
            return
        args, kwargs = self._build_arguments
        fitted = self._ordinary_class()(width, *args, **kwargs)
        weights = {**self._params, **self._buffers}
        for name, weight in fitted.state_dict().items():
            replace_data(weights[name], weight)
        setattr(self, self._width_name, width)

    def _become_ordinary(self, width: int) -> None:
        self._fit(width)
        if is_support_module(type(self).__module__):  # A subclass keeps its own methods.
            self.__class__ = self._ordinary_class()


class LazyLinear(_Lazy, Linear):
    _width_name, _width_axis = "in_features", -1


class _LazyConv(_Lazy):
    _width_name = "in_channels"

    def _width_of(self, weight_shape: tuple[int, ...]) -> int:
        return weight_shape[0] if self.transposed else weight_shape[1] * int(self.groups)


class _LazyNorm(_Lazy):
    _width_name, _width_axis = "num_features", 1


class LazyConv1d(_LazyConv, convolution.Conv1d):
    _width_axis = -2


class LazyConv2d(_LazyConv, convolution.Conv2d):
    _width_axis = -3


class LazyConv3d(_LazyConv, convolution.Conv3d):
    _width_axis = -4


class LazyConvTranspose1d(_LazyConv, convolution.ConvTranspose1d):
    _width_axis = -2


class LazyConvTranspose2d(_LazyConv, convolution.ConvTranspose2d):
    _width_axis = -3


class LazyConvTranspose3d(_LazyConv, convolution.ConvTranspose3d):
    _width_axis = -4


class LazyBatchNorm1d(_LazyNorm, batch_norm.BatchNorm1d):
    pass


class LazyBatchNorm2d(_LazyNorm, batch_norm.BatchNorm2d):
    pass


class LazyBatchNorm3d(_LazyNorm, batch_norm.BatchNorm3d):
    pass


class _LazyInstanceNorm(_LazyNorm):
    """Unlike the ordinary layer, it has weights and running statistics by default."""

    def __init__(
        self,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(eps, momentum, affine, track_running_stats, *args, **kwargs)


class LazyInstanceNorm1d(_LazyInstanceNorm, batch_norm.InstanceNorm1d):
    pass


class LazyInstanceNorm2d(_LazyInstanceNorm, batch_norm.InstanceNorm2d):
    pass


class LazyInstanceNorm3d(_LazyInstanceNorm, batch_norm.InstanceNorm3d):
    pass

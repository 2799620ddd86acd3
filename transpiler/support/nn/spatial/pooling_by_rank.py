"""The pooling functions under the names that give their rank."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor

from .pooling import adaptive_avg_pool, adaptive_max_pool, avg_pool, lp_pool, max_pool, max_unpool

__all__ = [
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "adaptive_avg_pool3d",
    "adaptive_max_pool1d",
    "adaptive_max_pool2d",
    "adaptive_max_pool3d",
    "avg_pool1d",
    "avg_pool2d",
    "avg_pool3d",
    "lp_pool1d",
    "lp_pool2d",
    "lp_pool3d",
    "max_pool1d",
    "max_pool2d",
    "max_pool3d",
    "max_unpool1d",
    "max_unpool2d",
    "max_unpool3d",
]


def adaptive_avg_pool1d(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    return adaptive_avg_pool(input, 1, *args, **kwargs)


def adaptive_avg_pool2d(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    return adaptive_avg_pool(input, 2, *args, **kwargs)


def adaptive_avg_pool3d(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    return adaptive_avg_pool(input, 3, *args, **kwargs)


def adaptive_max_pool1d(input: Tensor, *args: Any, **kwargs: Any) -> Any:
    return adaptive_max_pool(input, 1, *args, **kwargs)


def adaptive_max_pool2d(input: Tensor, *args: Any, **kwargs: Any) -> Any:
    return adaptive_max_pool(input, 2, *args, **kwargs)


def adaptive_max_pool3d(input: Tensor, *args: Any, **kwargs: Any) -> Any:
    return adaptive_max_pool(input, 3, *args, **kwargs)


def avg_pool1d(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    return avg_pool(input, 1, *args, **kwargs)


def avg_pool2d(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    return avg_pool(input, 2, *args, **kwargs)


def avg_pool3d(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    return avg_pool(input, 3, *args, **kwargs)


def lp_pool1d(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    return lp_pool(input, 1, *args, **kwargs)


def lp_pool2d(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    return lp_pool(input, 2, *args, **kwargs)


def lp_pool3d(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    return lp_pool(input, 3, *args, **kwargs)


def max_pool1d(input: Tensor, *args: Any, **kwargs: Any) -> Any:
    return max_pool(input, 1, *args, **kwargs)


def max_pool2d(input: Tensor, *args: Any, **kwargs: Any) -> Any:
    return max_pool(input, 2, *args, **kwargs)


def max_pool3d(input: Tensor, *args: Any, **kwargs: Any) -> Any:
    return max_pool(input, 3, *args, **kwargs)


def max_unpool1d(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    return max_unpool(input, 1, *args, **kwargs)


def max_unpool2d(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    return max_unpool(input, 2, *args, **kwargs)


def max_unpool3d(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    return max_unpool(input, 3, *args, **kwargs)

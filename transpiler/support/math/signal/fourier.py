"""Fourier transforms that MindSpore lacks or differentiates wrongly.

The `paired` ones are those of PyTorch before 1.8, with complex numbers in a last axis of two.
"""

from __future__ import annotations

from typing import Any

from mindspore import Tensor, ops

from ..complex_numbers import conjugate, view_as_complex, view_as_real

__all__ = ["hfftn", "ihfftn", "paired_fft", "paired_irfft", "paired_rfft"]


def hfftn(signal: Tensor, s: Any = None, dim: Any = None, norm: str | None = None) -> Tensor:
    """On CPU, `ops.hfft` runs in the other direction every second time."""
    axes = (dim,) if isinstance(dim, int) else dim
    return ops.irfftn(conjugate(signal), s, axes, _opposite(norm))


def ihfftn(signal: Tensor, s: Any = None, dim: Any = None, norm: str | None = None) -> Tensor:
    """`ops.ihfft` and `ops.ihfftn` have the gradient of the conjugate of their result."""
    return ops.conj(ops.rfftn(signal, s, (dim,) if isinstance(dim, int) else dim, _opposite(norm)))


def _opposite(norm: str | None) -> str:
    return "ortho" if norm == "ortho" else "backward" if norm == "forward" else "forward"


def _axes_and_norm(signal_ndim: int, normalized: bool) -> tuple[tuple[int, ...], str]:
    return tuple(range(-signal_ndim, 0)), "ortho" if normalized else "backward"


def paired_fft(
    pairs: Tensor, signal_ndim: int, normalized: bool = False, inverse: bool = False
) -> Tensor:
    axes, norm = _axes_and_norm(signal_ndim, normalized)
    transform = ops.ifftn if inverse else ops.fftn
    return view_as_real(transform(view_as_complex(pairs), None, axes, norm))


def paired_rfft(
    signal: Tensor, signal_ndim: int, normalized: bool = False, onesided: bool = True
) -> Tensor:
    axes, norm = _axes_and_norm(signal_ndim, normalized)
    transform = ops.rfftn if onesided else ops.fftn
    return view_as_real(transform(signal, None, axes, norm))


def paired_irfft(
    pairs: Tensor,
    signal_ndim: int,
    normalized: bool = False,
    onesided: bool = True,
    signal_sizes: Any = None,
) -> Tensor:
    axes, norm = _axes_and_norm(signal_ndim, normalized)
    spectrum = view_as_complex(pairs)
    if signal_sizes:
        return ops.irfftn(spectrum, tuple(signal_sizes), axes, norm)
    return ops.irfftn(spectrum, None if onesided else spectrum.shape[-signal_ndim:], axes, norm)

"""The short-time Fourier transform and its inverse."""

from __future__ import annotations

import mindspore as ms
from mindspore import ops

from ..complex_numbers import holds_complex, view_as_complex, view_as_real

__all__ = ["istft", "stft"]


def _full_window(
    window: ms.Tensor | None, n_fft: int, win_length: int | None, like: ms.Tensor
) -> ms.Tensor:
    """The window, centred in `n_fft` samples."""
    if window is None:
        window = ops.ones(n_fft if win_length is None else win_length, like.dtype)
    spare = n_fft - window.shape[0]
    # In a graph, the gradient of `ops.pad` is right only the first time it runs.
    parts = [window, ops.zeros((spare - spare // 2,), window.dtype)] if spare else [window]
    return ops.cat([ops.zeros((spare // 2,), window.dtype)] + parts if spare > 1 else parts)


def _frame_positions(frames: int, n_fft: int, hop: int) -> ms.Tensor:
    return (ops.arange(frames) * hop).expand_dims(1) + ops.arange(n_fft)


def _sample(signal: ms.Tensor, positions: ms.Tensor, pad_mode: str) -> ms.Tensor:
    """The samples at `positions`, which may lie beyond either end."""
    last = signal.shape[-1] - 1
    if pad_mode == "reflect":
        inside = last - ops.abs(last - ops.abs(positions))
    elif pad_mode == "circular":
        inside = positions % (last + 1)
    else:
        inside = ops.clamp(positions, 0, last)
    samples = ops.gather(signal, inside, signal.ndim - 1)
    return samples * (inside == positions) if pad_mode == "constant" else samples


def stft(
    signal: ms.Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: ms.Tensor | None = None,
    center: bool = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    return_complex: bool | None = None,
) -> ms.Tensor:
    if holds_complex(signal):
        raise TypeError("stft takes a real signal")
    hop = n_fft // 4 if hop_length is None else hop_length
    padding = n_fft // 2 if center else 0
    count = 1 + (signal.shape[-1] + 2 * padding - n_fft) // hop
    frames = _sample(signal, _frame_positions(count, n_fft, hop) - padding, pad_mode)
    frames = frames * _full_window(window, n_fft, win_length, signal)
    transform = ops.rfft if onesided is None or onesided else ops.fft
    spectrum = transform(frames, norm="ortho" if normalized else "backward").swapaxes(-2, -1)
    return spectrum if return_complex else view_as_real(spectrum)


def istft(
    spectrum: ms.Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: ms.Tensor | None = None,
    center: bool = True,
    normalized: bool = False,
    length: int | None = None,
) -> ms.Tensor:
    """The real signal, from a one-sided or a full spectrum."""
    if not holds_complex(spectrum):
        spectrum = view_as_complex(spectrum)
    hop = n_fft // 4 if hop_length is None else hop_length
    frames = ops.irfft(spectrum.swapaxes(-2, -1), n_fft, norm="ortho" if normalized else "backward")
    window = _full_window(window, n_fft, win_length, frames)
    count = frames.shape[-2]
    start, total = n_fft // 2 if center else 0, n_fft + hop * (count - 1)
    end = total - start if length is None else start + length
    positions = _frame_positions(count, n_fft, hop).reshape(-1)
    samples = (frames * window).reshape(-1, count * n_fft).T
    signal = ops.unsorted_segment_sum(samples, positions, max(total, end)).T
    weights = ops.unsorted_segment_sum(ops.tile(window**2, (count,)), positions, max(total, end))
    signal = signal / ops.where(weights == 0, 1, weights)
    return signal[:, start:end].reshape(frames.shape[:-2] + (end - start,))

"""Arithmetic that accepts complex tensors as well as real ones.

MindSpore does not mix the two in one operator, has no gradient for a complex product, power or
mean, and has a wrong one for a complex quotient.
"""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import ops

from ..core.arguments import as_floating
from ..tensors.promotion import alike

__all__ = [
    "absolute",
    "add",
    "angle",
    "complex_divide",
    "complex_exp",
    "complex_mean",
    "complex_power",
    "conjugate",
    "holds_complex",
    "imaginary_part",
    "make_complex",
    "multiply",
    "polar",
    "real_part",
    "view_as_complex",
    "view_as_real",
]


def holds_complex(value: Any) -> bool:
    if isinstance(value, ms.Tensor):
        return value.dtype in (ms.complex64, ms.complex128)
    return not isinstance(value, (bool, int, float)) and isinstance(value, complex)


def make_complex(real: ms.Tensor, imag: ms.Tensor) -> ms.Tensor:
    # The kernel neither broadcasts nor promotes.
    return ops.Complex()(real + ops.zeros_like(imag), imag + ops.zeros_like(real))


def polar(magnitude: ms.Tensor, phase: ms.Tensor) -> ms.Tensor:
    """`ops.polar` does not broadcast, and gives wrong values for two shapes of one size."""
    return ops.Complex()(magnitude * ops.cos(phase), magnitude * ops.sin(phase))


def conjugate(x: ms.Tensor) -> ms.Tensor:
    return ops.conj(x) if holds_complex(x) and x.size else x


def real_part(value: Any) -> Any:
    if not holds_complex(value):
        return value
    return ops.real(value) if isinstance(value, ms.Tensor) else value.real


def imaginary_part(value: Any) -> Any:
    if isinstance(value, ms.Tensor):
        return ops.imag(value) if holds_complex(value) else ops.zeros_like(value)
    return value.imag if holds_complex(value) else 0


def view_as_complex(pairs: ms.Tensor) -> ms.Tensor:
    return ops.Complex()(pairs[..., 0], pairs[..., 1])


def view_as_real(x: ms.Tensor) -> ms.Tensor:
    return ops.stack((ops.real(x), ops.imag(x)), -1)


def absolute(x: ms.Tensor) -> ms.Tensor:
    """The magnitude as a real tensor, where `ops.abs` would keep a complex dtype."""
    return ops.ComplexAbs()(x) if holds_complex(x) else ops.abs(x)


def squared_magnitude(x: ms.Tensor) -> ms.Tensor:
    if holds_complex(x):
        return ops.square(ops.real(x)) + ops.square(ops.imag(x))
    return ops.square(x)


def angle(x: ms.Tensor) -> ms.Tensor:
    x = as_floating(x)
    real, imag = real_part(x), imaginary_part(x)
    # Moving the origin along the real axis keeps its angle, and keeps NaN out of its gradient.
    origin = (real == 0) & (imag == 0)
    return ops.where(origin, 0, ops.atan2(imag, ops.where(origin, 1, real)))


def complex_exp(z: ms.Tensor) -> ms.Tensor:
    return ops.polar(ops.exp(ops.real(z)), ops.imag(z))


def _give_complex_tensor(a: Any, b: Any) -> bool:
    has_tensor = isinstance(a, ms.Tensor) or isinstance(b, ms.Tensor)
    return has_tensor and (holds_complex(a) or holds_complex(b))


def add(a: Any, b: Any) -> Any:
    if not _give_complex_tensor(a, b):
        a, b = alike(a, b)
        return a + b
    return make_complex(real_part(a) + real_part(b), imaginary_part(a) + imaginary_part(b))


def multiply(a: Any, b: Any) -> Any:
    if not _give_complex_tensor(a, b):
        a, b = alike(a, b)
        return a * b
    a_real, a_imag = real_part(a), imaginary_part(a)
    b_real, b_imag = real_part(b), imaginary_part(b)
    return make_complex(a_real * b_real - a_imag * b_imag, a_real * b_imag + a_imag * b_real)


def complex_divide(a: Any, b: Any) -> ms.Tensor:
    real, imag = real_part(b), imaginary_part(b)
    if not holds_complex(b):
        return make_complex(real_part(a) / b, imaginary_part(a) / b)
    # Dividing by the magnitude twice keeps its square from overflowing.
    size = absolute(b) if isinstance(b, ms.Tensor) else abs(b)
    real, imag = real / size, imag / size
    a_real, a_imag = real_part(a) / size, imaginary_part(a) / size
    return make_complex(a_real * real + a_imag * imag, a_imag * real - a_real * imag)


def complex_power(base: Any, exponent: Any) -> ms.Tensor:
    if isinstance(exponent, int) and exponent > 0:
        result = base
        for _ in range(exponent - 1):
            result = multiply(result, base)
        return result
    if not isinstance(base, ms.Tensor):
        zeros = ops.zeros_like(as_floating(real_part(exponent)))
        base = make_complex(zeros + real_part(base), zeros + imaginary_part(base))
    size, phase = absolute(as_floating(base)), angle(base)
    real, imag = real_part(exponent), imaginary_part(exponent)
    if not holds_complex(exponent):
        return polar(size**real, phase * real)
    log_size = ops.log(ops.where(size == 0, 1, size))
    return polar(size**real * ops.exp(-phase * imag), phase * real + log_size * imag)


def complex_mean(x: ms.Tensor, dim: Any = None, keepdim: bool = False) -> ms.Tensor:
    return make_complex(ops.mean(ops.real(x), dim, keepdim), ops.mean(ops.imag(x), dim, keepdim))

"""Linear maps."""

from __future__ import annotations

import mindspore as ms
from mindspore import Tensor, ops

from ...math.not_a_number import is_for_cpu
from ...tensors.empty_batches import tied_to

__all__ = ["bilinear", "linear"]

_times_transpose, _plus_bias = ops.MatMul(transpose_b=True), ops.BiasAdd()


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """On a CPU `ops.dense` copies the weight at each call, and leaves a sum of no terms unset."""
    shape = input.shape[:-1] + weight.shape[:-1]
    if ops.isconstant(weight.shape) and 0 in weight.shape and input.shape[-1] == weight.shape[-1]:
        output = ops.zeros(shape, input.dtype)
        # Bundled only with: tied_to
        output = tied_to(output, input, weight)
        return output if bias is None or 0 in shape else output + bias
    is_usual = weight.ndim == 2 and (bias is None or bias.shape == weight.shape[:1])
    if not (is_for_cpu(input) and is_usual and input.size and weight.dtype == ms.float32):
        return ops.dense(input, weight, bias)
    rows = _times_transpose(input.reshape(-1, input.shape[-1]), weight)
    return (rows if bias is None else _plus_bias(rows, bias)).reshape(shape)


def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    outputs, rows, columns = weight.shape
    left = linear(input1, weight.swapaxes(1, 2).reshape(outputs * columns, rows))
    output = (left.reshape(input1.shape[:-1] + (outputs, columns)) * input2.unsqueeze(-2)).sum(-1)
    return output if bias is None else output + bias

"""Linear maps."""

from __future__ import annotations

from mindspore import Tensor, ops

from ...tensors.empty_batches import constant_for, has_no_elements

__all__ = ["bilinear", "linear"]


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if has_no_elements(weight):
        return linear_of_width_zero(input, weight, bias)
    return ops.dense(input, weight, bias)


def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    outputs, rows, columns = weight.shape
    left = ops.dense(input1, weight.swapaxes(1, 2).reshape(outputs * columns, rows))
    output = (left.reshape(input1.shape[:-1] + (outputs, columns)) * input2.unsqueeze(-2)).sum(-1)
    return output if bias is None else output + bias


def linear_of_width_zero(input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`ops.dense` leaves a sum of no terms uninitialised, and a graph gets its shape wrong."""
    outputs, inputs = weight.shape[:-1], weight.shape[-1]
    if input.shape[-1] != inputs:
        raise ValueError(f"an input of shape {input.shape} does not have {inputs} features")
    output = constant_for(input.shape[:-1] + outputs, 0, input.dtype, input, weight)
    return output + bias if bias is not None and 0 not in outputs else output

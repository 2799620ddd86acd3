"""The arithmetic of recurrent layers.

A state is `[h]`, or `[h, c]` for an LSTM. The weights of one direction of one layer are
`(weight_ih, weight_hh, bias_ih, bias_hh, weight_hr)`, of which the last three may be None.
"""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import Tensor, ops

from .activations import relu, tanh
from .linear import linear

State = list[Tensor]
Weights = tuple[Any, ...]

GATES = {"RNN_TANH": 1, "RNN_RELU": 1, "GRU": 3, "LSTM": 4}


def advance(mode: str, from_input: Tensor, state: State, weights: Weights) -> State:
    """The next state, given the input's share of the gates."""
    from_hidden = linear(state[0], weights[1], weights[3])
    if mode == "LSTM":
        admit, keep, candidate, emit = ops.chunk(from_input + from_hidden, 4, -1)
        memory = ops.sigmoid(keep) * state[1] + ops.sigmoid(admit) * tanh(candidate)
        hidden = ops.sigmoid(emit) * tanh(memory)
        return [hidden if weights[4] is None else linear(hidden, weights[4]), memory]
    if mode == "GRU":
        inputs, hiddens = ops.chunk(from_input, 3, -1), ops.chunk(from_hidden, 3, -1)
        reset, keep = ops.sigmoid(inputs[0] + hiddens[0]), ops.sigmoid(inputs[1] + hiddens[1])
        candidate = tanh(inputs[2] + reset * hiddens[2])
        return [candidate + keep * (state[0] - candidate)]
    total = from_input + from_hidden
    return [tanh(total) if mode == "RNN_TANH" else relu(total)]


def scan(
    mode: str, steps: Tensor, state: State, weights: Weights, lengths: Tensor | None, reverse: bool
) -> tuple[Tensor, State]:
    """All outputs for (time, batch, features), and the last state. Padding changes no state."""
    plain_lstm = mode == "LSTM" and lengths is None and weights[4] is None
    if plain_lstm and steps.dtype == ms.float32 and _on_cpu():
        return _fused_lstm(steps, state, weights, reverse)
    from_inputs = ops.unbind(linear(steps, weights[0], weights[2]))
    count = len(from_inputs)
    outputs = []
    for step in range(count - 1, -1, -1) if reverse else range(count):
        following = advance(mode, from_inputs[step], state, weights)
        state = following if lengths is None else _where(lengths > step, following, state)
        outputs.append(state[0])
    return ops.stack(outputs[::-1] if reverse else outputs), state


def _where(running: Tensor, following: State, state: State) -> State:
    rows = running.expand_dims(1)
    return [ops.where(rows, new, old) for new, old in zip(following, state)]


@ms.constexpr(reuse_result=False)
def _on_cpu() -> bool:
    return bool(ms.get_context("device_target") == "CPU")


def _fused_lstm(
    steps: Tensor, state: State, weights: Weights, reverse: bool
) -> tuple[Tensor, State]:
    """The CPU kernel, which takes all weights as one column and has a single bias."""
    has_bias = weights[2] is not None
    parts = (weights[0], weights[1]) + ((weights[2] + weights[3],) if has_bias else ())
    column = ops.cat([part.reshape(-1, 1, 1) for part in parts])
    kernel = ops.LSTM(steps.shape[-1], state[0].shape[-1], 1, has_bias, False, 0.0)
    ordered = ops.flip(steps, (0,)) if reverse else steps
    result = kernel(ordered, state[0].expand_dims(0), state[1].expand_dims(0), column)
    outputs = ops.flip(result[0], (0,)) if reverse else result[0]
    return outputs, [result[1].squeeze(0), result[2].squeeze(0)]

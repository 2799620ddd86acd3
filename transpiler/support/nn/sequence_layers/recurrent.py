"""Recurrent layers, and the cells that take one step of them."""

from __future__ import annotations

import math
from typing import Any

from mindspore import Tensor, ops

from ... import init
from ...core.cell import Cell
from ...random import draws
from ..functions.dropout import dropout
from ..functions.linear import linear
from ..functions.packing import came_sorted, packed_like, padded_form
from ..functions.recurrence import GATES, State, Weights, advance, scan
from ..layers.weighted import new_parameter

__all__ = ["GRU", "LSTM", "RNN", "GRUCell", "LSTMCell", "RNNBase", "RNNCell", "RNNCellBase"]


class _Recurrent(Cell):
    def __init__(self, input_size: int, hidden_size: int, bias: bool) -> None:
        super().__init__()
        self.input_size, self.hidden_size, self.bias = int(input_size), int(hidden_size), bias

    def reset_parameters(self) -> None:
        bound = 1 / math.sqrt(self.hidden_size)
        for weight in self.get_parameters():
            init.uniform_(weight, -bound, bound)

    def extend_repr(self) -> str:
        return f"{self.input_size}, {self.hidden_size}"


class RNNBase(_Recurrent):
    """A stack of recurrent layers, over a batch, a single sequence or a packed batch."""

    def __init__(
        self,
        mode: str,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias)
        if proj_size and mode != "LSTM":
            raise ValueError("only an LSTM takes proj_size")
        self.mode, self.num_layers, self.batch_first = mode, int(num_layers), batch_first
        self.dropout, self.bidirectional, self.proj_size = float(dropout), bidirectional, proj_size
        self._all_weights: list[list[str]] = []
        directions = ("", "_reverse") if bidirectional else ("",)
        for layer in range(num_layers):
            width = (proj_size or hidden_size) * len(directions) if layer else input_size
            for direction in directions:
                self._add_weights(f"_l{layer}{direction}", width, device, dtype)
        self.reset_parameters()

    @property
    def all_weights(self) -> list[list[Tensor]]:
        return [[getattr(self, name) for name in names] for names in self._all_weights]

    def flatten_parameters(self) -> None:
        """The weights need no particular layout in memory."""

    def construct(self, input: Any, hx: Any = None) -> tuple[Any, Any]:
        if not isinstance(input, Tensor):
            steps, lengths = padded_form(input)
            output, final = self._run(steps, _as_state(hx), lengths, came_sorted(input))
            output = packed_like(input, output)
        elif input.ndim == 2:
            batch_of_one = [part.expand_dims(1) for part in _as_state(hx)]
            output, final = self._run(input.expand_dims(1), batch_of_one, None)
            output, final = output.squeeze(1), [part.squeeze(1) for part in final]
        elif self.batch_first:
            output, final = self._run(input.swapaxes(0, 1), _as_state(hx), None)
            output = output.swapaxes(0, 1)
        else:
            output, final = self._run(input, _as_state(hx), None)
        return output, _from_state(final)

    def _add_weights(self, suffix: str, input_width: int, device: Any, dtype: Any) -> None:
        rows = GATES[self.mode] * self.hidden_size
        shapes: dict[str, tuple[int, ...]] = {
            "weight_ih": (rows, input_width),
            "weight_hh": (rows, self.proj_size or self.hidden_size),
        }
        if self.bias:
            shapes.update(bias_ih=(rows,), bias_hh=(rows,))
        if self.proj_size:
            shapes.update(weight_hr=(self.proj_size, self.hidden_size))
        for name, shape in shapes.items():
            setattr(self, name + suffix, new_parameter(shape, dtype, device))
        self._all_weights.append([name + suffix for name in shapes])

    def _weights(self, index: int) -> Weights:
        """Looked up by name on each call, since weight dropout and weight norm replace them."""
        found = [getattr(self, name) for name in self._all_weights[index]]
        biases = (found[2], found[3]) if self.bias else (None, None)
        return (found[0], found[1]) + biases + (found[-1] if self.proj_size else None,)

    def _run(
        self, steps: Tensor, initial: Any, lengths: Tensor | None, is_sorted: bool = True
    ) -> tuple[Tensor, Any]:
        directions = 2 if self.bidirectional else 1
        finals = []
        for layer in range(self.num_layers):
            if layer > 0 and lengths is not None and self.training and 0 < self.dropout < 1:
                steps = draws.packed_dropout(steps, self.dropout, lengths, is_sorted)
            elif layer > 0:
                steps = dropout(steps, self.dropout, self.training)
            outputs = []
            for direction in range(directions):
                index = layer * directions + direction
                state = [part[index] for part in initial] if len(initial) else self._zeros(steps)
                weights = self._weights(index)
                output, final = scan(self.mode, steps, state, weights, lengths, direction == 1)
                outputs.append(output)
                finals.append(final)
            steps = ops.cat(outputs, -1) if self.bidirectional else outputs[0]
        parts = range(len(finals[0]))
        return steps, [ops.stack([final[part] for final in finals]) for part in parts]

    def _zeros(self, steps: Tensor) -> State:
        widths = (self.proj_size if self.proj_size else self.hidden_size, self.hidden_size)
        used = widths if self.mode == "LSTM" else widths[:1]
        return [ops.zeros((steps.shape[1], width), steps.dtype) for width in used]


class RNN(RNNBase):
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        *args: Any,
        **kwargs: Any,
    ) -> None:
        mode = _plain_mode(nonlinearity)
        super().__init__(mode, input_size, hidden_size, num_layers, *args, **kwargs)
        self.nonlinearity = nonlinearity


class LSTM(RNNBase):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("LSTM", *args, **kwargs)


class GRU(RNNBase):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("GRU", *args, **kwargs)


class RNNCellBase(_Recurrent):
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool,
        num_chunks: int,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias)
        rows = num_chunks * hidden_size
        self.weight_ih = new_parameter((rows, input_size), dtype, device)
        self.weight_hh = new_parameter((rows, hidden_size), dtype, device)
        self.bias_ih = new_parameter((rows,), dtype, device) if bias else None
        self.bias_hh = new_parameter((rows,), dtype, device) if bias else None
        RNNCellBase.reset_parameters(self)

    def _step(self, mode: str, input: Tensor, hx: Any) -> Any:
        state = _as_state(hx)
        if hx is None:
            state = [ops.zeros(input.shape[:-1] + (self.hidden_size,), input.dtype)] * 2
        weights = (self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh, None)
        from_input = linear(input, self.weight_ih, self.bias_ih)
        return _from_state(advance(mode, from_input, state, weights))


class RNNCell(RNNCellBase):
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(
            input_size, hidden_size, bias, GATES[_plain_mode(nonlinearity)], device, dtype
        )
        self.nonlinearity = nonlinearity

    def construct(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        return self._step(_plain_mode(self.nonlinearity), input, hx)


class _GatedCell(RNNCellBase):
    _kind: str

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, GATES[self._kind], device, dtype)

    def construct(self, input: Tensor, hx: Any = None) -> Any:
        return self._step(self._kind, input, hx)


class LSTMCell(_GatedCell):
    _kind = "LSTM"


class GRUCell(_GatedCell):
    _kind = "GRU"


def _plain_mode(nonlinearity: str) -> str:
    if nonlinearity not in ("tanh", "relu"):
        raise ValueError(f"nonlinearity must be 'tanh' or 'relu', not '{nonlinearity}'")
    return "RNN_TANH" if nonlinearity == "tanh" else "RNN_RELU"


def _as_state(hx: Any) -> State:
    if hx is None:
        return []
    return [hx] if isinstance(hx, Tensor) else list(hx)


def _from_state(state: State) -> Any:
    return state[0] if len(state) == 1 else (state[0], state[1])

"""Limited-memory BFGS, with a fixed step length or a line search."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from mindspore import Tensor, ops

from ..core.overwriting import overwrite
from ..training.grad_mode import enable_grad, no_grad
from ..training.gradients import stored_grad
from .line_search import Trial, strong_wolfe
from .optimizer import Optimizer, State, parameters_of


class LBFGS(Optimizer):
    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
    ) -> None:
        if line_search_fn not in (None, "strong_wolfe"):
            raise ValueError(f"the only line search is 'strong_wolfe', not {line_search_fn!r}")
        defaults = {
            "lr": lr,
            "max_iter": max_iter,
            "max_eval": max_iter * 5 // 4 if max_eval is None else max_eval,
            "tolerance_grad": tolerance_grad,
            "tolerance_change": tolerance_change,
            "history_size": history_size,
            "line_search_fn": line_search_fn,
        }
        super().__init__(params, defaults)
        if len(self.param_groups) != 1:
            raise ValueError("LBFGS takes a single parameter group")

    @no_grad()
    def step(self, closure: Any) -> Any:
        group = self.param_groups[0]
        state = self.state[group["params"][0]]
        tolerance = group["tolerance_change"]
        first_loss, gradient = self._evaluate(closure, state)
        loss, last_allowed = float(first_loss), state["func_evals"] - 1 + group["max_eval"]
        for iteration in range(1, group["max_iter"] + 1):
            if _largest(gradient) <= group["tolerance_grad"]:
                break
            direction = _direction(gradient, state, group["history_size"])
            state["n_iter"] = state.get("n_iter", 0) + 1
            length = float(group["lr"])
            if state["n_iter"] == 1:
                length *= min(1.0, 1 / float(gradient.abs().sum()))
            state.update(d=direction, t=length, prev_flat_grad=gradient, prev_loss=loss)
            start = Trial(0.0, loss, _dot(gradient, direction), gradient)
            if start.slope > -tolerance:
                break
            if group["line_search_fn"]:
                budget = last_allowed - state["func_evals"]
                length, loss, _, gradient = self._search(closure, state, start, budget)
                state["t"] = length
            self._move(direction, length)
            if iteration == group["max_iter"]:
                break
            if not group["line_search_fn"]:
                value, gradient = self._evaluate(closure, state)
                loss = float(value)
            change = min(_largest(direction) * length, abs(loss - state["prev_loss"]))
            if state["func_evals"] >= last_allowed or change < tolerance:
                break
        return first_loss

    def _search(self, closure: Callable[[], Any], state: State, start: Trial, budget: int) -> Trial:
        direction, parameters = state["d"], parameters_of(self)
        origin = [ops.deepcopy(parameter) for parameter in parameters]

        def attempt(length: float) -> Trial:
            self._move(direction, length)
            loss, gradient = self._evaluate(closure, state)
            trial = Trial(length, float(loss), _dot(gradient, direction), gradient)
            for parameter, values in zip(parameters, origin):
                overwrite(parameter, values)
            return trial

        return strong_wolfe(attempt, start, state["t"], _largest(direction), budget)

    def _evaluate(self, closure: Callable[[], Any], state: State) -> tuple[Any, Tensor]:
        loss = enable_grad()(closure)()
        state["func_evals"] = state.get("func_evals", 0) + 1
        pairs = ((p, stored_grad(p)) for p in parameters_of(self))
        flat = [(ops.zeros_like(p) if g is None else g).reshape(-1) for p, g in pairs]
        return loss, ops.deepcopy(ops.cat(flat))

    def _move(self, direction: Tensor, length: float) -> None:
        start = 0
        for parameter in parameters_of(self):
            part = direction[start : start + parameter.size]
            overwrite(parameter, parameter + _times(part.reshape(parameter.shape), length))
            start += parameter.size


def _direction(gradient: Tensor, state: State, history_size: int) -> Tensor:
    """The two-loop recursion, after adding the last move to the history."""
    if "d" not in state:
        state.update(old_dirs=[], old_stps=[], ro=[], H_diag=1.0)
        return -gradient
    history = state["old_dirs"], state["old_stps"], state["ro"]
    change, move = gradient - state["prev_flat_grad"], _times(state["d"], state["t"])
    curvature = _dot(change, move)
    if curvature > 1e-10:
        for entries, entry in zip(history, (change, move, 1 / curvature)):
            entries.append(entry)
            del entries[:-history_size]
        state["H_diag"] = curvature / _dot(change, change)
    direction, corrections = -gradient, []
    for change, move, weight in reversed(list(zip(*history))):
        corrections.append(_dot(move, direction) * weight)
        direction = direction - _times(change, corrections[-1])
    direction = _times(direction, state["H_diag"])
    for change, move, weight in zip(*history):
        direction = direction + _times(move, corrections.pop() - _dot(change, direction) * weight)
    return direction


def _times(vector: Tensor, number: float) -> Tensor:
    """MindSpore would round a plain number to float32."""
    return vector * Tensor(float(number), vector.dtype)


def _dot(a: Tensor, b: Tensor) -> float:
    return float((a * b).sum())


def _largest(vector: Tensor) -> float:
    return float(vector.abs().max())

"""Limited-memory BFGS with a fixed step length."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from mindspore import Tensor, ops

from ..training.grad_mode import enable_grad, no_grad
from ..training.gradients import grad_of
from .elementwise import descend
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
        if line_search_fn is not None:
            raise NotImplementedError("this LBFGS has no line search; pass line_search_fn=None")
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
        loss = float(first_loss)
        for iteration in range(1, group["max_iter"] + 1):
            if _largest(gradient) <= group["tolerance_grad"]:
                break
            direction = _direction(gradient, state, group["history_size"])
            state["n_iter"] = state.get("n_iter", 0) + 1
            length = float(group["lr"])
            if state["n_iter"] == 1:
                length *= min(1.0, 1 / float(gradient.abs().sum()))
            state.update(d=direction, t=length, prev_flat_grad=gradient, prev_loss=loss)
            if _dot(gradient, direction) > -tolerance:
                break
            self._move(direction, length)
            if iteration == group["max_iter"]:
                break
            value, gradient = self._evaluate(closure, state)
            loss = float(value)
            change = min(_largest(direction) * length, abs(loss - state["prev_loss"]))
            if iteration + 1 >= group["max_eval"] or change < tolerance:
                break
        return first_loss

    def _evaluate(self, closure: Callable[[], Any], state: State) -> tuple[Any, Tensor]:
        loss = enable_grad()(closure)()
        state["func_evals"] = state.get("func_evals", 0) + 1
        pairs = ((p, grad_of(p)) for p in parameters_of(self))
        flat = [(ops.zeros_like(p) if g is None else g).reshape(-1) for p, g in pairs]
        return loss, ops.deepcopy(ops.cat(flat))

    def _move(self, direction: Tensor, length: float) -> None:
        start = 0
        for parameter in parameters_of(self):
            part = direction[start : start + parameter.size]
            descend(parameter, part.reshape(parameter.shape), -length)
            start += parameter.size


def _direction(gradient: Tensor, state: State, history_size: int) -> Tensor:
    """The two-loop recursion, after adding the last move to the history."""
    if "d" not in state:
        state.update(old_dirs=[], old_stps=[], ro=[], H_diag=1.0)
        return -gradient
    history = state["old_dirs"], state["old_stps"], state["ro"]
    change, move = gradient - state["prev_flat_grad"], state["d"] * state["t"]
    curvature = _dot(change, move)
    if curvature > 1e-10:
        for entries, entry in zip(history, (change, move, 1 / curvature)):
            entries.append(entry)
            del entries[:-history_size]
        state["H_diag"] = curvature / _dot(change, change)
    direction, corrections = -gradient, []
    for change, move, weight in reversed(list(zip(*history))):
        corrections.append(_dot(move, direction) * weight)
        direction = direction - change * corrections[-1]
    direction = direction * state["H_diag"]
    for change, move, weight in zip(*history):
        direction = direction + move * (corrections.pop() - _dot(change, direction) * weight)
    return direction


def _dot(a: Tensor, b: Tensor) -> float:
    return float((a * b).sum())


def _largest(vector: Tensor) -> float:
    return float(vector.abs().max())

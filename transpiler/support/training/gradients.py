"""A tensor's stored gradient, which is its plain attribute `grad`."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable
from typing import Any

from mindspore import Parameter, Tensor, nn, ops

from ..core.engine import compiling
from ..core.overwriting import overwrite
from ..core.user_code import user_place
from .grad_mode import no_grad

__all__ = [
    "grad_fn",
    "grad_of",
    "private_grad",
    "register_hook",
    "requires_grad",
    "requires_grad_",
    "retain_grad",
    "set_private_grad",
    "zero_grad",
]

# The tensors that `backward` stores gradients for, by id: == on tensors is elementwise.
watched: weakref.WeakValueDictionary[int, Tensor] = weakref.WeakValueDictionary()
# Cells whose `gradients_stored` follows each backward pass, in the order of their creation.
after_backward: weakref.WeakSet[Any] = weakref.WeakSet()


def requires_grad(tensor: Any) -> bool:
    """Whether a gradient flows to `tensor`. A graph cannot tell."""
    if isinstance(tensor, Parameter) or not isinstance(tensor, Tensor):
        return tensor.requires_grad  # type: ignore[no-any-return]
    if compiling():
        return False
    return bool(tensor._requires_grad)


def requires_grad_(tensor: Any, mode: bool = True) -> Any:
    """Ask for the gradient of `tensor`, or stop asking, and return it."""
    if not compiling():
        _set_requires_grad(tensor, bool(mode))
    return tensor


def _set_requires_grad(tensor: Any, mode: bool) -> None:
    if isinstance(tensor, Parameter) or not isinstance(tensor, Tensor):
        tensor.requires_grad = mode
    elif not tensor._is_leaf:
        if not mode:
            raise RuntimeError("only a leaf can stop requiring a gradient; use ops.stop_gradient")
    elif mode and not (tensor.is_floating_point() or tensor.is_complex()):
        raise RuntimeError(f"a tensor of {tensor.dtype} cannot have a gradient")
    else:
        tensor._requires_grad = mode
        watched[id(tensor)] = tensor


def grad_fn(tensor: Tensor) -> Any:
    """The tape's record of the operation that made `tensor`, or None for a leaf."""
    return None if tensor._is_leaf else tensor._grad_node


def retain_grad(tensor: Tensor) -> None:
    """Have `backward` store the gradient of an intermediate tensor too."""
    if not requires_grad(tensor):
        raise RuntimeError("cannot retain the gradient of a tensor that does not require one")
    warn_if_used_inside_graph(tensor)
    watched[id(tensor)] = tensor


def warn_if_used_inside_graph(tensor: Tensor) -> None:
    if hasattr(tensor, "_is_one_of_several_results"):
        user_place().warn(
            "this tensor is one of several results of a compiled model, and its gradient leaves "
            "out what the others owe to it; run in PyNative mode, without compiling that model"
        )


def register_hook(tensor: Tensor, hook: Callable[[Tensor], Tensor | None]) -> Any:
    """`Tensor.register_hook`, for a hook that may return None to keep the gradient."""
    if compiling():
        raise RuntimeError("a graph has no tape for a tensor's hook")

    warn_if_used_inside_graph(tensor)

    def replace(gradient: Tensor) -> Tensor:
        changed = hook(gradient)
        return gradient if changed is None else changed

    return tensor.register_hook(replace)


def grad_of(tensor: Any) -> Any:
    """The stored gradient, or None. The program may hold it and change it."""
    return claim(stored_grad(tensor)) if isinstance(tensor, Tensor) else tensor.grad


def private_grad(owner: Any) -> Any:
    """`owner._grad`, which for a tensor is another name for `grad`."""
    return grad_of(owner) if isinstance(owner, Tensor) else owner._grad


def set_private_grad(owner: Any, gradient: Any) -> None:
    setattr(owner, "grad" if isinstance(owner, Tensor) else "_grad", gradient)


def claim(gradient: Any) -> Any:
    """Give a stored gradient memory of its own, now that the program has it.

    The engine may hand one tensor, a view of it or a graph's constant to several inputs.
    """
    if not compiling() and hasattr(gradient, "_is_unseen"):
        delattr(gradient, "_is_unseen")  # a graph refuses `del` even where it does not run
        gradient.data = ops.deepcopy(gradient)
    return gradient


def stored_grad(tensor: Tensor) -> Any:
    """The stored gradient or None, for code that only reads it."""
    return tensor.__dict__.get("grad")


def add_grads(tensors: Iterable[Tensor], gradients: Iterable[Tensor | None]) -> None:
    """Store the results of one backward pass."""
    reached = [(x, gradient) for x, gradient in zip(tensors, gradients) if gradient is not None]
    for tensor, gradient in reached:
        stored = stored_grad(tensor)
        gradient = gradient if gradient.dtype == tensor.dtype else gradient.astype(tensor.dtype)
        replace_grad(tensor, gradient if stored is None else stored + gradient)
    # Bundled only with: DistributedDataParallel
    with no_grad():
        for listener in sorted(after_backward, key=lambda cell: cell.create_time):
            listener.gradients_stored([tensor for tensor, _ in reached])


def replace_grad(tensor: Tensor, gradient: Tensor) -> None:
    """Store a newly computed gradient, in place if the program may hold the old one."""
    stored = stored_grad(tensor)
    if gradient._requires_grad:
        tensor.grad = ops.deepcopy(gradient)
    elif stored is None or hasattr(stored, "_is_unseen"):
        tensor.grad = gradient.data
        tensor.grad._is_unseen = True
    else:
        overwrite(stored, gradient)


def zero_grad(cell: nn.Cell, set_to_none: bool = True) -> None:
    """Clear the gradients of a cell's parameters."""
    clear_grads(cell.get_parameters(), set_to_none)


def clear_grads(tensors: Iterable[Tensor], set_to_none: bool) -> None:
    with no_grad():
        for tensor in tensors:
            if set_to_none:
                tensor.grad = None
            elif stored_grad(tensor) is not None:
                replace_grad(tensor, ops.zeros_like(tensor))

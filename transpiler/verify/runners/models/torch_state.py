"""The PyTorch model's weights: choosing ones that expose faults, and restoring them."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from typing import Any, Literal

import numpy as np
import torch

from ..members import join, modules_under, plain_attributes, resolve
from ..nested_values import Refusal, dtype_name, to_array
from ..schema import Weight
from ..store import Store
from ..tracing import patched

Change = Callable[[Any], Any]
Role = Literal["parameter", "frozen", "buffer", "attribute"]


def modules_in(root: Any) -> dict[str, Any]:
    return modules_under(root, torch.nn.Module)


def tensors_in(root: Any) -> Iterator[tuple[str, Role, Any]]:
    for path, module in modules_in(root).items():
        for name, tensor in module._parameters.items():
            if tensor is not None:
                yield join(path, name), "parameter" if tensor.requires_grad else "frozen", tensor
        for name, tensor in module._buffers.items():
            if tensor is not None:
                is_saved = name not in module._non_persistent_buffers_set
                yield join(path, name), "buffer" if is_saved else "attribute", tensor
        for name, value in plain_attributes(module):
            is_numbers = isinstance(value, np.ndarray) and value.dtype.kind in "biuf"
            if is_numbers or (torch.is_tensor(value) and value.grad_fn is None):
                yield join(path, name), "attribute", value


def make_informative(model: Any) -> None:
    """Zeros, ones and tiny layer scales would hide a missing bias or a whole branch."""
    for _, role, tensor in tensors_in(model):
        if role != "parameter" or not (tensor.is_floating_point() and tensor.numel()):
            continue
        data = tensor.data
        size = float(data.abs().max())
        is_unset = not 1e-12 < size < 1e6  # zeros, or whatever torch.empty left there
        is_constant = bool(data.min() == data.max())
        if is_unset or (is_constant and size < 1e-2):
            fan_in = data[0].numel() if data.ndim > 1 and len(data) > 1 else 1
            if fan_in > 1:
                data.normal_(0, fan_in**-0.5)
            else:
                data.uniform_(0.1, 0.4)
        elif is_constant:
            data.mul_(torch.empty_like(data).uniform_(0.7, 1.0))


def calibrate(model: Any, run: Callable[[], Any]) -> None:
    """Running statistics near the batch's own keep a deep model's activations at a sane size."""
    layers = [
        module
        for module in modules_in(model).values()
        if isinstance(module, torch.nn.modules.batchnorm._NormBase)
        and module.running_var is not None
    ]
    if not layers:
        return
    snapshot = Snapshot(model)
    with suppress(Exception), ExitStack() as stack, torch.no_grad():  # a batch of one cannot train
        model.eval()
        for layer in layers:
            stack.enter_context(patched(layer, "momentum", 1.0))
            layer.training = True
        run()
    measured = [(layer.running_mean, layer.running_var) for layer in layers]
    snapshot.restore(model)
    for layer, (mean, variance) in zip(layers, measured):
        mean, variance = mean.nan_to_num(0, 0, 0), variance.nan_to_num(1, 1, 1)
        # A few samples give some channels almost no variance, which would amplify rounding.
        variance = (variance + variance.mean() + 0.1 * mean.square().mean()) / 2 + 1e-3
        layer.running_mean.copy_(mean + 0.2 * variance.sqrt() * torch.randn_like(mean))
        layer.running_var.copy_(variance * torch.empty_like(variance).uniform_(0.8, 1.25))


def load_checkpoint(model: Any, arrays: dict[str, str], store: Store) -> list[str]:
    """Returns notes on what did not fit."""
    state = model.state_dict()
    wrappers = ("module", "_orig_mod")
    keys = {".".join(p for p in key.split(".") if p not in wrappers): key for key in state}
    keys.update({key: key for key in state})
    loaded = {keys[k]: torch.from_numpy(store.get(v)) for k, v in arrays.items() if k in keys}
    if not loaded:
        raise Refusal(
            f"the checkpoint has none of the model's weights: it has {_some(list(arrays))}, "
            f"and the model has {_some(list(state))}"
        )
    for key, value in loaded.items():
        if value.shape != state[key].shape and (value.numel(), state[key].numel()) != (1, 1):
            shapes = f"{tuple(value.shape)} in the checkpoint and {tuple(state[key].shape)}"
            raise Refusal(f"{key} has shape {shapes} in the model")
        state[key].copy_(value.reshape(state[key].shape))
    filled = {state[key].data_ptr() for key in loaded}
    missing = [
        key
        for key, value in state.items()
        if torch.is_tensor(value)
        and value.data_ptr() not in filled
        and not key.endswith("num_batches_tracked")
    ]
    unused = [key for key in arrays if key not in keys]
    return [
        *([f"The checkpoint lacks {_some(missing)}, so those are random."] if missing else []),
        *([f"The model has no place for the checkpoint's {_some(unused)}."] if unused else []),
    ]


def _some(names: list[str]) -> str:
    rest = f" and {len(names) - 3} more" if len(names) > 3 else ""
    return ", ".join(names[:3]) + rest or "nothing"


def export_weights(model: Any, build_another: Callable[[], Any], store: Store) -> list[Weight]:
    """All that a checkpoint holds, and other tensors if they come out differently each time."""
    weights: dict[int, Weight] = {}
    other = None
    for name, role, tensor in tensors_in(model):
        if id(tensor) in weights:
            if role != "attribute":
                weights[id(tensor)]["names"].append(name)
            continue
        array = to_array(tensor)
        if role == "attribute":
            other = build_another() if other is None else other
            twin = resolve(other, name)
            if twin is None or np.array_equal(array, to_array(twin)):
                continue
        weights[id(tensor)] = {
            "names": [name],
            "role": role,
            "value": {"array": store.put(array), "dtype": dtype_name(tensor)},
        }
    return list(weights.values())


class Snapshot:
    """The state of every module, so that each pass starts where the port's will."""

    def __init__(self, model: Any) -> None:
        modules = modules_in(model).values()
        self._attributes = {id(module): _copied(vars(module)) for module in modules}
        self._data = {
            id(tensor): (tensor, tensor.detach().clone())
            for _, _, tensor in tensors_in(model)
            if torch.is_tensor(tensor)
        }

    def has_changed(self, before: Any, now: Any) -> bool:
        """Whether `now`, which has the place that `before` had, holds other values."""
        if id(before) not in self._data or not torch.is_tensor(now):
            return False
        return not torch.equal(self._data[id(before)][1].to_dense(), now.to_dense())

    def restore(self, root: Any, weight: Change | None = None, other: Change | None = None) -> None:
        """`weight` and `other` alter the values of parameters and of the remaining tensors."""
        for module in modules_in(root).values():
            if id(module) in self._attributes:
                vars(module).clear()
                vars(module).update(_copied(self._attributes[id(module)]))
        for _, role, tensor in tensors_in(root):
            if id(tensor) in self._data:
                change = weight if role == "parameter" else other
                data = self._data[id(tensor)][1].clone()
                if tensor.grad_fn is not None:
                    tensor.detach_()  # a buffer that the last pass updated from its activations
                tensor.data = change(data) if change else data


def _copied(attributes: dict[str, Any]) -> dict[str, Any]:
    return {
        name: copy.copy(value) if isinstance(value, (list, dict, set, np.ndarray)) else value
        for name, value in attributes.items()
    }

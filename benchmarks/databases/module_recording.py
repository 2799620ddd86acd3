"""Writes each sample of module_db as a user would, and runs that text on PyTorch."""

import dataclasses
import warnings

import torch
from torch.testing._internal.common_modules import module_db

from databases.module_samples import MODES, ModuleSample
from databases.operator_recording import literal, run_on_torch
from databases.operator_samples import HEAD
from parity.reference import _varied_weights

ENTRIES = {entry.module_cls.__name__: entry for entry in module_db}


def module_names():
    return sorted(ENTRIES)


def record(name):
    entry = ENTRIES[name]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return [
            _sample(name, given, mode)
            for mode in (MODES if entry.train_and_eval_differ else MODES[:1])
            for given in _inputs(entry, mode)
        ]


def _inputs(entry, mode):
    torch.manual_seed(0)
    settings = {"device": "cpu", "dtype": torch.float32, "requires_grad": False}
    return entry.module_inputs_func(entry, training=mode == "training", **settings)


def _sample(name, given, mode):
    sample = ModuleSample("", "float32", mode, "", {})
    arrays = sample.arrays
    try:
        sample.layer = f"torch.nn.{name}({_arguments(given.constructor_input, arrays)})"
        sample.given = tuple(arrays)
        sample.code = _arguments(given.forward_input, arrays)
        sample.inputs = tuple(arrays)[len(sample.given) :]
        weights = _weights(sample)
    except Exception as error:
        sample.obstacle = f"{type(error).__name__}: {error}"[:200]
        return sample
    sample.weights = tuple((f"layer.{key}", f"w{number}") for number, key in enumerate(weights))
    arrays.update((f"w{number}", array) for number, array in enumerate(weights.values()))
    run_on_torch(sample)
    sample.has_values = not _draws_numbers(sample)
    return sample


def _build(sample):
    """The layer, and a function that calls it."""
    names = {name: torch.from_numpy(array.copy()) for name, array in sample.arrays.items()}
    exec(f"{HEAD}layer = {sample.layer}\ndef call(): return layer({sample.code})", names)
    return names["layer"].train(sample.form == "training"), names["call"]


def _weights(sample):
    layer, call = _build(sample)
    if isinstance(layer, torch.nn.modules.lazy.LazyModuleMixin):
        call()
    return _varied_weights(layer)


def _draws_numbers(sample):
    """Whether the call does. Building a layer draws too, but those weights are replaced."""
    _, call = _build(sample)
    if sample.obstacle:
        return False
    call()  # a lazy layer's weights
    state = torch.get_rng_state()
    call()
    return not torch.equal(state, torch.get_rng_state())


def _arguments(call, arrays):
    positional = [_argument(value, arrays) for value in call.args]
    named = [f"{key}={_argument(value, arrays)}" for key, value in call.kwargs.items()]
    return ", ".join(positional + named)


def _argument(value, arrays):
    if isinstance(value, torch.nn.TransformerEncoderLayer):
        attention = value.self_attn
        return (
            f"torch.nn.TransformerEncoderLayer({attention.embed_dim}, {attention.num_heads}, "
            f"{value.linear1.out_features}, {value.dropout.p}, {_argument(value.activation, {})}, "
            f"{value.norm1.eps}, {attention.batch_first}, {value.norm_first}, "
            f"{value.linear1.bias is not None})"
        )
    if dataclasses.is_dataclass(value):
        fields = ", ".join(f"{key}={item!r}" for key, item in dataclasses.asdict(value).items())
        return f"torch.nn.{type(value).__name__}({fields})"
    if getattr(torch.nn.functional, getattr(value, "__name__", ""), None) is value is not None:
        return f"F.{value.__name__}"
    if isinstance(value, torch.Tensor) and value.dtype == torch.float64:
        value = value.float()  # The database's own tests cast the whole layer.
    return literal(value, arrays)

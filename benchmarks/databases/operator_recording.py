"""Writes each sample of op_db as a user would, and runs that text on PyTorch."""

import dataclasses
import functools
import math
import random
import warnings

import numpy as np
import torch
from torch.testing._internal.common_methods_invocations import op_db

from databases.operator_samples import DTYPES, HEAD, Sample
from databases.operator_variants import variants
from parity.values import plain

SYMBOLS = {
    **{"add": "+", "sub": "-", "mul": "*", "true_divide": "/", "floor_divide": "//"},
    **{"remainder": "%", "pow": "**", "matmul": "@", "bitwise_and": "&", "bitwise_or": "|"},
    **{"bitwise_xor": "^", "bitwise_left_shift": "<<", "bitwise_right_shift": ">>"},
}
COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
PREFIXES = {"neg": "-", "positive": "+", "bitwise_not": "~"}
REFLECTED = {
    **{"__radd__": "+", "__rsub__": "-", "__rmul__": "*", "__rdiv__": "/", "__rmod__": "%"},
    **{"__rpow__": "**", "__rmatmul__": "@", "__rand__": "&", "__ror__": "|", "__rxor__": "^"},
}
# The database wraps these in functions of its own, which reorder or prepare the arguments.
SPELLINGS = {
    **{name: f"{{1}} {symbol} {{0}}" for name, symbol in REFLECTED.items()},
    **{name: f"{{0}}.{name}" for name in ("T", "H", "mT", "mH")},
    **{
        name: f"{{0}}.clone().{name}_({{rest}})"
        for name in ("cauchy", "exponential", "geometric", "log_normal", "uniform")
    },
    **{name: f"{{0}}.clone().{name}({{rest}})" for name in ("resize_", "resize_as_", "zero_")},
    **{
        name: f"torch.{name}({{swapped}})"
        for name in (
            *("einsum", "where", "polygamma", "special.polygamma"),
            *("nn.functional.embedding", "nn.functional.embedding_bag"),
        )
    },
    **{
        name: f"torch.{name}({{0}} @ {{1}}.mT, {{named}})"
        for name in ("svd_lowrank", "pca_lowrank")
    },
    "normal.in_place": "{0}.clone().normal_({rest})",
    "normal.number_mean": "torch.normal({swapped})",
    "linalg.lstsq.grad_oriented": "torch.linalg.lstsq({0}, {1}, {named})[:2]",
    "linalg.pinv.singular": "torch.linalg.pinv({0} @ {1}.mT)",
}
# PyTorch itself ends the process on some of their empty or non-finite samples.
CRASH_ON_VARIANTS = (
    *("_segment_reduce", "linalg.eigvals", "linalg.lstsq", "lu_unpack"),
    *("nn.functional.embedding_bag", "nn.functional.pdist"),
)
GROWS_UNINITIALISED = ("resize_", "resize_as_")


def operator_names():
    return sorted({entry.name for entry in op_db})


def record(name):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        samples = [
            sample
            for entry in op_db
            if entry.name == name
            for dtype in DTYPES
            if getattr(torch, dtype) in entry.supported_dtypes("cpu")
            for sample in _samples(entry, dtype)
        ]
        return (
            samples if name in CRASH_ON_VARIANTS else [*samples, *variants(samples, run_on_torch)]
        )


def _samples(entry, dtype):
    for seed in (torch.manual_seed, np.random.seed, random.seed):
        seed(0)
    for given in list(entry.sample_inputs("cpu", getattr(torch, dtype))):
        arrays = {}
        try:
            spellings = list(_spellings(entry, given, arrays))
        except TypeError as error:
            yield Sample(entry.variant_test_name, dtype, "function", "", {}, obstacle=str(error))
            continue
        for form, code in spellings:
            sample = Sample(entry.variant_test_name, dtype, form, code, arrays)
            run_on_torch(sample)
            if entry.has_nondeterministic_output or entry.name in GROWS_UNINITIALISED:
                sample.has_values = False
            yield sample


def run_on_torch(sample):
    state = torch.get_rng_state()
    try:
        tensors = [torch.from_numpy(array.copy()) for array in sample.arrays.values()]
        run = _compiled(sample.function("run"))
        is_differentiated = sample.data == "empty gradient"
        sample.want = plain(_gradients(run, tensors) if is_differentiated else run(*tensors))
    except Exception as error:
        sample.obstacle = f"{type(error).__name__}: {error}"[:200]
    sample.has_values = torch.equal(state, torch.get_rng_state())


def _gradients(run, tensors):
    floats = [tensor.requires_grad_() for tensor in tensors if tensor.is_floating_point()]
    return torch.autograd.grad(run(*tensors), floats, materialize_grads=True)


@functools.cache
def _compiled(text):
    names = {}
    exec(HEAD + text, names)
    return names["run"]


def _spellings(entry, given, arrays):
    """(form, code) for each way to write the sample. Its tensors are put in `arrays`."""
    name, on_tensor = entry.name, isinstance(given.input, torch.Tensor)
    first = literal(given.input, arrays)
    if name == "__getitem__":
        items = given.args[0] if isinstance(given.args[0], tuple) else given.args
        yield "function", f"{first}[{', '.join(literal(i, arrays) for i in items) or '()'}]"
        return
    others = [literal(value, arrays) for value in given.args]
    named = [f"{key}={literal(value, arrays)}" for key, value in given.kwargs.items()]
    rest, whole = ", ".join(others + named), ", ".join([first, *others, *named])
    method = f"{first}.{name}({rest})"
    if spelling := SPELLINGS.get(entry.full_name, SPELLINGS.get(name)):
        swapped = ", ".join([*others[:1], first, *others[1:], *named])
        code = spelling.format(first, *others, rest=rest, swapped=swapped, named=", ".join(named))
    elif path := _path(name):
        code = f"{path}({whole})"
    else:
        code = method if hasattr(torch.Tensor, name) else f"torch.ops.aten.{name}({whole})"
    yield "function", code.replace("torch.nn.functional.", "F.")
    is_plain_function = code.startswith("torch.") and on_tensor
    if is_plain_function and entry.method_variant and hasattr(torch.Tensor, name):
        yield "method", method
    if entry.inplace_variant and on_tensor and ".clone()" not in code:
        if hasattr(torch.Tensor, f"{name}_"):
            yield "in-place", f"y = {first}.clone(); y.{name}_({rest}); y"
        elif name.startswith("nn.functional."):
            arguments = ", ".join(["y", *others, *(n for n in named if "inplace=" not in n)])
            call = f"F.{name.rpartition('.')[2]}({arguments}, inplace=True)"
            yield "in-place", f"y = {first}.clone(); {call}; y"
    if name in PREFIXES:
        yield "operator", f"{PREFIXES[name]}{first}"
    if not named and (symbol := SYMBOLS.get(name) or COMPARISONS.get(name)):
        yield "operator", f"{first} {symbol} {others[0]}"
        if name in SYMBOLS and name != "matmul" and on_tensor:
            yield "operator", f"y = {first}.clone(); y {symbol}= {others[0]}; y"


def _path(name):
    found = torch
    for part in name.removeprefix("torch.").split("."):
        found = getattr(found, part, None)
    return f"torch.{name.removeprefix('torch.')}" if callable(found) else None


def literal(value, arrays):
    if isinstance(value, torch.Tensor):
        name = f"t{len(arrays)}"
        arrays[name] = np.array(value.detach().to_dense().resolve_conj().numpy(), order="C")
        return f"{name}.to_sparse_csr()" if value.is_sparse_csr else name
    if isinstance(value, list | tuple):
        items = ", ".join(literal(item, arrays) for item in value)
        return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
    if isinstance(value, slice):
        parts = (
            "" if part is None else str(part) for part in (value.start, value.stop, value.step)
        )
        return ":".join(parts).removesuffix(":")
    if isinstance(value, np.generic):
        return literal(value.item(), arrays)
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    if value is Ellipsis:
        return "..."
    if isinstance(value, torch.nn.PairwiseDistance):
        return f"torch.nn.PairwiseDistance({value.norm}, {value.eps}, {value.keepdim})"
    if isinstance(value, torch.nn.LinearCrossEntropyOptions):
        fields = (f"{key}={item!r}" for key, item in dataclasses.asdict(value).items())
        return f"torch.nn.LinearCrossEntropyOptions({', '.join(fields)})"
    if isinstance(value, torch.device):
        return f'torch.device("{value}")'
    simple = int | float | complex | str | torch.dtype | torch.memory_format | torch.layout
    if value is None or isinstance(value, simple):
        return repr(value)
    raise TypeError(f"an argument of type {type(value).__name__} has no literal")

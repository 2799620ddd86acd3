"""The PyTorch side. It runs in the test process."""

import contextlib
import os
import runpy
import sys
import warnings

import numpy as np
import torch

from parity import higher_derivatives
from parity.values import difference, plain


@contextlib.contextmanager
def _as_script(path):
    modules, search_path, folder = set(sys.modules), list(sys.path), os.getcwd()
    sys.path.insert(0, str(path.parent))
    os.chdir(path.parent)
    if "torchvision" in path.read_text():
        from parity.torchvision_import import import_torchvision

        import_torchvision()
    torch.manual_seed(0)
    try:
        with warnings.catch_warnings(), torch.enable_grad():
            warnings.simplefilter("ignore")
            yield
    finally:
        sys.path[:] = search_path
        os.chdir(folder)
        for name in set(sys.modules) - modules:
            if str(path.parent) in (vars(sys.modules[name]).get("__file__") or ""):
                del sys.modules[name]


def run_script(path):
    with _as_script(path):
        return plain(runpy.run_path(str(path), run_name="__main__")["result"])


def run_module(path, inputs, training, differentiated, order=1):
    """Run the file's `Net`. `differentiated` lists the outputs whose gradients count; None is all.

    Returns the job that makes the port do the same, and what it should give, with
    derivatives up to `order`.
    """
    with _as_script(path):
        net = runpy.run_path(str(path))["Net"]().train(training)
        if any(map(torch.nn.parameter.is_lazy, net.state_dict().values())):
            net(*map(torch.tensor, inputs))  # the port's layers take their sizes from the weights
        weights = _varied_weights(net)
        leaves = [
            torch.tensor(value, requires_grad=differentiated != [] and value.dtype.kind == "f")
            for value in inputs
        ]
        before = _state_of(net)
        outputs = net(*(leaf.clone() for leaf in leaves))
        want = dict.fromkeys(["outputs", "again"], plain(outputs))
        rng = np.random.RandomState(1)
        terms = [
            (place, tensor, np.asarray(rng.uniform(0.5, 1.5, tensor.shape), plain(tensor).dtype))
            for number in (range(len(outputs)) if differentiated is None else differentiated)
            for place, tensor in _float_tensors(outputs[number], f"[{number}]")
        ]
        job = {"inputs": inputs, "weights": weights, "training": training, "terms": []}
        job["changes_state"] = difference(before, _state_of(net), tolerance=0) is not None
        if any(tensor.requires_grad for _, tensor, _ in terms):
            job["terms"] = [(place, factor) for place, _, factor in terms]
            named = [*enumerate(leaves), *net.named_parameters()]
            if order > 1:
                sources = [leaf for _, leaf in named if leaf.requires_grad]
                results = [tensor for _, tensor, _ in terms]
                want["higher"] = higher_derivatives.of_reference(results, sources, order)
                job["order"] = len(want["higher"]) + 1
            sum((tensor * torch.from_numpy(factor)).sum() for _, tensor, factor in terms).backward()
            want["gradients"] = {
                str(name): plain(torch.zeros_like(leaf) if leaf.grad is None else leaf.grad)
                for name, leaf in named
                if leaf.requires_grad
            }
        return job, want


def _state_of(net):
    return plain({**dict(net.named_parameters()), **dict(net.named_buffers())})


def _varied_weights(net):
    """Weights that are all zeros or all ones would hide mistakes."""
    with torch.no_grad():
        for value in net.state_dict().values():
            if value.is_floating_point() and value.numel() and value.min() == value.max():
                value += 0.2 * torch.rand(value.shape)
    return plain(net.state_dict())


def _float_tensors(value, place):
    if isinstance(value, torch.Tensor):
        if value.dtype in (torch.float16, torch.float32, torch.float64) and value.numel():
            yield place, value
    elif isinstance(value, (list, tuple, dict)):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _float_tensors(item, f"{place}[{key!r}]")

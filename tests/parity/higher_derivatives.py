"""Derivatives of the gradients of a module's outputs. Each side imports only its own framework."""

import importlib
import importlib.util
import sys
import warnings
from functools import cache

import numpy as np

from parity.places import CHECKOUT
from parity.values import difference, plain

# Rounding grows with each derivative.
TOLERANCE = 2e-3
# The port warns of these at run time. Every other operator must be right.
DOUBTED = (
    "a matrix decomposition",
    "a product with zeros",
    "scale_grad_by_freq",
    "ComplexAbs",
    "GridSampler",
    "MatrixDeterminant",
    "Mvlgamma",
    "Polar",
    "Polygamma",
    "Svd",
    "Zeta",
)


def _phases(y):
    return np.arange(np.prod(y.shape, dtype=int), dtype="float32").reshape(y.shape)


def of_reference(outputs, leaves, order):
    """Those of orders 2 to `order`, as far as PyTorch has finite ones."""
    import torch

    found = []
    for _ in range(order):
        total = sum(torch.sin(y * 0.5 + torch.from_numpy(_phases(y))).sum() for y in outputs)
        try:
            outputs = torch.autograd.grad(total, leaves, create_graph=True, materialize_grads=True)
        except RuntimeError:
            break
        if not all(y.isfinite().all() for y in outputs):
            break
        found.append(plain(outputs))
    return found[1:]


def of_port(net, job):
    """Returns the derivatives, or else the error, and the warnings."""
    recording, engine = map(_whole_support, ("training.higher_order.recording", "core.engine"))
    for name, module in list(sys.modules.items()):
        if name.startswith("ms_support") and hasattr(module, "Tape"):
            module.Tape = engine.Tape
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        engine.Tape.higher_order = mode = recording._HigherOrder()
        engine.executor().set_grad_flag(True)
        try:
            with mode:
                found = _differentiate(net, job)
        except (RuntimeError, TypeError) as error:
            found = str(error)
        finally:
            engine.Tape.higher_order = None
            engine.executor().set_grad_flag(False)
    return found, [str(w.message) for w in caught if "higher derivative" in str(w.message)]


def _differentiate(net, job):
    from mindspore import Tensor, ops

    inputs = [Tensor(value) for value in job["inputs"]]
    leaves = [x for x in inputs if x.is_floating_point()]
    for leaf in leaves:
        leaf._requires_grad = True
    leaves += [weight for weight in net.get_parameters() if weight.requires_grad]
    out = net(*(x * 1 if x.is_floating_point() else x for x in inputs))
    outputs = [eval(f"out{place}", {"out": out}) for place, _ in job["terms"]]
    found, grad = [], _whole_support("training.tape").grad
    for level in range(job["order"], 0, -1):
        total = sum(ops.sin(y * 0.5 + Tensor(_phases(y))).sum() for y in outputs if y.size)
        if total._requires_grad:
            outputs = grad(total, leaves, create_graph=level > 1, materialize_grads=True)
        else:
            outputs = [ops.zeros_like(leaf) for leaf in leaves]
        found.append(plain(outputs))
    return found[1:]


@cache
def _whole_support(module):
    """A port that takes no second derivative is not given the code for it."""
    if "whole_support" not in sys.modules:
        start = CHECKOUT / "transpiler" / "support" / "__init__.py"
        spec = importlib.util.spec_from_file_location("whole_support", start)
        sys.modules["whole_support"] = importlib.util.module_from_spec(spec)
    return importlib.import_module(f"whole_support.{module}")


def problem(want, got):
    found, doubts = got
    if doubts:
        return next((text for text in doubts if not any(name in text for name in DOUBTED)), None)
    if isinstance(found, str):
        return f"a higher derivative raises: {found}"
    # A derivative that is zero holds only the rounding of the others, so they share one scale.
    want, found = (
        [np.concatenate([x.ravel() for x in order]) for order in side] for side in (want, found)
    )
    return difference(want, found, TOLERANCE, "higher derivatives")

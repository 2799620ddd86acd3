"""Turns the module tests of a ParityBench checkout into programs that leave a `result`.

Each program holds one module class with the definitions that it needs, loads fixed weights and
inputs, and runs it: `forward/*` in eval mode, and `grads/*` through `backward()`. A case is kept
only if PyTorch runs it, deterministically, with torch, NumPy and SciPy alone.
"""

import ast
import builtins
import contextlib
import hashlib
import os
import random
import shutil
import sys

import numpy as np
import torch

from corpus.trials import DRIVER_START, in_child

HALVES = ("open", "held")
SECONDS_PER_CASE = 10
MAX_WEIGHTS = 3_000_000
ALLOWED = {"torch", "numpy", "scipy"} | set(sys.stdlib_module_names)
MODULES = (
    "abc collections copy enum functools inspect itertools math numbers numpy random re string "
    "time torch types typing uuid warnings"
)
PRELUDE = (
    "".join(f"import {name}\n" for name in MODULES.split())
    + """
import numpy as np
from torch import Tensor
from torch.autograd import Function
from torch.nn import Module
from torch.nn import MSELoss
from torch.nn import ReLU
"""
)
HELPERS = """
class _mock_config(dict):
    def __getattr__(self, name):
        if name not in self:
            raise AttributeError(name)
        return self[name]

class _Block(torch.nn.ReLU):
    expansion = 1

def _mock_layer(n_in=None, n_out=None, *args, **kwargs):
    return torch.nn.Linear(n_in, n_out, **kwargs) if n_in and n_out else _Block()
"""
DRIVER = (
    DRIVER_START
    + """import torch

_rng = _np.random.RandomState(0)


def _input(shape):
    return torch.from_numpy(_rng.rand(*shape).astype("float32"))


_net = {build}
_net.eval()
_net.load_state_dict({{k: torch.from_numpy(v) for k, v in _np.load("weights.npz").items()}})
result = _net({inputs})
"""
)
GRADS = """_out = result[0] if isinstance(result, (tuple, list)) else result
(_out * _input((1,) + tuple(_out.shape))).sum().backward()
result = {k: p.grad for k, p in _net.named_parameters() if k in %r}
"""


def names_bound(node):
    if isinstance(node, (ast.ClassDef, ast.FunctionDef)):
        return [node.name]
    if isinstance(node, (ast.Import, ast.ImportFrom)):
        return [(a.asname or a.name).split(".")[0] for a in node.names]
    if isinstance(node, ast.Assign):
        return [
            n.id
            for t in node.targets
            for n in ast.walk(t)
            if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
        ]
    return []


def free_names(node):
    names = [n for n in ast.walk(node) if isinstance(n, ast.Name)]
    local = {n.id for n in names if isinstance(n.ctx, ast.Store)} | {
        a.arg for a in ast.walk(node) if isinstance(a, ast.arg)
    }
    return {n.id for n in names} - (local if not isinstance(node, ast.Assign) else set())


def closure(body, roots):
    """The source of the top-level statements that the named definitions need."""
    index = {}
    for position, node in enumerate(body):
        for name in names_bound(node):
            index[name] = position
    keep, todo = set(), list(roots)
    while todo:
        name = todo.pop()
        if name not in index:
            if not hasattr(builtins, name):
                raise LookupError(name)
        elif index[name] not in keep:
            node = body[index[name]]
            if isinstance(node, (ast.Import, ast.ImportFrom)):
                origin = node.module if isinstance(node, ast.ImportFrom) else node.names[0].name
                if (origin or "").split(".")[0] not in ALLOWED:
                    raise LookupError(origin)
            keep.add(index[name])
            todo += free_names(node)
    return "\n\n".join(ast.unparse(body[i]) for i in sorted(keep)) + "\n"


def arguments(function):
    positional, keywords = function.body.elts
    parts = [ast.unparse(e) for e in positional.elts]
    return ", ".join(
        parts + [f"{k.value}={ast.unparse(v)}" for k, v in zip(keywords.keys, keywords.values)]
    )


def tensors(value):
    if isinstance(value, torch.Tensor):
        return [value.detach()]
    if isinstance(value, (list, tuple, dict)):
        return [
            t for v in (value.values() if isinstance(value, dict) else value) for t in tensors(v)
        ]
    if value is None or isinstance(value, (int, float)):
        return []
    raise TypeError(type(value))


def run(text, seed):
    for set_seed in (torch.manual_seed, np.random.seed, random.seed):
        set_seed(seed)
    scope = {"__name__": "case"}
    exec(text, scope)
    return scope


def steady(text):
    """Whether the result is finite, and the same under two seeds."""
    first, second = tensors(run(text, 1)["result"]), tensors(run(text, 2)["result"])
    return bool(first) and all(
        torch.equal(a, b) and torch.isfinite(a).all() for a, b in zip(first, second)
    )


def write_case(body, case, name, out):
    """Whether the case is worth keeping. It runs other people's code, so call it in a child."""
    cls, init, forward, _ = case.elts
    source = closure(body, free_names(cls) | free_names(init))
    build = f"{ast.unparse(cls)}({arguments(init)})"
    text = source + DRIVER.format(
        build=build, inputs=arguments(forward).replace("torch.rand(", "_input(")
    )
    state = run(f"{source}\n_net = {build}", 0)["_net"].state_dict()
    if sum(v.numel() for v in state.values()) > MAX_WEIGHTS:
        return False
    rng = np.random.RandomState(1)
    weights = {k: v.numpy() for k, v in state.items()}
    for key, value in weights.items():  # all-zero and all-one tensors would hide mistakes
        if value.dtype == np.float32 and value.size and value.min() == value.max():
            weights[key] = np.asarray(value + 0.2 * rng.rand(*value.shape), "float32")
    folder = out / "forward" / name
    folder.mkdir(parents=True)
    os.chdir(folder)
    np.savez("weights.npz", **weights)
    if not steady(text):
        return False
    (folder / "main.py").write_text("# modes: pynative graph\n# tolerance: 1e-3\n" + text)
    with contextlib.suppress(Exception):  # many modules have no parameters, or no gradient
        write_gradient_case(text, list(weights), folder, out / "grads" / name)
    return True


def write_gradient_case(text, names, forward, folder):
    """Gradients that are tiny beside the largest are mostly rounding, so they are left out."""
    grads = run(text + GRADS % names, 1)["result"]
    top = max(float(g.abs().max()) for g in grads.values() if g is not None)
    keys = [k for k, g in grads.items() if g is not None and g.abs().max() > 1e-3 * top > 1e-6]
    if keys and steady(text + GRADS % keys):
        shutil.copytree(forward, folder)
        (folder / "main.py").write_text("# tolerance: 5e-3\n" + text + GRADS % keys)


def digest(text):
    return hashlib.sha1(text.encode()).hexdigest()


def project_files(checkout, half):
    """Projects are split, and ordered, by the hash of their file name."""
    files = sorted((checkout / "generated").glob("test_*.py"), key=lambda f: digest(f.name)[1:])
    return [f for f in files if int(digest(f.name)[0], 16) % 2 == HALVES.index(half)]


def write_cases(file, out, count, skip=0):
    """Try `count` of one project's modules, after `skip`. Returns whether each was kept."""
    _, _, own = file.read_text().partition("wraps = functools.wraps\n")
    if "\nTESTCASES" not in own:
        return []
    try:
        body = ast.parse(PRELUDE + HELPERS + own).body
    except SyntaxError:
        return []
    cases = next(n for n in body if names_bound(n) == ["TESTCASES"]).value.elts
    kept = []
    for case in sorted(cases, key=lambda c: digest(ast.unparse(c.elts[0])))[skip:][:count]:
        name = f"{file.stem.removeprefix('test_')}_{ast.unparse(case.elts[0])}"
        kept.append(in_child(write_case, body, case, name, out, seconds=SECONDS_PER_CASE))
        for kind in () if kept[-1] else ("forward", "grads"):
            shutil.rmtree(out / kind / name, ignore_errors=True)
    return kept

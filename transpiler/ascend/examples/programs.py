"""Turns rule examples into PyTorch programs."""

from __future__ import annotations

import ast
import textwrap
from collections.abc import Sequence

from ms_port.transpiler.ascend.examples.inputs import ANNOTATIONS, INPUTS

HEADER = """\
import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
"""
_AT_TOP = (ast.Import, ast.ImportFrom, ast.ClassDef)  # a graph compiles none of these


def inputs_of(codes: Sequence[str]) -> list[str]:
    trees = [ast.parse(code) for code in codes]
    used = {node.id for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Name)}
    return [name for name in INPUTS if name in used] or ["x"]


def module_program(codes: Sequence[str]) -> str:
    """A class `Net` whose `forward` returns one result for each example."""
    layers, names = list[str](), inputs_of(codes)
    methods = [
        _function(f"example{number}", ["self"], code, layers) for number, code in enumerate(codes)
    ]
    calls = "".join(
        f"self.example{number}({', '.join(inputs_of([code]))}), "
        for number, code in enumerate(codes)
    )
    built = "".join(f"    self.layer{number} = {layer}\n" for number, layer in enumerate(layers))
    members = [
        f"def __init__(self):\n    super().__init__()\n{built}",
        f"def forward(self, {', '.join(names)}):\n    return ({calls})\n",
        *methods,
    ]
    top = [ast.unparse(s) for code in codes for s in ast.parse(code).body if isinstance(s, _AT_TOP)]
    head = header_for("".join(codes)) + "".join(f"{text}\n" for text in dict.fromkeys(top))
    return f"{head}\n\nclass Net(nn.Module):\n" + textwrap.indent("\n".join(members), "    ")


def eager_program(code: str) -> str:
    """A script that leaves the example's value in `result`."""
    names = inputs_of([code])
    arguments = ", ".join(
        f"torch.from_numpy(np.array({INPUTS[name].tolist()}, '{INPUTS[name].dtype}'))"
        for name in names
    )
    function = _function("example", [], code, None)
    return f"{header_for(code)}\n\n{function}\n\nresult = example({arguments})\n"


def header_for(code: str) -> str:
    return f"{HEADER}import torchvision\n" if "torchvision." in code else HEADER


def _function(name: str, leading: list[str], code: str, layers: list[str] | None) -> str:
    tree = ast.parse(code)
    if layers is not None:
        tree.body = [statement for statement in tree.body if not isinstance(statement, _AT_TOP)]
        tree = _LayerHoister(tree, layers).visit(tree)
    *statements, last = tree.body
    assert isinstance(last, ast.Expr)
    body = "\n".join(map(ast.unparse, [*statements, ast.Return(last.value)]))
    typed = [f"{given}: {ANNOTATIONS[str(INPUTS[given].dtype)]}" for given in inputs_of([code])]
    return f"def {name}({', '.join(leading + typed)}):\n{textwrap.indent(body, '    ')}\n"


class _LayerHoister(ast.NodeTransformer):
    """Moves the construction of layers to `__init__`, unless it needs the example's variables."""

    holders = ("nn", "ao", "quantization", "torchvision", "T")

    def __init__(self, tree: ast.AST, layers: list[str]) -> None:
        self.layers = layers
        stored = (
            n for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
        )
        self.variables = {*INPUTS, *(name.id for name in stored)}

    def visit_Call(self, node: ast.Call) -> ast.AST:
        path = ast.unparse(node.func).removeprefix("torch.").split(".")
        is_layer = path[0] in self.holders and "(" not in "".join(path)
        is_layer = is_layer and not {"init", "functional"} & set(path)
        is_layer = (
            is_layer
            and path[-1] not in ("Parameter", "PackedSequence")
            and (any(part[0].isupper() for part in path) or path[-1].endswith("_norm"))
        )
        names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
        if not is_layer or names & self.variables:
            return self.generic_visit(node)
        self.layers.append(ast.unparse(node))
        return ast.parse(f"self.layer{len(self.layers) - 1}", mode="eval").body

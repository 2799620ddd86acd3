"""What cannot be ported lets its file import, names the MindSpore way, and raises when used."""

import importlib
import re

import pytest

from ms_port.transpiler.rulebook.loading import load_rulebook
from parity import ports
from parity.snippets import codes

SOURCE = """
import torch
import torch.fx
from torch.distributed.fsdp import FullyShardedDataParallel, MixedPrecision, ShardingStrategy
from torch.onnx.symbolic_helper import parse_args
from torch.utils.cpp_extension import load

fused = load("fused", sources=["fused.cpp"])
torch.ops.load_library("kernels.so")
try:
    optional = load("optional", sources=["optional.cpp"])
except Exception:
    optional = None
POLICY = MixedPrecision(param_dtype=torch.float16)
STRATEGY = ShardingStrategy.FULL_SHARD


@parse_args("v", "i")
def symbolic(g, x, n): ...


torch.onnx.register_custom_op_symbolic("my::op", symbolic, 11)


class Tracer(torch.fx.Tracer): ...


def error_of(use):
    try:
        use()
    except NotImplementedError as error:
        return str(error).split()[0]


uses = [
    lambda: fused.bias_act(1),
    lambda: torch.ops.mine.kernel(1),
    lambda: FullyShardedDataParallel(None, mixed_precision=POLICY),
    lambda: torch.onnx.export(None, (), "net.onnx"),
    symbolic,
    Tracer,
]
result = [optional, *map(error_of, uses)]
"""


def test_the_file_imports_and_each_use_raises(tmp_path):
    _, port, findings = ports.port_text(SOURCE, tmp_path)
    assert ports.run_script(port) == [
        None,
        "torch.utils.cpp_extension.load.bias_act",
        "torch.ops.mine.kernel",
        "torch.distributed.fsdp.FullyShardedDataParallel",
        "torch.onnx.export",
        "torch.onnx.symbolic_helper.parse_args",
        "torch.fx.Tracer",
    ]
    ways = [re.search(r"mindspore\.(\w+)", finding.remedy)[1] for finding in findings]
    assert ways == "ops ops ops parallel parallel onnx rewrite ops parallel onnx".split()


def test_an_export_at_the_top_of_a_script_does_not_pass_for_done(tmp_path):
    _, port, _ = ports.port_text("import torch\ntorch.onnx.export(None, (), 'a')", tmp_path)
    with pytest.raises(ports.PortFailure, match=r"torch\.onnx\.export has not been ported"):
        ports.run_script(port)


def test_the_remedies_name_what_mindspore_has():
    remedies = " ".join(subject["remedy"] for subject in load_rulebook().names.unported)
    named = re.findall(r"mindspore(?:\.\w+)+", remedies)
    assert len(named) > 8
    for name in named:
        package, _, member = name.rpartition(".")
        assert hasattr(importlib.import_module(package), member), name


def test_a_class_with_no_rule_in_a_module_that_has_one():
    assert codes("torch.optim.Muon([])\ntorch.optim.lr_scheduler.Unheard(1)") == ["MP101"] * 2

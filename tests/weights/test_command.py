"""`ms-port weights` on files that torch and safetensors wrote."""

import argparse
import collections
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from ms_port.transpiler.weights.naming import without_wrappers
from ms_port.transpiler.weights.reading import read_arrays

BOTH_LAYOUTS = pytest.mark.parametrize("zipped", [True, False], ids=["zip", "legacy"])


def model(seed=0):
    torch.manual_seed(seed)
    net = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2), nn.Linear(2, 2))
    net[2].weight = net[0].weight
    net.register_buffer("cache", torch.ones(1), persistent=False)
    return net


def optimizer(net):
    made = torch.optim.Adam(net.parameters())
    net(torch.randn(3, 2)).sum().backward()
    made.step()
    return made


STATE, OTHER = model().state_dict(), model(1).state_dict()


def prefixed(prefix, state=STATE):
    return {prefix + name: tensor for name, tensor in state.items()}


def assert_written(expected, path="a_ms.safetensors"):
    found = safetensors.torch.load_file(path)
    torch.testing.assert_close(found, dict(expected), rtol=0, atol=0)


class Reduced:
    def __init__(self, *recipe):
        self.recipe = recipe

    def __reduce__(self):
        return self.recipe


def test_the_summary_accounts_for_everything(weights):
    checkpoint = {
        "model": prefixed("module."),
        "ema": OTHER,
        "optimizer": optimizer(model()).state_dict(),
        "epoch": 3,
        "args": argparse.Namespace(lr=0.1),
        "rng\x1b[2J": torch.get_rng_state(),
    }
    torch.save(checkpoint, "a.pth.tar")
    assert weights("a.pth.tar").splitlines() == [
        "Wrote 9 tensors from 'model' to a_ms.safetensors (8 float32, 1 int64).",
        "Removed wrappers from 9 names: module.0.weight is now 0.weight.",
        "  If the ported model has `module.` in its names too, add --keep-prefixes.",
        "Tied, and written under each name: 0.weight, 2.weight",
        "Left out:",
        "  ema: 9 tensors; to write it instead, use --key ema",
        "  optimizer: 15 tensors",
        "  epoch: 3",
        "  args: a value of the type Namespace",
        r"  'rng\x1b[2J': 1 tensor",
        "Load it into the ported model with:",
        '  model.load_state_dict(ms.load_checkpoint("a_ms.safetensors", format="safetensors"))',
    ]
    assert_written(STATE)


NESTED = {
    "bare": (STATE, None),
    "unusual key": ({"G": STATE, "loss": torch.tensor(1.0), "best": {"a": torch.ones(1)}}, None),
    "deep": ({"model": {"state_dict": STATE}, "ema": {"state_dict": OTHER}}, None),
    "beside a critic": ({"discriminator": OTHER, "net": STATE}, None),
    "only an average": ({"model": None, "ema": STATE}, None),
    "in a list": ([STATE, optimizer(model()).state_dict(), 7], None),
    "mixed in": ({**STATE, "opt": optimizer(model()).state_dict(), "epoch": 1}, None),
    "compiled": (prefixed("_orig_mod.module."), None),
    "arrays": ({name: tensor.numpy() for name, tensor in STATE.items()}, None),
    "chosen": ({"model": OTHER, "ema": {"module": STATE}}, "ema"),
    "part of a state dict": ({"all": prefixed("g.") | prefixed("g2.", OTHER)}, "all.g"),
    "second in a list": ({"nets": [OTHER, STATE]}, "nets.1"),
}


@pytest.mark.parametrize(("checkpoint", "key"), NESTED.values(), ids=NESTED)
def test_the_model_is_found(weights, checkpoint, key):
    torch.save(checkpoint, "a.pt")
    weights("a.pt", *(["--key", key] if key else []))
    assert_written(STATE)


def test_a_model_with_plain_names_is_preferred_under_a_usual_key(weights):
    torch.save({"model": {"A": torch.ones(2)}, "critic": STATE}, "a.pt")
    weights("a.pt")
    assert_written({"A": torch.ones(2)})


def test_a_common_start_is_pointed_out_and_kept(weights):
    torch.save({"state_dict": prefixed("net.")}, "a.ckpt")
    assert "use --key state_dict.net." in weights("a.ckpt")
    assert_written(prefixed("net."))


def test_equal_candidates_are_listed_and_not_guessed(weights):
    torch.save({"generator": STATE, "the critic": OTHER}, "a.pt")
    choices = "  --key generator  (0.weight and 8 more)\n  --key 'the critic'  (0.weight"
    assert choices in weights("a.pt", status=2)
    assert choices in weights("a.pt", "--key", "gen", status=2)
    assert os.listdir() == ["a.pt"]


@BOTH_LAYOUTS
@pytest.mark.filterwarnings("ignore:Couldn't retrieve source")
def test_a_whole_model_is_read_and_nothing_in_the_file_runs(weights, zipped):
    net = model()
    checkpoint = {
        "model": nn.DataParallel(net),
        "optimizer": optimizer(net),
        "hook": Reduced(os.mkdir, ("ran",)),
        "list": Reduced(collections.UserList, (), None, iter([1, 2])),
        "version": torch.__version__,
    }
    torch.save(checkpoint, "a.pt", _use_new_zipfile_serialization=zipped)
    assert f"hook: an object ({os.name}.mkdir)" in weights("a.pt")
    assert_written(net.state_dict())
    assert not Path("ran").exists()


def test_wrappers_go_at_any_depth_but_a_real_attribute_stays(weights):
    names = {
        "module.a.module._orig_mod.w": ("a.w", "module.a.module.w"),
        "module.b.module.w": ("b.module.w", "module.b.module.w"),
        "module.b.gain": ("b.gain", "module.b.gain"),
        "module.c.module": ("c.module", "module.c.module"),
    }
    torch.save({name: torch.ones(1) for name in names}, "a.pt")
    assert list(read_arrays("a.pt")) == [plain for plain, _ in names.values()]
    weights("a.pt", "--keep-prefixes")
    assert_written({kept: torch.ones(1) for _, kept in names.values()})


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.sets(st.lists(st.sampled_from(["module", "_orig_mod", "a"]), min_size=1).map(".".join)))
def test_no_two_names_become_one(names):
    assert len(set(without_wrappers(names).values())) == len(names)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_precision_is_kept_unless_float32_is_asked_for(weights, dtype):
    net = model().to(dtype)
    safetensors.torch.save_model(net, "a.safetensors")
    assert "Tied, and written under each name" in weights("a.safetensors")
    assert_written(net.state_dict())
    weights("a.safetensors", "--dtype", "float32", "--force")
    assert_written(net.float().state_dict())


def test_shards_are_joined(weights):
    files = {name: "1.bin" if name < "1" else "2.safetensors" for name in STATE}
    torch.save({name: STATE[name] for name in STATE if name < "1"}, "1.bin")
    safetensors.torch.save_file({n: STATE[n] for n in STATE if n > "1"}, "2.safetensors")
    index = Path("a.bin.index.json")
    index.write_text(json.dumps({"weight_map": files}))
    weights(index.name)
    assert_written(STATE)
    assert f"name a checkpoint in it: {index}" in weights(".", status=2)
    assert "itself" in weights(index.name, "--out", "2.safetensors", "--force", status=2)
    for extra, cause in (("1.bin", "has no 'x'"), ("3.bin", "read 3.bin"), ("../1", "beside it")):
        index.write_text(json.dumps({"weight_map": files | {"x": extra}}))
        assert cause in weights(index.name, "--force", status=2)


def test_a_tensor_that_cannot_be_written_is_named_and_fails_the_run(weights):
    odd = {"z": torch.ones(1) * 1j, "graph": torch.eye(2).to_sparse(), "dummy": torch.ones(0)}
    torch.save(STATE | odd, "a.pt")
    said = weights("a.pt", status=1)
    assert "  z: a tensor that" in said and "  graph: a tensor that" in said
    assert_written(STATE | {"dummy": torch.ones(0)})
    assert "  dummy: a tensor that" in weights("a.pt", "--out", "b.ckpt", status=1)


def test_no_file_is_replaced_unasked(weights):
    safetensors.torch.save_file({"w": torch.ones(1)}, "a.safetensors")
    Path("a_ms.safetensors").write_text("mine")
    assert "--force" in weights("a.safetensors", status=2)
    assert "itself" in weights("a.safetensors", "--out", "a.safetensors", "--force", status=2)
    assert "no weights under" in weights("a.safetensors", "--key", "x", "--force", status=2)
    assert Path("a_ms.safetensors").read_text() == "mine"
    assert "end in .safetensors or .ckpt" in weights("a.safetensors", "--out", "b.pt", status=2)
    assert ".ckpt" in weights("a.safetensors", "--format=ckpt", "--out=b.safetensors", status=2)
    assert "cannot write" in weights("a.safetensors", "--out", "a.safetensors/b.ckpt", status=2)
    assert sorted(os.listdir()) == ["a.safetensors", "a_ms.safetensors"]


def holding_itself():
    loop = []
    loop.append(loop)
    return loop


REFUSED = {
    "it is empty": b"",
    "not a PyTorch": b"<html>Not found</html>",
    "Git LFS": b"version https://git-lfs.github.com/spec/v1",
    "cut short": safetensors.torch.save({"w": torch.ones(9)})[:-4],
    "F8_E4M3": safetensors.torch.save({"w": torch.ones(1).to(torch.float8_e4m3fn)}),
    "type float8_e5m2": {"w": torch.ones(1).to(torch.float8_e5m2)},
    "a single tensor": torch.ones(2),
    "no tensors": holding_itself(),
    "an optimizer's state": optimizer(model()).state_dict(),
    "two entries named 'a.b'": {"a.b": torch.ones(1), "a": {"b": torch.ones(1)}},
    "no complex64": {"w": torch.ones(1) * 1j},
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_file_without_usable_weights_is_refused_with_the_cause(weights, cause):
    if isinstance(REFUSED[cause], bytes):
        Path("a.pt").write_bytes(REFUSED[cause])
    else:
        torch.save(REFUSED[cause], "a.pt")
    said = weights("a.pt", status=2)
    assert cause in said and "a.pt" in said
    assert os.listdir() == ["a.pt"]


def test_neither_framework_is_needed(tmp_path):
    torch.save(model().bfloat16(), tmp_path / "a.pt")
    code = "import sys; sys.modules.update(torch=None, mindspore=None); import ms_port.cli as c"
    subprocess.run([sys.executable, "-c", f"{code}; c.main()", "weights", tmp_path / "a.pt"])
    found = read_arrays(tmp_path / "a_ms.safetensors")["0.weight"]
    np.testing.assert_array_equal(found, STATE["0.weight"].bfloat16().float(), strict=True)

"""A port that is right must pass, however it was converted and whatever else was edited."""

import pytest

from ms_port.transpiler.verify.programs.session import ROOM_IN_FILE
from ms_port.transpiler.verify.recordings import write_recording

ALL_CHECKS = ["batches", "outputs", "losses", "gradients", "learning rates", "updates", "buffers"]


def test_an_unseeded_port_with_native_layers_matches_in_both_modes(port_of):
    port = port_of()
    port.edit("net.py", "ms_support.Linear(6, width)", "nn.Dense(6, width)")
    eager, graph = port.verify("train.py", ["pynative", "graph"]).modes
    assert [(x.status, len(x.steps)) for x in (eager, graph)] == [("match", 6)] * 2
    assert [check.name for check in eager.checks][1:] == ALL_CHECKS
    assert [step.rates[0].port for step in eager.steps] == pytest.approx([0.01] * 3 + [0.005] * 3)
    assert {"batch", "model.block.norm", "ema.head", "loss"} <= eager.steps[0].layers.keys()


@pytest.mark.parametrize(("random", "mode"), [("mindspore", "pynative"), ("pytorch", "graph")])
def test_a_gan_on_the_tape_matches(port_of, random, mode):
    (result,) = port_of("seeded", random).verify("gan.py", [mode], steps=6).modes
    assert result.status == "match"
    assert [(x.trains, len(x.losses)) for x in result.steps] == [("critic", 2), ("maker", 1)] * 3


@pytest.mark.parametrize(
    ("command", "steps", "unit"),
    [("by_hand.py", 3, "step"), ("by_hand.py --loose", 3, "step"), ("sample.py", 4, "call")],
)
def test_programs_without_an_optimizer_match(port_of, command, steps, unit):
    result = port_of().verify(command, steps=steps)
    assert (result.status, result.unit, len(result.modes[0].steps)) == ("match", unit, steps)


def test_edits_that_change_nothing_are_no_fault(port_of):
    port = port_of()
    port.edit("net.py", "ms_support.LayerNorm(width)", "nn.LayerNorm((width,), epsilon=1e-5)")
    port.edit("net.py", "class Net(", "class Network(")
    port.edit("train.py", "import Net", "import Network as Net\nimport mindspore as ms")
    port.edit(
        "train.py", "    model = Net()", "    ms.set_seed(5)\n    ms.ops.rand(7)\n    model = Net()"
    )
    text = (port.folder / "train.py").read_text()
    (port.folder / "train.py").write_text(text.replace("ema", "slow_copy"))
    (mode,) = port.verify("train.py").modes
    assert (mode.culprit and mode.culprit.path, mode.status) == (None, "match")


REWRITTEN = """\
import mindspore as ms
ms.set_context(mode=ms.PYNATIVE_MODE)
layer = ms.nn.Dense(4, 1)
optimizer = ms.nn.SGD(layer.trainable_params(), 0.1)
def loss_of(x):
    return (layer(x) - x.sum(1, keepdims=True)).square().mean()
grad_fn = ms.value_and_grad(loss_of, None, optimizer.parameters)
def step(x):
    return optimizer(grad_fn(x)[1])
while True:
    step(ms.ops.randn(8, 4))
"""


def test_a_port_may_use_mindspores_own_optimizer_and_choose_its_mode(port_of):
    port = port_of()
    (port.folder / "by_hand.py").write_text(REWRITTEN)
    (mode,) = port.verify("by_hand.py", ["pynative", "graph"], steps=3).modes
    assert (mode.failure, mode.status, len(mode.steps)) == (None, "match", 3)


def test_a_step_that_is_compiled_whole_is_not_called_wrong(port_of):
    port = port_of()
    (port.folder / "by_hand.py").write_text(REWRITTEN.replace("def step", "@ms.jit\ndef step"))
    (mode,) = port.verify("by_hand.py", steps=3).modes
    assert mode.status == "error"
    assert "MS_JIT=0" in mode.failure.cause


def test_a_large_model_gives_a_small_recording_that_still_shows_one_wrong_row(port_of, tmp_path):
    port, options = port_of(), {"steps": 4, "room": ROOM_IN_FILE}
    result = port.verify("large.py", **options)
    assert result.status == "match"
    assert "only 1,024 elements train in each of 6 large tensors" in result.notes[0]
    session, path = port.session("large.py", **options), tmp_path / "run.zip"
    write_recording(path, {"models": [], "runs": [session.run]}, session.bench.store)
    assert path.stat().st_size < 300_000  # of 8 MB of weights
    port.edit(
        "large.py", "    optimizer.step()", "    weights[0].grad[7] += 1e-3\n    optimizer.step()"
    )
    culprit = port.verify("large.py", **options).modes[0].culprit
    assert (culprit.step, culprit.path) == (1, "the gradient of model.0.weight")

"""Each fault must be found in its step and stage, with its line on both sides."""

import pytest

LOADER, LOSS, STEP = "for x, y in loader", "cross_entropy(logits, y", "optimizer.step()"
FOLLOW, CLIP, SCHEDULE = "slow", "clip_grad_norm_(", "scheduler.step()"
# The file and its edit; then the step, the stage, what is named, and the text of both lines
FAULTS = {
    "no shuffle": (
        ("train.py", "shuffle=True", "shuffle=False"),
        (1, "data", "input[0] of model", LOADER),
    ),
    "the short batch is dropped": (
        ("train.py", "shuffle=True", "shuffle=True, drop_last=True"),
        (3, "data", "input[0] of model", LOADER),
    ),
    "labels are off by one": (
        ("train.py", "index % 3", "(index + 1) % 3"),
        (1, "data", "y", LOADER),
    ),
    "the rate decays too slowly": (
        ("train.py", "gamma=0.5", "gamma=0.55"),
        (4, "update", "the learning rate of model.stem.weight", SCHEDULE),
    ),
    "the average never moves": (
        ("train.py", "            follow(ema, model)\n", ""),
        (1, "update", "ema.stem.weight", FOLLOW),
    ),
    "the average has another decay": (
        ("train.py", "decay=0.99", "decay=0.991"),
        (1, "update", "ema.stem.weight", FOLLOW),
    ),
    "clipping is looser": (
        ("train.py", "(), 0.2)", "(), 0.21)"),
        (1, "update", "the gradient of model.stem.weight", CLIP),
    ),
    "no weight decay": (
        ("train.py", "weight_decay=0.05", "weight_decay=0.0"),
        (1, "update", "model.stem.weight", "weight_decay="),
    ),
    "no label smoothing": (
        ("train.py", ", label_smoothing=0.1", ""),
        (1, "forward", "loss", LOSS),
    ),
    "another epsilon": (
        ("net.py", "LayerNorm(width)", "LayerNorm(width, eps=1e-7)"),
        (1, "forward", "model.block.norm", "LayerNorm(width"),
    ),
    "another dropout rate": (
        ("net.py", "0.2)", "0.25)"),
        (1, "forward", "model.block.drop", "Dropout("),
    ),
    "another activation": (
        ("net.py", "ops.sigmoid(", "ops.tanh("),
        (1, "forward", "model", "self.block(x)"),
    ),
    "another momentum": (
        ("net.py", "BatchNorm1d(width)", "BatchNorm1d(width, momentum=0.9)"),
        (1, "forward", "model.bn.running_mean", "BatchNorm1d(width"),
    ),
    "the gradient is cut": (
        ("net.py", "= self.block(x)", "= self.block(ops.stop_gradient(x))"),
        (1, "backward", "the gradient of model.bn.bias", "self.bn("),
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_found_at_its_step_and_place(port_of, fault):
    (file, old, new), (step, stage, name, text) = FAULTS[fault]
    port = port_of()
    line = port.edit(file, old, new)
    (mode,) = port.verify("train.py").modes
    culprit = mode.culprit
    assert (mode.status, culprit.step, culprit.stage, culprit.path) == ("differ", step, stage, name)
    assert text in culprit.source.text
    assert text in culprit.port.text
    assert (culprit.edits[0].location.path, culprit.edits[0].location.line) == (file, line)
    assert [each.differs for each in mode.steps[:step]] == [False] * (step - 1) + [True]


def test_the_edit_that_leads_to_the_line_comes_first(port_of):
    port = port_of()
    port.edit("net.py", "features = self.block(x)", "features = self.block(x) * 1")
    port.edit("train.py", "index % 3", "int(index % 3)")
    port.edit("train.py", "decay=0.99", "decay=99 / 100")
    port.edit("train.py", "gamma=0.5", "gamma=0.6")
    (mode,) = port.verify("train.py").modes
    assert mode.culprit.reason == "is 0.006 in the port and 0.005 in PyTorch"
    assert "gamma=0.6" in mode.culprit.edits[0].location.text
    assert "gamma=0.5" in mode.culprit.edits[0].was


@pytest.mark.parametrize(
    ("epochs", "step", "reason"),
    [(1, 4, "ends after 3 steps, where PyTorch goes on"), (3, 7, "goes on after step 6")],
)
def test_a_port_that_trains_for_another_time(port_of, epochs, step, reason):
    port = port_of()
    port.edit("train.py", "range(2)", f"range({epochs})")
    (mode,) = port.verify("train.py").modes
    assert (mode.status, mode.culprit.step) == ("differ", step)
    assert reason in mode.culprit.reason


def test_a_fault_shows_in_a_graph(port_of):
    port = port_of()
    port.edit("train.py", "index % 3", "(index + 1) % 3")
    (mode,) = port.verify("train.py", ["graph"]).modes
    assert (mode.culprit.step, mode.culprit.stage, mode.culprit.path) == (1, "data", "y")


@pytest.mark.parametrize(
    ("old", "new", "step", "name", "text"),
    [
        ("0.9 * state", "-0.9 * state", 3, "critic.0.weight", "sign("),
        ("(1 + step)", "(1 + step // 2)", 3, "the learning rate of critic.0.weight", '["lr"] ='),
        ("0.9 * shadow", "0.8 * shadow", 2, "shadow['0.weight']", "shadow[name] ="),
    ],
)
def test_a_fault_in_an_update_of_the_programs_own(port_of, old, new, step, name, text):
    port = port_of("seeded")
    port.edit("gan.py", old, new)
    culprit = port.verify("gan.py", steps=6).modes[0].culprit
    assert (culprit.step, culprit.stage, culprit.path) == (step, "update", name)
    assert text in culprit.source.text
    assert text in culprit.port.text


@pytest.mark.parametrize(
    ("command", "rate", "reason"),
    [("by_hand.py", "0", "not in the port"), ("by_hand.py --loose", "0.11", "another amount")],
)
def test_a_fault_in_an_update_by_hand(port_of, command, rate, reason):
    port = port_of()
    line = port.edit("by_hand.py", "0.1 *", f"{rate} *")
    culprit = port.verify(command, steps=3).modes[0].culprit
    assert (culprit.step, culprit.stage, culprit.port.line) == (1, "update", line)
    assert reason in culprit.reason
    assert culprit.source.text == "weight -= 0.1 * weight.grad"


def test_a_fault_between_the_calls_of_a_program_that_never_trains(port_of):
    port = port_of()
    line = port.edit("sample.py", "* 0.5", "* 0.4")
    culprit = port.verify("sample.py", steps=4).modes[0].culprit
    assert (culprit.step, culprit.path, culprit.port.line) == (2, "input[0] of model", line)

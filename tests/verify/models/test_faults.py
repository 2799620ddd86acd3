"""Faults planted in a correct port: each must fail the run, and be traced to its submodule."""

import pytest

from ms_port.transpiler.verification import Verification

BOTH = ("pynative", "graph")
# The text to replace, its replacement, the submodule, and the first check that fails.
FAULTS = {
    "wrong epsilon": ("eps=1e-5", "eps=1e-3", "stem.norm", "eval layers"),
    "missing bias": ("5, bias=True", "5, bias=False", "head", "weights"),
    "swapped axis": ("=2)", "=3)", "body.mix", "eval outputs"),
    "lost in-place update": ("y = y + 0.5", "y + 0.5", "body.gate", "eval outputs"),
    "stopped gradient": (
        "y = x * gate",
        "y = x * ops.stop_gradient(gate)",
        "body.gate",
        "train gradients",
    ),
    "inverted momentum": ("momentum=0.1", "momentum=0.9", "stem.norm", "train buffers"),
    "wrong dtype": (
        "self.head(self.body(self.stem(x)))",
        "self.head(self.body(self.stem(x))).double()",
        "",
        "eval outputs",
    ),
    "lost precision": (
        "y = y + 0.5",
        "y = (y + 0.5).half().float()",
        "body.gate",
        "eval outputs",
    ),
    "wrong dropout rate": ("0.25", "0.2", "body.drop", "train outputs"),
    "dropout in eval mode": (
        "self.drop(self.gate(pooled))",
        "ops.dropout(self.gate(pooled), 0.25)",
        "body",
        "eval outputs",
    ),
    "frozen weight": (
        "ops.zeros(4))",
        "ops.zeros(4), requires_grad=False)",
        "body.gate",
        "weights",
    ),
    "wrong glue": ("mean((2, 3))", "sum((2, 3))", "body", "eval outputs"),
}


def exit_status(result):
    return Verification((result,), None, None).exit_status


def first_failure(mode):
    return next((check.name for check in mode.checks if check.differing), None)


def test_the_correct_port_matches_in_both_modes(port):
    result = port.verify(modes=BOTH)
    assert exit_status(result) == 0
    for mode in result.modes:
        compared = {check.name: check.compared for check in mode.checks}
        assert mode.status == "match"
        assert (compared["train buffers"], compared["train gradients"]) == (3, 8)
    layers = [layer.path for layer in result.modes[0].layers if layer.phase == "eval"]
    assert layers == [
        "stem.conv",
        "stem.norm",
        "stem",
        "body.mix",
        "body.gate",
        "body.drop",
        "body",
        "head",
        "",
    ]


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_traced_to_its_submodule(port, name):
    old, new, submodule, check = FAULTS[name]
    port.edit(old, new)
    result = port.verify()
    (mode,) = result.modes
    assert exit_status(result) == 1
    assert mode.culprit.path == submodule
    assert mode.culprit.measure.differs
    assert first_failure(mode) == check


@pytest.mark.parametrize(
    ("old", "new", "mode", "submodule", "problem"),
    [
        (
            "y = x * gate",
            "y = (x * gate).half()",
            "pynative",
            "body.gate",
            "is float16, not float32",
        ),
        ("return y\n", "return y.T\n", "graph", "body.gate", "has shape (4, 3), not (3, 4)"),
        ("mean((2, 3))", "mean((1, 2))", "pynative", "body", "has shape (3, 6), not (3, 4)"),
    ],
)
def test_a_crash_is_traced_back_to_a_wrong_dtype_or_shape(port, old, new, mode, submodule, problem):
    port.edit(old, new)
    result = port.verify(modes=[mode])
    culprit = result.modes[0].culprit
    assert (result.status, exit_status(result)) == ("crash", 1)
    assert (culprit.path, culprit.measure.problem) == (submodule, problem)


def test_a_fault_in_graph_mode_only(port):
    # Only a graph takes `+=` on a list for a new list, so its other name misses the item.
    port.edit(
        "y = y + 0.5",
        "terms = [y]\n        alias = terms\n        alias += [0.5]\n        y = sum(terms)",
    )
    result = port.verify(modes=BOTH)
    assert [mode.status for mode in result.modes] == ["match", "differ"]
    assert exit_status(result) == 1
    assert result.modes[1].culprit.path == "body.gate"


def test_the_culprit_has_its_lines_and_warnings(port):
    port.edit("return x * ", "# ms-port: MP201 look here\n        return -x * ")
    port.edit("class Stem", "# ms-port: MP202 not this one\nclass Stem")
    culprit = port.verify().modes[0].culprit
    assert (culprit.source.path, culprit.source.line) == ("net.py", 19)
    lines = (port.folder / "net.py").read_text().splitlines()
    assert lines[culprit.port.line - 2].startswith("class Mix")
    assert culprit.warnings == ("MP201 look here",)
    assert culprit.measure.rounding < 1e-6 < 1e-2 < culprit.measure.error


def test_a_library_layer_is_shown_where_it_is_made(port):
    port.edit("eps=1e-5", "eps=1e-3")
    culprit = port.verify().modes[0].culprit
    assert "eps=1e-5" in culprit.source.text
    assert "eps=1e-3" in culprit.port.text


def test_a_tolerance_admits_a_small_error(port):
    port.edit(*FAULTS["lost precision"][:2])
    assert port.verify(tolerance=1e-2).status == "match"


def test_a_lost_write_to_an_argument_blames_the_writer(port):
    port.edit(
        "class Writes",
        "Doubler.construct = lambda self, x: x.sum() + x[:, 0].sum()\n\n\nclass Writes",
        "awkward.py",
    )
    culprit = port.verify("awkward:Writes()", ["3x4"]).modes[0].culprit
    assert culprit.path == "doubler"
    assert "in place" in culprit.reason


def test_an_output_that_left_the_gradient_as_an_array(port):
    port.edit("self.layer(x.float())", "self.layer(x.float()).asnumpy()", "awkward.py")
    culprit = port.verify("awkward:Single()", ["3x4"]).modes[0].culprit
    assert culprit.measure.problem == "is not a tensor, so it has no gradient"


def test_untied_weights(port):
    port.edit("self.head.weight = self.embed.weight", "pass", "awkward.py")
    culprit = port.verify("awkward:Language()", ["awkward:batch"]).modes[0].culprit
    assert (culprit.path, culprit.measure.problem) == (
        "head",
        "is not the same parameter as embed.weight",
    )


def test_a_fault_after_a_random_draw(port):
    port.edit("1e-5", "1e-2", "awkward.py")
    result = port.verify("awkward:Shuffled()", ["5x4"])
    assert (result.status, result.modes[0].culprit.path) == ("differ", "after.1")


def test_wrong_noise(port):
    port.edit("0.5 * ", "0.6 * ", "awkward.py")
    assert port.verify("awkward:Noisy()", ["5x3x4"]).status == "differ"

"""A side that stops must be explained by its cause and its line, and must not stop the next."""

import pytest

LINE = "y = x * gate"


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("y = x.reshape(7, 7)", "The port failed while running in eval mode: "),
        ("__import__('ctypes').string_at(0)", "crashed with SIGSEGV"),
        ("raise SystemExit(0)", "SystemExit"),
    ],
)
def test_a_crash_names_its_line_and_submodule(port, code, cause):
    port.edit(LINE, code)
    (mode,) = port.verify().modes
    assert (mode.status, mode.culprit.path) == ("crash", "body.gate")
    assert cause in mode.failure.cause
    assert "\n" not in mode.failure.cause
    assert (mode.failure.location.path, mode.failure.location.text) == ("net.py", code)
    assert mode.failure.advice


def test_a_graph_that_does_not_compile(port):
    port.edit(LINE, "y = x * gate if x.sum() < 1e9 else 'none'")
    (mode,) = port.verify(modes=["graph"], inference=True).modes
    assert (mode.status, mode.culprit.path) == ("crash", "body.gate")
    assert "1e9" in mode.failure.location.text


def test_a_hang(port):
    port.edit("class Stem", "__import__('time').sleep(1e6)\n\n\nclass Stem")
    (mode,) = port.verify(timeout=5).modes
    assert mode.status == "crash"
    assert "ran past its limit of 5 s" in mode.failure.cause
    assert "--timeout" in mode.failure.advice


def test_an_exit_with_status_zero_is_no_pass(port):
    port.edit(LINE, "__import__('os')._exit(0)")
    (mode,) = port.verify().modes
    assert mode.status == "crash"
    assert "ended its process with status 0" in mode.failure.cause


def test_a_missing_package_is_no_fault_of_the_port(port):
    port.edit("class Stem", "import a_package_that_is_absent\n\n\nclass Stem")
    (mode,) = port.verify().modes
    assert mode.status == "error"
    assert "Install a_package_that_is_absent" in mode.failure.advice


@pytest.mark.parametrize(
    ("model", "shape", "cause"),
    [
        ("net:Net()", "2x5x6x6", "PyTorch failed while running in eval mode: RuntimeError"),
        ("net:Net(3)", "2x3x6x6", "PyTorch failed while building the model: TypeError"),
        ("net:Nett()", "2x3x6x6", "in net.py, which has Stem, Mix, Gate, Body, Net"),
        ("net:Net", "2x3x6x6", "add the parentheses"),
    ],
)
def test_a_source_that_does_not_run(port, model, shape, cause):
    result = port.verify(model, [shape])
    assert result.status == "error"
    assert cause in result.failure.cause

"""`ms-port ascend`, and what the other commands say of the target."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

from ms_port.cli import main
from ms_port.transpiler.ascend.examples.recording import read_recording, write_recording
from parity.snippets import HEAD, write_files

UNTESTED = "has not run on an NPU"
NET = f"{HEAD}def Net():\n    return nn.Sequential(nn.Conv2d(2, 2, 1), nn.GELU())\n"


def run(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    return result.exit_code, " ".join(result.output.split())


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("recording") / "examples.npz"
    assert run("ascend", "record", path, "-k", "ascend:")[0] == 0
    return path


def test_the_targets_own_examples_match_and_a_difference_is_printed(recording, tmp_path):
    altered = read_recording(recording)
    arrays = next(iter(altered.results.values()))
    arrays["result"] = arrays["result"] + np.float16(1)
    write_recording(tmp_path / "altered.npz", altered)
    options = "--stand-ins", "--mode", "pynative", "-k", "ascend:"
    status, printed = run("ascend", "examples", "--recording", tmp_path / "altered.npz", *options)
    assert status == 1
    assert printed.startswith("ascend: flash attention in PyNative q = seq.repeat(")
    assert "where PyTorch has" in printed and "on a CPU with stand-ins" in printed
    assert "15 match, 0 differ with a warning, 1 differ with none 3 more hold NaN" in printed


def test_without_an_npu_the_examples_do_not_run(recording):
    status, printed = run("ascend", "examples", "--recording", recording)
    assert (status, "this MindSpore cannot use Ascend" in printed) == (2, True)


def test_only_a_recording_of_this_version_is_read_or_replaced(recording, tmp_path):
    about = json.dumps({"format": "ms-port examples", "version": 2})
    np.savez(tmp_path / "later.npz", about=about)
    (tmp_path / "cut.npz").write_bytes(recording.read_bytes()[:500])
    for name, message in [("later.npz", "has version 2, and this"), ("cut.npz", "is damaged")]:
        status, printed = run("ascend", "examples", "--recording", tmp_path / name)
        assert (status, message in printed) == (2, True)
    status, printed = run("ascend", "record", tmp_path / "cut.npz")
    assert (status, "exists and is not a recording" in printed) == (2, True)


def test_wherever_the_target_is_named_it_is_called_untested(tmp_path):
    source, report = write_files(tmp_path / "source", {"net.py": NET}), tmp_path / "report.html"
    assert UNTESTED in run("convert", "--help")[1]
    assert UNTESTED in run("check", source, "--target", "ascend", "--report", report)[1]
    assert UNTESTED in report.read_text()
    assert UNTESTED in run("convert", source, "--target", "ascend")[1]
    assert UNTESTED not in run("check", source)[1]
    model = "--model", "net:Net()", "--input", "1x2x3x3", "--mode", "pynative"
    status, printed = run("verify", source, *model)
    assert (status, "a CPU with stand-ins for Ascend's kernels" in printed) == (0, True)
    assert UNTESTED in printed


def test_a_script_runs_on_the_stand_ins(tmp_path, capfd):
    text = "import sys\nfrom mindspore import mint\nprint(sys.argv[1], mint.ones((2,)).numel())\n"
    script = (
        write_files(tmp_path, {"main.py": f"{text}mint.cumsum(mint.ones((2,)), 0)"}) / "main.py"
    )
    assert run("ascend", "simulate", script, "--flag")[0] == 0
    printed = capfd.readouterr()
    assert "--flag 2" in printed.out and "with stand-ins for CumsumExt." in printed.err

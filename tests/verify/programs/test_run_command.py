"""`verify --run` from the command line, and its recordings."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from ms_port.transpiler.verify.recordings import write_recording

INDEX = "ms-port-recording.json"
EAGER = ("--mode", "pynative")
PROGRAM = """\
import sys
import time
from pathlib import Path

import numpy as np
import torch

model = torch.nn.Linear(2, 3)
optimizer = torch.optim.Adam(model.parameters(), lr=1.0)
x = torch.tensor(np.loadtxt("../points.txt"), dtype=torch.float32) * 3
for step in range(40):
    if step == 2 and "clock" in sys.argv:
        x = x * (time.time_ns() % 9973 - 5000)
    if step == 2 and "fail" in sys.argv:
        raise ValueError("no more")
    optimizer.zero_grad()
    loss = torch.nn.functional.cross_entropy(model(x), torch.arange(3))
    loss.backward()
    optimizer.step()
    Path("../log.txt").write_text(f"{loss.item()}")
"""


@pytest.fixture
def project(run_command):
    """Its data lies beside it, and its loss falls to where only rounding is left."""
    Path("src").mkdir()
    Path("src/fit.py").write_text(PROGRAM)
    Path("points.txt").write_text("1 0\n0 1\n-1 -1\n")


def test_a_program_in_the_settings_is_verified_against_a_temporary_port(project, run_command):
    settings = '[tool.ms-port]\nsource = "src"\n[[tool.ms-port.verify]]\nname = "fit"\n'
    Path("pyproject.toml").write_text(f'{settings}run = "python src/fit.py"\nsteps = 30\n')
    result = run_command(*EAGER, "--format", "json", "--report", "report.html")
    data = json.loads(result.stdout)
    assert (result.exit_code, data["version"], data["status"], data["port"]) == (
        0,
        1,
        "match",
        None,
    )
    (program,) = data["models"]
    steps = program["modes"][0]["steps"]
    assert (program["name"], program["unit"], len(steps)) == ("fit", "step", 30)
    assert steps[-1]["losses"][0]["source"] < 1e-4 < steps[0]["losses"][0]["port"]
    assert "Loss by step" in Path("report.html").read_text(encoding="utf-8")
    assert {x.name for x in Path().iterdir()} == {
        "src",
        "points.txt",
        "pyproject.toml",
        "report.html",
    }


def test_what_pytorch_does_not_repeat_is_no_fault_of_the_port(project, run_command):
    result = run_command("src", "--run", "fit.py clock", "--steps", 4, *EAGER)
    assert result.exit_code == 0
    assert "matches in part (2 steps compared)" in result.stdout
    assert "From step 3 on nothing is compared. PyTorch does not repeat" in result.stdout


def test_a_source_that_fails_is_compared_up_to_there(project, run_command):
    result = run_command("src", "--run", "fit.py fail", *EAGER)
    assert result.exit_code == 2
    assert "PyTorch failed after step 2: ValueError: no more" in result.stdout
    assert "src/fit.py:15" in result.stdout
    assert "matches (2 steps compared)" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--run", "fitt.py"], "src has no fitt.py"),
        (["--run", "bash fit.sh"], "does not begin with a .py file"),
        (["--run", ""], "does not begin with a .py file"),
        (["--run", "fit.py 'a"], "no closing quotation"),
        (["--run", "fit.py > log"], "no shell reads the command"),
        (["--run", "fit.py", "--input", "2x3"], "--run does not go with"),
        (["--model", "fit:model", "--steps", "2"], "--steps goes with --run"),
        (["--run", "fit.py", "--port", "empty"], "has no fit.py; convert again"),
    ],
)
def test_a_wrong_command_is_refused(project, run_command, arguments, message):
    Path("empty").mkdir()
    result = run_command("src", *arguments)
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_recording_is_replayed_without_the_source(port_of, run_command):
    port = port_of()
    source = shutil.copytree(port.source, Path("src"))
    result = run_command(source, "--run", "by_hand.py", "--steps", 3, "--record", "run.zip")
    assert (result.exit_code, "Recorded 1 run in run.zip" in result.stdout) == (0, True)
    shutil.rmtree(source)
    replay = ("--replay", "run.zip", "--port", port.folder, *EAGER)
    assert run_command(*replay).exit_code == 0
    line = port.edit("by_hand.py", "0.1 *", "0.2 *")
    result = run_command(*replay)
    assert result.exit_code == 1
    assert "In step 1 the update is at fault: layer.weight changes by another" in result.stdout
    assert "source  by_hand.py:21: weight -= 0.1 * weight.grad" in result.stdout
    assert f"port    port/by_hand.py:{line}:" in result.stdout


DAMAGE = {
    "not inside the port": lambda run: run["launch"].update(script="../outside.py"),
    "more than plain words": lambda run: run["launch"].update(arguments=["--x=open('a')"]),
    "if you trust it": lambda run: run["launch"].update(environment={"LD_PRELOAD": "x"}),
    "has no first value": lambda run: run["steps"][0]["observations"].pop(0),
    "has no line": lambda run: run["steps"][1].update(lines=[]),
    "not an array's name": lambda run: run["steps"][0].update(draws="../x"),
    "has no steps": lambda run: run.update(steps=[]),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_bad_recording_is_refused(port_of, run_command, message):
    port = port_of()
    session = port.session("by_hand.py", steps=3)
    write_recording(Path("run.zip"), {"models": [], "runs": [session.run]}, session.bench.store)
    with zipfile.ZipFile("run.zip") as good, zipfile.ZipFile("bad.zip", "w") as bad:
        index = json.loads(good.read(INDEX))
        DAMAGE[message](index["runs"][0])
        for name in good.namelist():
            bad.writestr(name, json.dumps(index) if name == INDEX else good.read(name))
    result = run_command("--replay", "bad.zip", "--port", port.folder)
    assert result.exit_code == 2
    assert message in result.stderr

"""The command as users run it."""

import json
import shutil
import sys
import venv
from pathlib import Path

import pytest

from ms_port.transpiler.commands.port_folders import find_folders
from ms_port.transpiler.settings import Settings

NET = ("--model", "net:Net()", "--input", "3x3x6x6")
SETTINGS = """
[tool.ms-port]
source = ["src"]
output = "port"
mode = "pynative"

[[tool.ms-port.verify]]
name = "whole"
model = "net:Net()"
inputs = ["3x3x6x6"]

[[tool.ms-port.verify]]
model = "src/awkward.py:Language()"
inputs = ["awkward:batch()"]
inference = true
"""


def test_help_says_that_code_runs(command):
    assert "RUNS YOUR CODE" in command("--help").stdout


def test_a_package_is_converted_when_it_has_no_port(command):
    Path("src/__init__.py").touch()
    Path("src/wide.py").write_text("from .net import Net\nfrom src.net import Stem\n")
    before = set(Path().rglob("*"))
    result = command(
        "src",
        "--model",
        "src.wide:Net()",
        *NET[2:],
        "--mode",
        "pynative",
        "--report",
        "report.html",
    )
    assert result.exit_code == 0, result.output
    assert "A temporary port matches" in result.stdout
    assert set(Path().rglob("*")) - before == {Path("report.html")}
    assert "stem.norm" in Path("report.html").read_text()


def test_the_settings_list_models_to_record_and_replay(command, port):
    Path("pyproject.toml").write_text(SETTINGS)
    port.edit("momentum=0.1", "momentum=0.9")
    direct = command()
    assert direct.exit_code == 1
    assert "stem.norm (BatchNorm2d) is left with a different buffer in train mode." in direct.stdout
    assert "source  src/net.py:12: self.norm = nn.BatchNorm2d(" in direct.stdout
    assert "differs for 1 model; matches for 1 model" in direct.stdout

    assert command("--record", "run.zip", "--mindspore-python", "absent").exit_code == 0
    shutil.rmtree("src")
    Path("pyproject.toml").unlink()
    options = ("--mode", "pynative", "--torch-python", "absent", "--format", "json")
    replayed = command("--replay", "run.zip", "--port", "port", *options, "--report", "report.html")
    data = json.loads(replayed.stdout)
    assert (replayed.exit_code, data["version"], data["status"]) == (1, 1, "differ")
    assert [model["status"] for model in data["models"]] == ["differ", "match"]
    assert data["models"][0]["modes"][0]["culprit"]["source"]["line"] == 12
    assert "stem.norm" in Path("report.html").read_text()


@pytest.mark.parametrize(
    ("paths", "named", "port", "source"),
    [
        (["src"], None, "src_ms", "src"),
        (["src/net.py"], None, "src_ms", "src"),
        (["."], None, "src_ms", "src"),
        (["."], None, "mindspore_port", "."),
        (["src"], None, "src/net_ms", "src"),
        (["."], "elsewhere", "elsewhere", "src"),
    ],
)
def test_the_port_on_disk_is_found(command, paths, named, port, source):
    file = Path("src/net.py").resolve()
    ported = Path(port, file.relative_to(Path(source).resolve()))
    ported.parent.mkdir(parents=True)
    ported.touch()
    found = find_folders(list(map(Path, paths)), [file], named and Path(named), Settings())
    assert (found.source, found.port) == (Path(source).resolve(), Path(port).resolve())


def test_a_bare_run_checks_the_edited_port(command, port):
    Path("pyproject.toml").write_text(
        "[[tool.ms-port.verify]]\nname = 'net'\nmodel = 'net:Net()'\ninputs = '3x3x6x6'\n"
    )
    port.edit("y = x * gate", "y = x + gate")
    port.folder.rename("src_ms")
    result = command("--mode", "pynative")
    assert result.exit_code == 1
    assert "of the port is not as `convert` writes it: y = x + gate" in result.stdout
    assert "The port in src_ms differs" in result.stdout
    assert "they have 'net'" in command("--model", "nett").stderr


def test_a_missing_framework(command, port):
    venv.create("bare", symlinks=sys.platform != "win32")
    python = Path("bare/bin/python")
    result = command(
        "src", *NET, "--port", "port", "--torch-python", python, "--mindspore-python", python
    )
    assert result.exit_code == 2
    assert "bare/bin/python has no " in result.stderr
    assert "--torch-python" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "name a model"),
        (NET[:2], "has no inputs"),
        (("--model", "Net()", *NET[2:]), "a module, a colon and an expression"),
        (("--model", "net:Net(", *NET[2:]), "is not a Python expression"),
        (("--model", "absent:Net()", *NET[2:]), "src has no module absent"),
        ((*NET, "--torch-python", "absent"), "cannot start absent"),
        ((*NET, "--record", "src/net.py"), "exists and is not a recording"),
        ((*NET, "--checkpoint", "src/net.py"), "net.py"),
        ((*NET, "--replay", "src/net.py"), "holds its own inputs"),
        (("--replay", "src/net.py"), "is not a whole recording"),
    ],
)
def test_a_wrong_command(command, arguments, message):
    result = command("src", *arguments)
    assert result.exit_code == 2
    assert message in result.stderr
    assert "ms-port itself failed" not in result.stderr


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("inputs = ['2']", "needs `model`"),
        ("model = 'a:b()'\ninput = ['2']", "did you mean 'inputs'"),
        ("model = 'a:b()'\ninputs = [2]", "must be a list of strings"),
        ("model = 'a:b()'\ntolerance = 0", "must be a positive number"),
        ("model = 'a:b()'\n[[tool.ms-port.verify]]\nmodel = 'a:b()'", "its own `name`"),
    ],
)
def test_wrong_settings(command, table, message):
    Path("pyproject.toml").write_text(f"[[tool.ms-port.verify]]\n{table}\n")
    result = command()
    assert result.exit_code == 2
    assert "pyproject.toml: [tool.ms-port] `verify` entry" in result.stderr
    assert message in result.stderr

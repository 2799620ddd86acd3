"""Every command takes notebooks."""

import base64
import gzip
import json
import re
from pathlib import Path

import pytest

from parity.notebooks import MARKDOWN, notebook, sources

CELLS = (MARKDOWN, "import torch", "x = torch.sigmoid(x)\ny = torch.nope(x)")


@pytest.fixture
def line(project):
    """Of the unsupported call, in the notebook's file."""
    Path("n.ipynb").write_bytes(notebook(*CELLS))
    return project.read("n.ipynb").partition("torch.nope")[0].count("\n") + 1


def test_each_format_gives_the_files_line_and_the_cell(project, line):
    def check(name):
        return project.run("check", "--force-exclude", "n.ipynb", "--format", name).stdout

    place = "(cell 3, line 2)"
    assert check("text").startswith(f"n.ipynb:{line}:10: MP101")
    assert check("text").endswith(f"{place}\n")
    assert f"line={line},col=10" in check("github") and place in check("github")
    [finding] = json.loads(check("json"))["findings"]
    assert (finding["line"], finding["cell"], finding["cell_line"]) == (line, 3, 2)
    [result] = json.loads(check("sarif"))["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["region"]["startLine"] == line
    assert result["message"]["text"].endswith(place)


def test_a_baseline_survives_moved_cells_and_another_layout(project, line):
    assert project.codes("--baseline", "known.json", "--update-baseline") == []
    Path("n.ipynb").write_bytes(notebook("a = 1", *CELLS, "torch.nope(2)", indent=None))
    assert project.run("check", "--baseline", "known.json").stdout.endswith("(cell 5, line 1)\n")
    assert project.codes("--baseline", "known.json") == ["MP101"]


def test_diff_in_place_and_sync_agree(project, line):
    project.git("add", ".")
    project.git("commit", "-m", "Start")
    project.run("sync", ".", "--out", "../synced")
    port = project.read("../synced/n.ipynb")
    assert "ops.sigmoid" in sources(port)[2]
    Path("../change.diff").write_bytes(project.run("convert", ".", "--diff").stdout_bytes)
    assert project.run("convert", ".", "--in-place").exit_code == 0
    assert project.read("n.ipynb") == port
    project.git("apply", "--reverse", "../change.diff")
    assert Path("n.ipynb").read_bytes() == notebook(*CELLS)


def test_the_report_lists_cells_as_python(project, line):
    project.run("check", "--report", "report.html")
    [packed] = re.findall(r"H4sI[\w+/=]+", project.read("report.html"))
    listing = json.loads(gzip.decompress(base64.b64decode(packed)))
    lines = {row[0]: "".join(piece[1:] for piece in row[2]) for row in listing["rows"]}
    assert lines[1] == "# %% cell 2"
    assert lines[listing["findings"][0]["row"]] == "y = torch.nope(x)"


def test_the_reason_for_the_tape_names_its_cell(project):
    Path("n.ipynb").write_bytes(notebook("import torch", "x = 1\ng = torch.autograd.grad(y, x)"))
    output = project.run("convert", "n.ipynb").output
    assert "the program calls `torch.autograd.grad` (cell 2, line 2)" in output

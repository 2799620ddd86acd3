"""What `convert` says, and what it refuses before it starts."""

from pathlib import Path

from parity.notebooks import notebook

SIGMOID = "import torch\ny = torch.sigmoid(x)\n"


def test_many_findings_are_counted_by_code(project):
    project.write("src/a.py", "import torch\n" + "torch.nope()\n" * 30 + "import einops\n")
    project.write("src/z.py", "def f(:\n")
    lines = project.run("convert", "src").stdout.splitlines()
    assert lines[1] == "32 places in 2 files need a person:"
    assert lines[2].startswith("  src/z.py:1:1: MP601")
    assert lines[3].startswith("  src/a.py:2:1: MP101")
    assert lines[4].startswith("    and 29 more of MP101: ")
    assert lines[5].startswith("  src/a.py:32:")
    assert "ms-port check" in lines[6]


def test_a_folder_of_the_source_is_not_taken_for_the_port(project):
    project.write("train.py", SIGMOID)
    project.write("models/net.py", SIGMOID)
    before = project.files()
    assert "such as models/net.py" in project.refusal("convert", ".", "--out", "models")
    assert project.files() == before


def test_a_report_never_replaces_a_notebook(project):
    project.write("a.py", SIGMOID)
    Path("n.ipynb").write_bytes(notebook(SIGMOID))
    before = project.files()
    assert "report.html" in project.refusal("check", "--report", "n.ipynb", "a.py")
    assert project.files() == before


def test_a_package_that_only_the_port_needs_is_named(project):
    project.write("src/a.py", SIGMOID)
    assert "pip install" not in project.run("convert", "src").stdout
    project.write("src/b.py", "from torch.utils import tensorboard\ntensorboard.SummaryWriter()\n")
    assert "the port needs: pip install tensorboardX" in project.run("convert", "src").stdout

"""Ports and baselines from the release that kept no digests and read only .py files."""

import json
from pathlib import Path

import pytest

from ms_port.transpiler.output import contents, unrecorded
from parity.notebooks import notebook

MODEL = "import torch\nclass Net(torch.nn.Module): pass\n"
UNKNOWN = "import torch\ny = torch.nope(1)\n"
OLDER_CELL = "class Cell: pass\n"
OLD_BASELINE = """{"version": 1, "findings": [
  {"path": "a.py", "code": "MP101", "source": "y = torch.nope(1)", "count": 1}
]}
"""


@pytest.fixture
def old_port(project, monkeypatch):
    """Its notebook is a copy, and its support package is out of date."""
    project.write("src/a.py", MODEL)
    project.run("convert", "src")
    Path("src_ms/.ms-port.json").unlink()
    project.write("src_ms/ms_support/cell.py", OLDER_CELL)
    package = project.read("src_ms/ms_support/__init__.py")
    project.write("src_ms/ms_support/__init__.py", package.replace(".core", ".cell"))
    monkeypatch.setattr(unrecorded, "EARLIER_MODULES", (contents.digest_of(OLDER_CELL.encode()),))
    for folder in ("src", "src_ms"):
        Path(folder, "n.ipynb").write_bytes(notebook(UNKNOWN))


def test_copied_notebooks_and_an_unedited_support_package_are_renewed(project, old_port):
    assert "Kept" not in project.run("convert", "src").stdout
    assert "ms_support.unsupported" in project.read("src_ms/n.ipynb")
    assert '"unsupported"' in project.read("src_ms/ms_support/__init__.py")
    assert not (project.root / "src_ms/ms_support/cell.py").exists()


@pytest.mark.parametrize("module", ["cell.py", "__init__.py"])
def test_an_edited_support_package_is_kept_whole(project, old_port, module):
    name = f"src_ms/ms_support/{module}"
    project.write(name, f"{project.read(name)}mine = 1\n")
    assert "may fail until src_ms/ms_support is renewed" in project.run("convert", "src").stdout
    assert project.read(name).endswith("mine = 1\n")
    assert project.read("src_ms/ms_support/cell.py").startswith(OLDER_CELL)


def test_a_deleted_support_package_comes_back_with_what_kept_files_use(project):
    project.write("src/a.py", MODEL)
    project.write("src_ms/a.py", "import ms_support\ny = ms_support.call_std(ms_support.nope)\n")
    project.run("convert", "src")
    assert "def call_std(" in project.read("src_ms/ms_support/adapters.py")
    assert "nope" not in project.read("src_ms/.ms-port.json")


def test_an_old_baseline_passes_what_it_could_not_hold_until_it_is_updated(project):
    project.settings('baseline = "known.json"')
    project.write("known.json", OLD_BASELINE)
    project.write("a.py", UNKNOWN)
    project.write("requirements.txt", "torch\n")
    project.write("setup.py", "setup(install_requires=['torch'])\n")
    Path("n.ipynb").write_bytes(notebook(UNKNOWN))
    result = project.run("check")
    assert (result.exit_code, result.stdout) == (0, "")
    assert "Passed over 3 findings" in result.stderr
    project.write("b.py", UNKNOWN)
    assert project.codes() == ["MP101"]
    assert project.codes("b.py", "--update-baseline") == project.codes() == []

    assert project.codes("--update-baseline") == []
    assert len(json.loads(project.read("known.json"))["findings"]) == 5
    project.write("requirements.txt", "torch\ntorchvision\n")
    assert project.codes() == ["MP607"]

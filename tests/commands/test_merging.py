"""`convert --merge` brings changes into edited files, and no edit is ever lost."""

import json
import re
import shutil
from pathlib import Path

import pytest

import ms_port
from ms_port.transpiler.output import updating
from parity.notebooks import notebook
from parity.places import FIXTURES

SOURCE = """\
import torch


def first(x):
    return torch.sigmoid(x)


def second(x):
    return torch.einsum("ii", x)


def third(x):
    return torch.sin(x)
"""


@pytest.fixture(autouse=True)
def port(project):
    project.write("src/a.py", SOURCE)
    project.write("src/requirements.txt", "torch\nrich\nscipy\ntqdm\n")
    project.run("convert", "src")
    return project.root / "src_ms"


def change(name, old, new):
    data = Path(name).read_bytes()
    assert data.count(old.encode()) == 1, data
    Path(name).write_bytes(data.replace(old.encode(), new.encode()))


def convert(project, *options, status=0):
    result = project.run("convert", "src", *options)
    assert result.exit_code == status, result.output
    return result.stdout


def saved(output):
    return Path(re.search(r"it is in (.*)", output)[1]).read_text()


def test_edit_change_of_source_merge_and_conflict(project):
    change("src_ms/a.py", "def first(x):", "def first(x):  # tuned")
    edited = project.read("src_ms/a.py")
    change("src/a.py", "torch.sin(x)", "torch.cumprod(x, 0)")
    assert "add --merge" in convert(project)
    assert project.read("src_ms/a.py") == edited

    assert saved(convert(project, "--merge")) == edited
    convert(project, "--out", "fresh")
    fresh = project.read("fresh/a.py")
    assert project.read("src_ms/a.py") == fresh.replace("first(x):", "first(x):  # tuned")
    assert project.read("src_ms/ms_support/math.py") == project.read("fresh/ms_support/math.py")
    again = convert(project, "--merge")
    assert "no file changed" in again and "a.py: edited\n" in again

    merged = project.read("src_ms/a.py")
    change("src/a.py", "def first(x):", "def first(x, y):")
    said = convert(project, "--merge", status=1)
    conflicted = project.read("src_ms/a.py")
    markers = (
        "<<<<<<< edited\ndef first(x):  # tuned\n=======\ndef first(x, y):\n>>>>>>> converted now\n"
    )
    line = conflicted[: conflicted.index(markers)].count("\n") + 1
    assert f"1 conflict to resolve, between <<<<<<< and >>>>>>>:\n  src_ms/a.py:{line}\n" in said
    assert saved(said) == merged

    change("src/a.py", "def third(x):", "def last(x):")
    assert f"src_ms/a.py:{line}" in convert(project, "--merge", status=1)
    assert project.read("src_ms/a.py") == conflicted
    assert '"einsum"' in project.read("src_ms/ms_support/__init__.py")

    change("src_ms/a.py", markers, "def first(x, y):  # tuned\n")
    convert(project, "--merge")
    convert(project, "--out", "fresh")
    assert project.read("src_ms/a.py") == project.read("fresh/a.py").replace("y):", "y):  # tuned")
    copies = {path.read_text() for path in Path("src_ms/.ms-port/edits").rglob("a.py.orig")}
    assert copies >= {edited, merged}


def test_a_change_in_how_it_converts_is_merged_too(project):
    change("src_ms/a.py", "def first(x):", "def first(x):  # tuned")
    project.write("mine.toml", 'version = 1\n["torch.sin"]\nsignature = "(x)"\nto = "ops.cos(x)"\n')
    project.settings('rules = ["mine.toml"]')
    assert "now converts differently" in convert(project)
    convert(project, "--merge")
    assert all(text in project.read("src_ms/a.py") for text in ("# tuned", "ops.cos(x)"))


def test_a_clone_with_other_line_ends_merges_and_keeps_them(project, monkeypatch):
    change("src_ms/a.py", "def first(x):", "def first(x):  # tuned")
    Path("src_ms/a.py").chmod(0o755)
    project.git("add", ".")
    project.git("commit", "-m", "Port")
    project.git("clone", "-c", "core.autocrlf=true", ".", "../clone")
    monkeypatch.chdir("../clone")
    change("src/a.py", "def third", "def last")
    convert(project, "--merge")
    data = Path("src_ms/a.py").read_bytes()
    assert b"# tuned\r\n" in data and b"def last" in data and data.count(b"\n") == data.count(b"\r")
    assert Path("src_ms/a.py").stat().st_mode & 0o100
    assert "edits" not in project.git("-C", "../clone", "status", "--short", "-uall").stdout


def test_requirements_and_notebooks_are_merged(project):
    cells = ["import torch", "x = 1", "y = 2", "z = torch.sin(x)"]
    Path("src/n.ipynb").write_text(json.dumps(json.loads(notebook(*cells)), indent=1))
    convert(project)
    change("src_ms/requirements.txt", "torch", "mindspore")
    change("src/requirements.txt", "tqdm", "tqdm>=4")
    change("src_ms/n.ipynb", "x = 1", "x = 10")
    change("src/n.ipynb", "z =", "w =")
    assert "Merged 2 files" in convert(project, "--merge")
    assert project.read("src_ms/requirements.txt") == "mindspore\nrich\nscipy\ntqdm>=4\n"
    text = json.dumps(json.loads(project.read("src_ms/n.ipynb")))
    assert "x = 10" in text and "w =" in text


def test_an_edited_support_file_is_merged_and_the_rest_renewed(project):
    change("src_ms/ms_support/math.py", "def einsum(", "# tuned\ndef einsum(")
    project.write("src/b.py", "import torch\nf = torch.linalg.eigh, torch.nn.Sequential\n")
    assert "add --merge" in convert(project)
    assert not Path("src_ms/ms_support/nn.py").exists()
    convert(project, "--merge")
    convert(project, "--out", "fresh")
    for file in Path("fresh/ms_support").iterdir():
        assert (
            project.read(f"src_ms/ms_support/{file.name}").replace("# tuned\n", "")
            == file.read_text()
        )
    assert "# tuned" in project.read("src_ms/ms_support/math.py")


def test_a_port_of_the_first_release_has_no_base(project):
    shutil.copytree(FIXTURES / "released/project", ".", dirs_exist_ok=True)
    shutil.unpack_archive(FIXTURES / "released/port.tar.xz", filter="data")
    change("port/model.py", "class Net", "# tuned\nclass Net")
    change("src/model.py", "self.shift\n", "self.shift * 2\n")
    edited = project.read("port/model.py")
    for options in ((), ("--merge",)):
        said = convert(project, *options)
        assert "cannot be merged, for want of a stored base:\n  port/model.py\n" in said
        assert "add --merge" not in said
    assert project.read("port/model.py") == edited


def test_a_damaged_base_is_no_base(project, port):
    change("src_ms/a.py", "def first(x):", "def first(x):  # tuned")
    change("src/a.py", "def third", "def last")
    for base in (port / ".ms-port/bases").iterdir():
        base.write_bytes(base.read_bytes()[:-9])
    assert "cannot be merged" in convert(project, "--merge")
    assert "def third" in project.read("src_ms/a.py")


def test_bases_that_no_file_needs_are_removed(project, port):
    count = len(list((port / ".ms-port/bases").iterdir()))
    change("src/a.py", "def third", "def last")
    convert(project)
    assert len(list((port / ".ms-port/bases").iterdir())) == count


def test_an_interrupted_merge_still_counts_as_edited(project, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    change("src_ms/a.py", "def first(x):", "def first(x):  # tuned")
    change("src/a.py", "def third", "def last")
    with monkeypatch.context() as patch:
        patch.setattr(updating, "write_manifest", interrupt)
        convert(project, "--merge", status=130)
    merged = project.read("src_ms/a.py")
    assert "# tuned" in merged and "def last" in merged
    convert(project)
    convert(project, "--merge")
    assert project.read("src_ms/a.py") == merged


def test_without_git_nothing_is_written(project, monkeypatch):
    change("src_ms/a.py", "def first(x):", "def first(x):  # tuned")
    change("src/a.py", "torch.sin(x)", "torch.cumprod(x, 0)")
    before = project.files()
    monkeypatch.setenv("PATH", "")
    assert "merging needs git" in project.refusal("convert", "src", "--merge")
    assert project.files() == before


def test_the_python_api(project):
    change("src_ms/a.py", "def first(x):", "def first(x):  # tuned")
    change("src/a.py", "def first(x):", "def first(y):")
    outcome = ms_port.write_tree(ms_port.convert("src"), "src_ms", merge=True)
    assert outcome.changes["a.py"] == "merged"
    assert list(outcome.conflicts) == list(outcome.saved) == ["a.py"]

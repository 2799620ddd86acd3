"""`ms-port convert` and the Python API."""

import os
import pty
import subprocess
import sys

import pytest
from click.testing import CliRunner

import ms_port
from ms_port.cli import main
from parity.places import CHECKOUT
from parity.snippets import write_files

PROGRAM = "import torch\ny = torch.sigmoid(x)\n"
PORT = "from mindspore import ops\ny = ops.sigmoid(x)\n"


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_files(tmp_path / "src", {"a/b.py": PROGRAM, "data.txt": "kept", "c.py": "c = 1"})


def run(*arguments):
    return CliRunner().invoke(main, ["convert", *arguments])


def test_the_port_goes_beside_the_source(project):
    (project / "a/b.py").chmod(0o755)
    result = run("src")
    out = project.with_name("src_ms")
    assert result.exit_code == 0
    assert "Converted 1 use of torch in 1 of 2 files, written to src_ms/." in result.output
    assert "ms.set_context(mode=ms.GRAPH_MODE)" in result.output
    assert [(out / name).read_text() for name in ("a/b.py", "data.txt")] == [PORT, "kept"]
    assert os.access(out / "a/b.py", os.X_OK)
    assert (project / "a/b.py").read_text() == PROGRAM


def test_a_lone_file(project):
    assert run("src/a/b.py").exit_code == 0
    assert (project / "a/b_ms/b.py").read_text() == PORT


def test_in_place(project):
    assert run("src", "--in-place", "--force").exit_code == 0
    assert (project / "a/b.py").read_text() == PORT


def test_the_diff_applies_and_writes_nothing(project):
    patch = run("src", "--diff").stdout_bytes
    assert not project.with_name("src_ms").exists()
    subprocess.run(["git", "apply"], input=patch, cwd=project, check=True)
    assert (project / "a/b.py").read_text() == PORT


def test_an_output_folder_inside_the_input_is_not_converted_again(project):
    for _ in range(2):
        assert run("src", "--out", "src/out").exit_code == 0
    assert not (project / "out/out").exists()


def test_the_summary_says_where_a_person_is_needed(project):
    (project / "c.py").write_text("import torch\n\ny = torch.nope()\n")
    result = run("src")
    assert result.exit_code == 0
    assert "src/c.py:3:5: MP101 torch.nope has no MindSpore rule" in result.output


def test_a_file_that_cannot_be_converted_gives_status_1(project):
    (project / "c.py").write_text("def (:\n")
    assert run("src").exit_code == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing"], "does not exist"),
        (["src", "--diff", "--in-place"], "choose one of"),
        (["src", "--out", "src"], "use --in-place"),
        (["src/data.txt"], "no Python file"),
        (["src", "--device", "tpu"], "not one of"),
    ],
)
def test_a_command_that_cannot_run_gives_status_2(project, arguments, message):
    result = run(*arguments)
    assert (result.exit_code, message in result.output) == (2, True), result.output


def test_a_terminal_gets_a_progress_bar_and_no_framework_is_imported(project):
    program = (
        "import sys; sys.modules.update(torch=None, mindspore=None, numpy=None);"
        "from ms_port.cli import main; main(['convert', 'src'])"
    )
    ours, theirs = pty.openpty()
    subprocess.run([sys.executable, "-c", program], stderr=theirs, check=True)
    assert b"Converting  50%" in os.read(ours, 65536)


def test_the_users_code_is_never_run(project):
    (project / "c.py").write_text("import torch\nopen('ran', 'w')\n")
    run("src")
    assert not list(project.parent.rglob("ran"))


def test_the_api_gives_the_same_for_any_number_of_processes(project):
    write_files(project, {f"many/m{number}.py": PROGRAM for number in range(20)})
    alone, shared = (ms_port.convert(project, jobs=jobs) for jobs in (1, 2))
    assert [file.content for file in alone.files] == [file.content for file in shared.files]
    ms_port.write_tree(shared, "out")
    assert (project.parent / "out/many/m7.py").read_text() == PORT


def test_the_api_refuses_an_unknown_option():
    with pytest.raises(ms_port.PortError, match="unknown mode"):
        ms_port.Options(mode="eager")


def test_converting_a_port_changes_nothing(tmp_path):
    ms_port.write_tree(ms_port.convert(CHECKOUT / "examples/digits"), tmp_path)
    assert not any(file.changed for file in ms_port.convert(tmp_path).files)


def test_files_converted_one_at_a_time_share_one_support_package(project):
    files = {"d.py": "import torch\nf = torch.cumsum\n", "e.py": "import torch\nf = torch.einsum\n"}
    for name in files:
        path = write_files(project, {name: files[name]}) / name
        assert run(str(path), "--in-place", "--force").exit_code == 0
    provided = (project / "ms_support/__init__.py").read_text()
    for name in files:
        assert f'"{(project / name).read_text().split(".")[-1].strip()}"' in provided

"""Which files are read: .gitignore, environments, links, and what cannot be opened."""

import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ms_port
from ms_port.transpiler.source.files import find_files
from parity.snippets import write_files

TORCH = "import torch\ny = torch.sigmoid(x)\n"
PORT = "from mindspore import ops\ny = ops.sigmoid(x)\n"


def write(project, *names, **texts):
    write_files(project.root, {**dict.fromkeys(names, TORCH), **texts})


def sources(*paths):
    return list(ms_port.convert(paths, jobs=1).tree.sources)


def test_rules_come_from_every_level(project):
    write(project, *(f"src/{name}.py" for name in "a above local sub/above sub/b private".split()))
    project.write(".gitignore", "above.py\n/a.py")
    project.write("src/.gitignore", "/local.py")
    (project.root / "src/sub/.gitignore").write_bytes(b"\xef\xbb\xbf!above.py\r\n[z-a]\r\nb.py\r\n")
    project.write(".git/info/exclude", "private.py")
    project.write("../.gitignore", "*.py")
    assert sources("src") == ["a.py", "sub/above.py"]


_PATTERNS = st.builds(
    "{}{}{}".format,
    st.sampled_from(["", "", "!", "/", "!/"]),
    st.lists(
        st.sampled_from(["a", "b", "*", "**", "*.py", "a.py", "?"]), min_size=1, max_size=3
    ).map("/".join),
    st.sampled_from(["", "", "/"]),
)
_FILES = [
    f"{folder}{name}" for folder in ("", "a/", "b/", "a/b/", "a/a/") for name in ("a.py", "c")
]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(_PATTERNS, max_size=4), st.lists(_PATTERNS, max_size=2))
def test_what_is_ignored_is_what_git_ignores(outer, inner):
    with tempfile.TemporaryDirectory() as folder:
        rules = {".gitignore": "\n".join([*outer, "!/main.py"]), "a/.gitignore": "\n".join(inner)}
        root = write_files(folder, {**dict.fromkeys([*_FILES, "main.py"], ""), **rules})
        subprocess.run(["git", "init", "-q", "--template="], cwd=root, check=True)
        listing = ["git", "ls-files", "--others", "--exclude-per-directory=.gitignore"]
        tree = find_files([root])
        assert {*tree.sources, *tree.others} == {
            *subprocess.check_output(listing, cwd=root, text=True).split()
        }


def test_tracked_and_named_files_are_converted_whatever_the_patterns(project):
    write(project, "a.py", "b.py", "old/tracked.py", "old/new.py", "old/deep/c.py", "vendor/d.py")
    project.write(".gitignore", "b.py\nold/\nvendor/*")
    project.git("add", "-f", "old/tracked.py")
    assert sources(".") == ["a.py", "old/tracked.py"]
    assert sources(".", "b.py", "old/deep/c.py") == [
        "a.py",
        "b.py",
        "old/deep/c.py",
        "old/tracked.py",
    ]
    assert sources("old") == ["deep/c.py", "new.py", "tracked.py"]
    assert sources("vendor") == ["d.py"]
    project.write("old/deep/c.py", "import torch\ntorch.nope")
    assert (project.codes(), project.codes("old/deep/c.py")) == ([], ["MP101"])


def test_an_ignored_module_that_is_imported_is_converted(project):
    write(project, "local.py", "scratch.py", "gen/sub/__init__.py", "gen/b.py", "wandb/run/c.py")
    write_files(
        project.root,
        {
            ".gitignore": "local.py\nscratch.py\ngen/\nwandb/\nthird/\n_version.py",
            "main.py": "import wandb, local, gen, pkg",
            "gen/__init__.py": "import sys\nsys.path.append('third/x')\nimport far",
            "gen/data/table.csv": "1",
            "third/x/far.py": TORCH,
            "pkg/__init__.py": "from ._version import version",
            "pkg/_version.py": "version = 1",
        },
    )
    assert project.run("convert", ".", "--out", "../port").exit_code == 0
    for name in ("local.py", "gen/b.py", "gen/sub/__init__.py", "third/x/far.py"):
        assert project.read(f"../port/{name}") == PORT
    assert project.read("../port/pkg/_version.py") == "version = 1"
    assert project.read("../port/gen/data/table.csv") == "1"
    assert not (project.root / "../port/scratch.py").exists()
    assert ms_port.convert(".").tree.ignored == ("gen/data", "wandb")


def test_ignored_data_is_told_of_by_its_folder(project):
    write(
        project, "a.py", "runs/1/a.py", "best.pt", *(f"images/{n % 2}/{n}.jpg" for n in range(2100))
    )
    project.write(".gitignore", "runs/\n*.pt\n*.jpg")
    assert find_files([project.root]).ignored == ("best.pt", "images", "runs")


def test_environments_are_skipped(project):
    folders = "v conda x/site-packages node_modules old .ipynb_checkpoints env".split()
    write(project, *(f"{folder}/a.py" for folder in folders))
    write(project, "v/pyvenv.cfg", "conda/conda-meta/history", "old/bin/activate_this.py")
    tree = find_files([project.root])
    assert (tree.sources, tree.others) == (("env/a.py",), ())
    assert sources("x/site-packages") == ["a.py"]


def test_links(project):
    write(project, "src/a.py", "src/lib/b.py", "shared/deep/c.py", "data/plain.py")
    project.write("data/plain.py", "x = 1")
    links = {"loop": ".", "self.py": "self.py", "gone.py": "nowhere", "c.py": "../shared/deep/c.py"}
    links |= {"inner": "lib", "outer": "../shared", "data": "../data"}
    for name, target in links.items():
        (project.root / "src" / name).symlink_to(target)
    result = project.run("convert", "src")
    assert result.exit_code == 0, result.output
    assert "src/outer:1:1: MP605 this link leads to torch code" in result.output
    assert [project.read(f"src_ms/{name}") for name in ("c.py", "inner/b.py", "loop/a.py")] == [
        PORT
    ] * 3
    assert project.read("shared/deep/c.py") == TORCH
    assert project.codes("src") == ["MP605"]
    assert project.codes(".") == []


def test_pipes_and_sockets_are_never_opened(project):
    write(project, "src/a.py")
    for name in ("pipe.py", "pipe", ".gitignore", "requirements.txt"):
        os.mkfifo(f"src/{name}")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("src/socket.py")
        assert project.run("convert", "src").exit_code == 0
    assert {*os.listdir("src_ms")} <= {"a.py", ".ms-port", ".ms-port.json"}
    assert "not a regular file" in project.refusal("check", "src/pipe.py")


def test_what_cannot_be_opened_is_reported_and_the_rest_converts(project):
    write(project, "src/a.py", "src/b.py", "src/c.csv", "src/closed/d.py", "src/listed/e.py")
    for name, mode in {"b.py": 0, "c.csv": 0, "closed": 0, "listed": 0o400}.items():
        (project.root / "src" / name).chmod(mode)
    # Modes bind root only once it has given up its capabilities.
    as_user = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] * (os.getuid() == 0)
    command = [*as_user, sys.executable, "-c", "from ms_port.cli import main; main()"]
    result = subprocess.run([*command, "convert", "src"], capture_output=True, text=True)
    for name in ("b.py", "c.csv", "closed", "listed"):
        (project.root / "src" / name).chmod(0o700)
        assert f"src/{name}:1:1: MP604" in result.stdout, result.stderr
    assert (result.returncode, project.read("src_ms/a.py")) == (1, PORT)


@pytest.mark.parametrize("output_format", ["text", "json", "sarif", "github"])
def test_a_name_that_is_not_utf_8(project, output_format):
    name = os.fsdecode(b"\xd6\xd0\xce\xc4/\xff.py")
    project.write(f"src/{name}", "import torch\ntorch.nope")
    assert project.run("convert", "src").exit_code == 0
    assert "MP101" in project.read(f"src_ms/{name}")
    assert b"MP101" in project.run("check", "src", "--format", output_format).stdout_bytes
    assert project.codes("src", "--baseline", "known.json", "--update-baseline") == []


def test_checking_just_a_file_that_is_too_large(project):
    project.write("big.py", "#" * 4_000_001)
    assert project.codes("big.py", "--report", "report.html") == ["MP603"]


def test_scripts_and_stubs(project):
    stub = (
        "import torch\nclass Net(torch.nn.Module):\n    def forward(self, x: torch.Tensor): ...\n"
    )
    files = {"bin/train": f"#!/usr/bin/env python3\n{TORCH}", "bin/run": f"#!/bin/sh\n{TORCH}"}
    files |= {"bin/train.py": TORCH, "gui.pyw": TORCH, "lib/net.pyi": stub, "lib/net.py": TORCH}
    write_files(project.root / "src", files)
    Path("src/bin/train").chmod(0o755)
    assert project.run("convert", "src").exit_code == 0
    assert project.read("src_ms/bin/train") == f"#!/usr/bin/env python3\n{PORT}"
    assert os.access("src_ms/bin/train", os.X_OK)
    assert project.read("src_ms/bin/run") == files["bin/run"]
    assert {
        project.read(f"src_ms/{name}") for name in ("bin/train.py", "gui.pyw", "lib/net.py")
    } == {PORT}
    assert project.read("src_ms/lib/net.pyi") == (
        "import mindspore as ms\nimport ms_support\n"
        "class Net(ms_support.Cell):\n    def construct(self, x: ms.Tensor): ...\n"
    )

"""Files that are not converted are copied, or linked where that is allowed."""

import errno
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from ms_port.transpiler.output import data_files

SIGMOID = "import torch\ny = torch.sigmoid(x)\n"


@pytest.fixture(autouse=True)
def port(project):
    project.write("src/main.py", SIGMOID)
    return project.root / "src_ms"


@pytest.fixture
def low_limits(monkeypatch):
    for name, value in {"MOST_FILES": 20, "_FILES_WORTH_A_LINK": 2, "LARGEST_COPY": 100}.items():
        monkeypatch.setattr(data_files, name, value)


def convert(project, *options):
    result = project.run("convert", "src", "--link", "src", *map(str, options))
    assert result.exit_code == 0, result.output
    return result.stdout


def links_in(port):
    paths = (Path(top, name) for top, folders, files in os.walk(port) for name in folders + files)
    return sorted(path.relative_to(port).as_posix() for path in paths if path.is_symlink())


def images(project, folder, count):
    for number in range(count):
        project.write(f"src/{folder}/{number}.png", "image")


@pytest.mark.parametrize("gitignore", ["", "data/\n", "*.bin\n*.txt\n"])
def test_small_files_are_copied_and_huge_ones_linked(project, port, gitignore):
    project.write(".gitignore", gitignore)
    project.write("src/data/small.txt", "small")
    (project.root / "src/data/small.txt").chmod(0o640)
    (project.root / "src/data/logs").mkdir()
    with open("src/data/huge.bin", "wb") as file:
        file.truncate(50 << 30)
    assert "change the original:\n  src_ms/data/huge.bin\n" in convert(project)
    assert "no file changed" in convert(project)
    moved = project.root.rename(project.root.with_name("moved")) / "src_ms"
    assert links_in(moved) == ["data/huge.bin"]
    assert (moved / "data/huge.bin").stat().st_size == 50 << 30
    assert (moved / "data/small.txt").stat().st_mode & 0o777 == 0o640
    assert (moved / "data/logs").is_dir()


def test_copies_have_a_budget(project, port, monkeypatch):
    monkeypatch.setattr(data_files, "COPIED_IN_ALL", 10)
    for size in (3, 5, 7):
        project.write(f"src/{size}.txt", "x" * size)
    convert(project)
    assert links_in(port) == ["7.txt"]


@pytest.mark.usefixtures("low_limits")
@pytest.mark.parametrize("gitignore", ["", "data/\n"])
def test_the_deepest_crowded_folder_is_linked(project, port, gitignore):
    project.write(".gitignore", gitignore)
    project.write("src/data/labels.txt", "labels")
    for label in range(5):
        images(project, f"data/train/{label}", 5)
    convert(project)
    assert links_in(port) == ["data/train"]
    assert project.read("src_ms/data/train/4/4.png") == "image"


@pytest.mark.usefixtures("low_limits")
@pytest.mark.parametrize("name", ["prepare.py", "best.pth"])
def test_a_folder_with_code_or_a_checkpoint_is_never_linked(project, port, name):
    project.write(f"src/run/{name}", SIGMOID)
    images(project, "run/many", 18)
    images(project, "run/few", 5)
    convert(project)
    assert links_in(port) == ["run/many"]


@pytest.mark.usefixtures("low_limits")
def test_a_folder_goes_from_copy_to_link_and_back(project, port):
    images(project, "data", 3)
    convert(project)
    images(project, "data", 30)
    project.write("src_ms/data/mine.txt", "mine")
    assert "src_ms/data: a folder with files of its own" in convert(project, "--force")
    assert len(os.listdir(port / "data")) == 4
    (port / "data/mine.txt").unlink()
    convert(project)
    assert links_in(port) == ["data"]
    project.write("src/data/prepare.py", SIGMOID)
    convert(project)
    assert links_in(port) == []
    assert project.read("src/data/prepare.py") == SIGMOID
    assert len(os.listdir(port / "data")) == len(os.listdir("src/data")) == 31


@pytest.mark.usefixtures("low_limits")
def test_a_port_inside_an_ignored_folder_does_not_hold_itself(project):
    project.write(".gitignore", "build/\n")
    project.write("src/build/generated.py", SIGMOID)
    images(project, "build", 30)
    for _ in range(2):
        said = convert(project, "--out", "src/build/port")
    assert "Left out 1 Python file that git ignores:\n  src/build/generated.py\n" in said
    assert len(os.listdir("src/build/port/build")) == 30


@pytest.mark.usefixtures("low_limits")
def test_a_copy_of_a_large_file_is_as_good_as_a_link(project, port):
    project.write("src/large.bin", "x" * 200)
    port.mkdir()
    shutil.copy2("src/large.bin", port)
    assert "large.bin" not in convert(project)
    assert links_in(port) == []


@pytest.mark.usefixtures("low_limits")
def test_saving_a_checkpoint_in_the_port_leaves_the_original(project, port):
    from ms_port.transpiler.support.checkpoints.saving import save

    project.write(".gitignore", "checkpoint/\n")
    project.write("src/checkpoint/ckpt.pth", "PyTorch" * 100)
    convert(project)
    assert links_in(port) == ["checkpoint/ckpt.pth"]
    save({"epoch": 3}, port / "checkpoint/ckpt.pth")
    assert Path("src/checkpoint/ckpt.pth").read_bytes() == b"PyTorch" * 100
    assert "src_ms/checkpoint/ckpt.pth: the port's own data" in convert(project, "--force")
    assert links_in(port) == []


def test_links_inside_stay_inside_and_links_out_still_resolve(project):
    project.write("src/pkg/a.py", SIGMOID)
    project.write("shared/words.txt", "words")
    targets = {
        "alias": "pkg",
        "absolute": project.root / "src/pkg",
        "pkg/up": "..",
        "out": "../shared",
        "far": project.root / "shared/words.txt",
        "loop": "loop",
        "dangling": "later.txt",
    }
    for name, target in targets.items():
        (project.root / "src" / name).symlink_to(target)
    port = project.root / "deep/er/port"
    assert "original:\n  deep/er/port/far\n  deep/er/port/out\n" in convert(project, "--out", port)
    assert "no file changed" in convert(project, "--out", port)
    assert links_in(port) == sorted(targets)
    inside = [(port / name).resolve() for name in ("alias", "absolute", "pkg/up", "dangling")]
    assert inside == [port / "pkg", port / "pkg", port, port / "later.txt"]
    assert (port / "out/words.txt").read_text() == (port / "far").read_text() == "words"


@pytest.mark.usefixtures("low_limits")
def test_where_links_are_not_allowed_everything_is_copied(project, port, monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.EPERM, "Operation not permitted")

    project.write("src/large.bin", "x" * 200)
    images(project, "data", 30)
    (project.root / "src/alias.bin").symlink_to("large.bin")
    (project.root / "src/up").symlink_to(".")
    monkeypatch.setattr(Path, "symlink_to", refuse)
    said = convert(project)
    assert "Links are not allowed in src_ms" in said
    assert "no copy can stand for:\n  src/up\n" in said
    assert project.read("src_ms/alias.bin") == project.read("src_ms/large.bin") == "x" * 200
    assert len(os.listdir(port / "data")) == 30


@pytest.mark.usefixtures("low_limits")
def test_sync_copies_what_git_tracks_however_large(project, port):
    project.write("src/large.bin", "x" * 200)
    project.git("add", ".")
    project.run("sync", "src")
    assert (links_in(port), project.read("src_ms/large.bin")) == ([], "x" * 200)


def test_a_diff_with_lone_carriage_returns_applies(project):
    Path("src/main.py").write_bytes(SIGMOID.replace("\n", "\r").encode())
    patch = project.run("convert", ".", "--diff").stdout_bytes
    subprocess.run(["git", "apply"], input=patch, check=True)
    assert b"ops.sigmoid(x)\r" in Path("src/main.py").read_bytes()

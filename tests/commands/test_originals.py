"""By default, nothing that a command or a running port writes can reach the user's files."""

import os
import shutil
from pathlib import Path

import pytest

from ms_port.transpiler.output import contents, data_files, originals

DATA = ["src/best.pt", "src/images/7.png", "shared/words.txt", "shared/deep/last.pt"]


@pytest.fixture(autouse=True)
def source(project, monkeypatch):
    """A large file, a crowded folder, and links of its own to a file and to a folder outside."""
    for name, value in {"MOST_FILES": 20, "LARGEST_COPY": 100}.items():
        monkeypatch.setattr(data_files, name, value)
    project.write("src/main.py", "import torch\ny = torch.sigmoid(x)\n")
    for name in (*DATA, *(f"src/images/{number}.png" for number in range(30))):
        project.write(name, "original" * 20)
    Path("shared/logs").mkdir()
    Path("src/words.txt").symlink_to("../shared/words.txt")
    Path("src/runs").symlink_to(project.root / "shared")


def convert(project, *options):
    result = project.run("convert", "src", *options)
    assert result.exit_code == 0, result.output
    return result.stdout


def links():
    return sorted(path.name for path in Path("src_ms").iterdir() if path.is_symlink())


def test_writing_anywhere_in_the_port_leaves_the_originals(project):
    before = project.files()
    assert "Linked" not in convert(project)
    assert "no file changed" in convert(project)
    for name in ("best.pt", "images/7.png", "words.txt", "runs/deep/last.pt"):
        assert project.read(f"src_ms/{name}") == "original" * 20
    for name in ("best.pt", "images/7.png", "words.txt", "runs/deep/last.pt", "runs/logs/new.txt"):
        Path("src_ms", name).write_text("written")
    assert {
        path: data for path, data in project.files().items() if "src_ms" not in path.parts
    } == before
    assert "best.pt: the port's own data" in convert(project, "--force")
    assert project.read("src_ms/best.pt") == "written"


def test_a_copy_follows_its_source_without_being_read_on_every_run(project, monkeypatch):
    convert(project)
    project.write("src/best.pt", "better" * 30)
    Path("src/images/3.png").unlink()
    assert "1 file removed, 1 file updated" in convert(project)
    assert project.read("src_ms/best.pt") == "better" * 30
    monkeypatch.setattr(contents.filecmp, "cmp", None)
    assert "no file changed" in convert(project)


@pytest.mark.parametrize(
    ("limit", "value", "named"),
    [
        ("MOST_BYTES", 1000, "src/images: 0 MiB in 30 files"),
        ("MOST_FILES", 25, "src/images: over 25"),
    ],
)
def test_what_is_too_large_to_copy_is_refused_until_a_link_is_allowed(
    project, monkeypatch, limit, value, named
):
    monkeypatch.setattr(originals, limit, value)
    monkeypatch.setattr(originals, "clone", lambda *_: False)
    refusal = project.refusal("convert", "src")
    assert named in refusal and "--link" in refusal and "best.pt" not in refusal
    assert not Path("src_ms").exists()
    assert "change the original:\n  src_ms/images\n" in convert(project, "--link", "src/images")
    assert "no file changed" in convert(project)
    assert links() == ["images"]
    Path("src_ms/images").unlink()
    project.refusal("convert", "src")
    Path("src_ms/images").symlink_to(project.root / "src/images")
    convert(project)


def test_the_setting_allows_links_too(project):
    project.settings('link = ["src/runs", "src/best.pt"]')
    convert(project)
    assert links() == ["best.pt", "runs", "words.txt"]


def test_a_file_system_that_shares_blocks_has_no_limit_on_size(project, monkeypatch):
    monkeypatch.setattr(originals, "MOST_BYTES", 0)
    for module in (originals, contents):
        monkeypatch.setattr(module, "clone", lambda old, new: bool(shutil.copyfile(old, new)))
    convert(project)
    assert links() == []


def test_what_cannot_be_written_is_linked(project, monkeypatch):
    access = os.access  # root may write anything, so modes would not do here

    def read_only_images(path, mode):
        return access(path, mode) and not (mode == os.W_OK and "images" in Path(path).parts)

    monkeypatch.setattr(os, "access", read_only_images)
    assert "Linked" not in convert(project)
    assert links() == ["images"]


def test_links_that_an_earlier_release_made_become_copies(project):
    convert(project, "--link", ".")
    manifest = project.read("src_ms/.ms-port.json").replace(', "allowed": true', "")
    project.write("src_ms/.ms-port.json", manifest.replace('"version": 3', '"version": 2'))
    before = {name: project.read(name) for name in DATA}
    convert(project)
    assert links() == []
    assert before == {name: project.read(name) for name in DATA}
    assert project.read("src_ms/images/7.png") == before["src/images/7.png"]


def test_a_link_to_a_folder_around_the_source_is_refused(project):
    Path("src/up").symlink_to("..")
    assert "src/up leads to a folder that holds it" in project.refusal("convert", "src")


@pytest.mark.parametrize("command", ["check", "convert", "verify"])
@pytest.mark.parametrize("name", ["src/best.pt", "index.html"])
def test_a_report_replaces_nothing_but_a_report(project, command, name):
    project.write("index.html", "<!doctype html>")
    before = project.files()
    assert "is not a report of ms-port's" in project.refusal(command, "src", "--report", name)
    assert project.files() == before


def test_a_report_replaces_an_empty_file_and_then_itself(project):
    project.write("out", "")
    for _ in range(2):
        assert project.run("check", "src", "--report", "out").exit_code == 0
    assert "porting report" in project.read("out")

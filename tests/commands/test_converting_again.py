"""`convert` into a port that is already there."""

import json
import os
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ms_port
from ms_port.transpiler.output import contents

SIGMOID = "import torch\ny = torch.sigmoid(x)\n"
TRUNC = "import torch\ny = torch.trunc(x)\n"
EINSUM = "import torch\nf = torch.einsum\n"
CUMSUM = "import torch\nf = torch.cumsum\n"
VERSION_1 = """\
{
 "version": 1,
 "files": [
  "a.py",
  "b.py",
  "old.py"
 ]
}
"""


def convert(project, *arguments):
    result = project.run("convert", *(arguments or ["src"]))
    assert result.exit_code == 0, result.output
    return result.stdout


def edit(project, name, line="# mine\n"):
    project.write(name, project.read(name) + line)
    return project.read(name)


def contents_of(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".ms-port" not in path.parts)
    return {path.relative_to(folder): path.read_bytes() for path in files}


def provides(project, user, package="src_ms/ms_support"):
    name = project.read(user).partition("f = ms_support.")[2].split()[0]
    return f'"{name}"' in project.read(f"{package}/__init__.py")


@pytest.fixture
def port(project):
    for name, text in {"a.py": SIGMOID, "sub/b.py": EINSUM, "notes.txt": "notes\n"}.items():
        project.write(f"src/{name}", text)
    convert(project)
    return project.root / "src_ms"


def test_only_what_differs_is_touched(project, port):
    def stamps():
        files = (path for path in port.rglob("*") if path.is_file())
        return {path: (path.stat().st_mtime_ns, path.stat().st_ino) for path in files}

    before = stamps()
    assert "no file changed" in convert(project)
    assert stamps() == before
    project.write("src/a.py", TRUNC)
    assert "1 file updated" in convert(project)
    assert "trunc" in project.read("src_ms/a.py")
    touched = {path.name for path, now in stamps().items() if now != before.get(path, now)}
    assert touched == {"a.py", ".ms-port.json"}


@pytest.mark.parametrize("name", ["a.py", "notes.txt", "ms_support/__init__.py"])
def test_an_edit_is_kept_until_forced(project, port, name):
    fresh, mine = contents_of(port), edit(project, f"src_ms/{name}")
    said = convert(project)
    assert f"src_ms/{name}: edited\n" in said
    assert "--force" in said
    assert project.read(f"src_ms/{name}") == mine
    assert "Kept" not in convert(project, "src", "--force")
    assert contents_of(port) == fresh


def test_an_edit_whose_source_changed_is_named_every_time(project, port):
    mine = edit(project, "src_ms/a.py")
    project.write("src/a.py", TRUNC)
    for _ in range(2):
        assert "src_ms/a.py: edited, and its source has changed too" in convert(project)
    assert project.read("src_ms/a.py") == mine
    (port / "a.py").unlink()
    assert "1 file added" in convert(project)


def test_an_edit_whose_port_changed_for_another_reason(project):
    project.write("src/base.py", "class Base: ...\n")
    project.write("src/a.py", "from base import Base\nclass A(Base):\n    def forward(self): ...\n")
    convert(project)
    edit(project, "src_ms/a.py")
    project.write("src/base.py", "import torch\nclass Base(torch.nn.Module): ...\n")
    assert "a.py: edited, and its source now converts differently" in convert(project)


def test_a_file_that_we_did_not_write_is_kept(project, port):
    project.write("src_ms/c.py", "mine\n")
    project.write("src/c.py", SIGMOID)
    assert "src_ms/c.py: differs, and there is no record" in convert(project)
    (project.root / "src/c.py").unlink()
    convert(project, "src", "--force")
    assert project.read("src_ms/c.py") == "mine\n"


def test_ports_of_deleted_sources_go_only_if_unedited(project, port):
    mine = edit(project, "src_ms/notes.txt")
    project.write("src_ms/sub/__pycache__/b.pyc", "")
    shutil.rmtree(project.root / "src/sub")
    (project.root / "src/notes.txt").unlink()
    assert "src_ms/notes.txt: its source is gone" in convert(project, "src", "--force")
    assert sorted(os.listdir(port)) == [".ms-port", ".ms-port.json", "a.py", "notes.txt"]
    assert project.read("src_ms/notes.txt") == mine


@pytest.mark.parametrize("part", ["src/a.py", "src/sub", "src/src", "other"])
def test_converting_a_part_leaves_the_rest(project, port, part):
    project.write("src/src/c.py", CUMSUM)
    project.write("other/d.py", CUMSUM)
    before = contents_of(port)
    for _ in range(2):
        convert(project, part, "--out", "src_ms")
    assert contents_of(port).keys() >= before.keys()
    assert provides(project, "src_ms/sub/b.py")


@pytest.mark.parametrize(("part", "out"), [("src/a.py", "src_ms"), ("src/sub", "src_ms/sub")])
def test_a_part_is_converted_as_it_would_be_with_the_whole(project, port, part, out):
    project.write("src/base.py", "import torch\nclass Base(torch.nn.Module): ...\n")
    convert(project)
    name = "a.py" if part.endswith(".py") else "sub/b.py"
    project.write(f"src/{name}", "from base import Base\nclass A(Base):\n  def forward(s): ...\n")
    project.write("src/notes.txt", "newer")
    assert "Kept" not in convert(project, part, "--out", out)
    assert "def construct" in project.read(f"src_ms/{name}")
    assert "In the port: 1 file updated." in convert(project)
    convert(project, "src", "--out", "fresh")
    assert contents_of(port) == contents_of(project.root / "fresh")


def test_another_folders_file_of_the_same_name_is_kept(project, port):
    project.write("other/a.py", TRUNC)
    assert "a.py: converted from another source folder" in convert(
        project, "other", "--out", "src_ms"
    )
    assert "sigmoid" in project.read("src_ms/a.py")


@pytest.mark.parametrize("user", ["sub/b.py", "mine.py"])
def test_files_that_stay_still_find_their_support_names(project, port, user):
    project.write(f"src_ms/{user}", project.read("src_ms/sub/b.py") + "# mine\n")
    project.write("src/sub/b.py", CUMSUM)
    convert(project)
    assert provides(project, f"src_ms/{user}")
    (port / user).unlink()
    convert(project)
    convert(project, "src", "--out", "fresh")
    assert contents_of(port) == contents_of(project.root / "fresh")


def test_a_support_package_that_moves_stays_for_an_edited_file(project):
    project.write("src/pkg/__init__.py", "")
    project.write("src/pkg/a.py", EINSUM)
    convert(project)
    edit(project, "src_ms/pkg/a.py")
    project.write("src/main.py", SIGMOID)
    convert(project)
    assert provides(project, "src_ms/pkg/a.py", "src_ms/pkg/ms_support")
    assert provides(project, "src_ms/pkg/a.py")


def test_an_edited_support_package_loses_nothing_and_says_what_it_lacks(project, port):
    edit(project, "src_ms/ms_support/__init__.py")
    before = contents_of(port)
    project.write("src/sub/b.py", CUMSUM)
    assert "__init__.py: edited, but the port needs a newer one" in convert(project)
    package = {name: data for name, data in before.items() if "ms_support" in str(name)}
    assert package and contents_of(port).items() >= package.items()


def test_modes_follow_the_source_unless_the_user_changed_them(project, port):
    (project.root / "src/sub/b.py").chmod(0o750)
    (port / "a.py").chmod(0o700)
    project.write("src/a.py", TRUNC)
    convert(project)
    assert [(port / name).stat().st_mode & 0o777 for name in ("sub/b.py", "a.py")] == [0o750, 0o700]
    assert "trunc" in project.read("src_ms/a.py")


def test_a_clone_with_other_line_ends_and_another_name(project, monkeypatch):
    for name in ("a.py", "b.py", "c.py", "d.py"):
        project.write(name, EINSUM)
    convert(project, ".", "--out", "port")
    assert str(project.root.parent) not in project.read("port/.ms-port.json")
    project.git("add", ".")
    project.git("commit", "-m", "Port")
    project.git("clone", "-c", "core.autocrlf=true", ".", "../clone")
    clone = project.root.parent / "clone"
    monkeypatch.chdir(clone)
    assert b"\r\n" in (clone / "port/ms_support/__init__.py").read_bytes()
    assert "no file changed" in convert(project, ".", "--out", "port")
    (clone / "port").rename(clone / "moved")
    (clone / "a.py").write_text(TRUNC)
    (clone / "b.py").unlink()
    assert "1 file removed, 1 file updated." in convert(project, ".", "--out", "moved")


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([b"a", b"\r", b"\n", b"\r\n"])), st.integers(1, 5))
def test_a_digest_ignores_crlf_wherever_the_chunks_end(pieces, size):
    data = b"".join(pieces)
    chunks = [data[start : start + size] for start in range(0, len(data), size)]
    assert contents._digest(chunks) == contents.digest_of(data)
    text = data.replace(b"\r", b"")
    assert contents.digest_of(text.replace(b"\n", b"\r\n")) == contents.digest_of(text)
    assert contents.digest_of(b"\0\r\n" + data) != contents.digest_of(b"\0\n" + data)


def test_a_port_without_a_manifest_is_adopted(project, port):
    (port / ".ms-port.json").unlink()
    mine = edit(project, "src_ms/notes.txt")
    said = convert(project)
    assert "Kept 1 file:\n  src_ms/notes.txt: differs" in said
    assert "kept no record" in said
    assert "--force" in said
    project.write("src/a.py", TRUNC)
    assert "1 file updated" in convert(project)
    assert project.read("src_ms/notes.txt") == mine


@pytest.fixture
def version_1(project):
    for name in ("a.py", "b.py"):
        project.write(f"src/{name}", "same = 1\n")
    project.git("add", ".")
    files = {".ms-port.json": VERSION_1, "a.py": "same = 1\n", "b.py": "b\n", "old.py": "old\n"}
    for name, text in files.items():
        project.write(f"src_ms/{name}", text)


def test_sync_migrates_a_version_1_manifest(project, version_1):
    result = project.run("sync", "src")
    assert result.exit_code == 1
    assert "removed src_ms/old.py\nupdated src_ms/b.py\n" in result.stdout
    manifest = json.loads(project.read("src_ms/.ms-port.json"))
    assert (manifest["version"], list(manifest["files"])) == (3, ["a.py", "b.py"])
    assert project.run("sync", "src").exit_code == 0


def test_convert_migrates_a_version_1_manifest_and_trusts_none_of_it(project, version_1):
    assert "Kept 2 files" in convert(project)
    assert [project.read(f"src_ms/{name}") for name in ("b.py", "old.py")] == ["b\n", "old\n"]
    assert "removed src_ms/old.py" in project.run("sync", "src").stdout


def test_sync_overwrites_an_edit_once_it_is_saved(project, port):
    project.git("add", ".")
    assert project.run("sync", "src").exit_code == 0
    fresh, mine = contents_of(port), edit(project, "src_ms/a.py")
    result = project.run("sync", "src")
    assert (result.exit_code, contents_of(port)) == (1, fresh)
    assert project.read(result.stdout.partition("saved src_ms/a.py as ")[2].split()[0]) == mine
    assert project.run("sync", "src").exit_code == 0


def test_sync_leaves_the_untracked_data_that_convert_brought(project, port):
    project.write(".gitignore", "*.bin\n")
    project.write("src/data.bin", "data")
    convert(project)
    project.git("add", ".")
    assert project.run("sync", "src").exit_code == 0
    project.git("rm", "--cached", "src/a.py")
    assert "removed src_ms/a.py" in project.run("sync", "src").stdout
    assert project.read("src_ms/data.bin") == "data"


def test_a_manifest_cannot_point_outside_the_port(project, port):
    manifest = json.loads(project.read("src_ms/.ms-port.json"))
    project.write("outside/notes.txt", "notes\n")
    (port / "door").symlink_to("../outside")
    outside = project.root / "outside/notes.txt"
    for name in ("../outside/notes.txt", str(outside), "door/notes.txt", "sub/../a.py", ""):
        manifest["files"][name] = manifest["files"]["notes.txt"]
    for number in range(9):  # so that the folder is still known by its files
        project.write(f"src/{number}.txt", "")
    project.git("add", "src")
    for command in ("convert", "sync"):
        project.write("src_ms/.ms-port.json", json.dumps(manifest))
        assert "removed" not in project.run(command, "src").stdout
        assert outside.exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<<<<<<< HEAD\n", "is damaged"),
        ('{"version": 2, "files": {"a.py": {"digest": 3}}}', "is damaged"),
        ('{"version": 4}', "newer ms-port"),
    ],
)
def test_a_manifest_that_cannot_be_read_stops_the_run(project, port, text, message):
    project.write("src_ms/.ms-port.json", text)
    before = project.files()
    assert message in project.refusal("convert", "src")
    assert project.files() == before
    assert project.run("convert", "src", "--force").exit_code == (0 if "damaged" in message else 2)


def test_nothing_is_written_through_a_link(project, port):
    shutil.rmtree(port / "sub")
    (port / "sub").symlink_to("../src/sub")
    (port / "a.py").unlink()
    (port / "a.py").symlink_to("../src/a.py")
    source = contents_of(project.root / "src")
    assert "src_ms/sub: a link, so nothing was written through it" in convert(project)
    assert (port / "a.py").is_symlink()
    convert(project, "src", "--force")
    assert contents_of(project.root / "src") == source
    assert "import torch" not in project.read("src_ms/a.py") + project.read("src_ms/sub/b.py")


def test_a_file_and_a_folder_can_change_places_in_the_source(project, port):
    shutil.rmtree(project.root / "src/sub")
    (project.root / "src/notes.txt").unlink()
    project.write("src/sub", "file")
    project.write("src/notes.txt/page", "page")
    convert(project)
    assert (project.read("src_ms/sub"), project.read("src_ms/notes.txt/page")) == ("file", "page")


def test_the_users_file_or_folder_in_the_way_stops_the_run(project):
    for name in ("src/a.py", "src/sub/b.py", "src_ms/sub", "src_ms/a.py/mine"):
        project.write(name, SIGMOID)
    before = project.files()
    said = project.refusal("convert", "src")
    assert "src_ms/sub: a file, where the port needs a folder" in said
    assert "src_ms/a.py: a folder" in project.refusal("convert", "src", "--force")
    assert "src_ms/sub is not a folder" in project.refusal(
        "convert", "src", "--out", "src_ms/sub/x"
    )
    assert project.files() == before
    shutil.rmtree(project.root / "src_ms/a.py")
    convert(project, "src", "--force")
    assert "ops.sigmoid" in project.read("src_ms/sub/b.py")


def test_a_port_around_its_source_never_overwrites_it(project):
    project.write("src/a.py", TRUNC)
    project.write("src/src/a.py", SIGMOID)
    assert "would overwrite the input" in project.refusal("convert", "src", "--out", ".", "--force")


def test_ports_inside_the_input_are_neither_converted_nor_copied(project, port):
    for out in ("src/first", "src/first", "src/second", "src/second"):
        convert(project, "src", "--out", out)
    ms_port.write_tree(ms_port.convert("src"), "third")
    for out in ("src/first", "src/second", "third"):
        assert contents_of(project.root / out) == contents_of(port)


def test_the_api_warns_of_what_it_keeps(project, port):
    mine, conversion = edit(project, "src_ms/a.py"), ms_port.convert("src")
    with pytest.warns(UserWarning, match=r"kept a\.py"):
        assert ms_port.write_tree(conversion, port).kept == {"a.py": ms_port.Kept.EDITED}
    assert project.read("src_ms/a.py") == mine
    assert ms_port.write_tree(conversion, port, force=True).changes == {"a.py": "updated"}

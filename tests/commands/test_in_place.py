"""`convert --in-place` replaces only what git could restore."""

import shutil

import pytest

import ms_port

SIGMOID = "import torch\ny = torch.sigmoid(x)\n"
PORT = "from mindspore import ops\ny = ops.sigmoid(x)\n"


@pytest.fixture(autouse=True)
def committed(project):
    for name in ("src/a.py", "src/模型 b.py"):
        project.write(name, SIGMOID)
    project.git("add", ".")
    project.git("commit", "-m", "Source")


def untracked(project, monkeypatch):
    project.git("rm", "--cached", "src/a.py")


def ignored(project, monkeypatch):
    untracked(project, monkeypatch)
    project.write(".gitignore", "a.py\n")
    project.write("src/main.py", "import a\n")


def only_announced(project, monkeypatch):
    untracked(project, monkeypatch)
    project.git("add", "--intent-to-add", "src/a.py")


def modified(project, monkeypatch):
    project.write("src/a.py", f"{SIGMOID}z = 1\n")


def assumed_unchanged(project, monkeypatch):
    project.git("update-index", "--assume-unchanged", "src/a.py")
    modified(project, monkeypatch)


def skipped(project, monkeypatch):
    project.git("update-index", "--skip-worktree", "src/a.py")
    modified(project, monkeypatch)


def no_repository(project, monkeypatch):
    shutil.rmtree(project.root / ".git")


def no_git(project, monkeypatch):
    monkeypatch.setenv("PATH", str(project.root))


def link_out(project, monkeypatch):
    (project.root / "src/a.py").rename(project.root.parent / "outside.py")
    (project.root / "src/a.py").symlink_to("../../outside.py")
    project.git("commit", "-am", "Link")


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (untracked, "untracked"),
        (ignored, "untracked or ignored"),
        (only_announced, "has changes"),
        (modified, "has changes"),
        (assumed_unchanged, "marked assume-unchanged"),
        (skipped, "marked assume-unchanged or skip-worktree"),
        (no_repository, "git says: not a git repository"),
        (no_git, "git was not found"),
        (link_out, "a link out of the repository"),
    ],
)
def test_it_refuses_and_changes_nothing_unless_forced(project, monkeypatch, spoil, reason):
    project.write("../outside.py", SIGMOID)
    spoil(project, monkeypatch)
    before = project.files()
    assert f"  src/a.py: {reason}" in project.refusal("convert", "src", "--in-place")
    assert project.files() == before
    assert project.run("convert", "src", "--in-place", "--force").exit_code == 0
    assert project.read("src/a.py").startswith(PORT)
    assert project.read("../outside.py") == SIGMOID


def test_only_the_files_that_change_need_to_be_in_git(project):
    project.write("src/plain.py", "x = 1\n")
    project.write("src/staged.py", SIGMOID)
    project.git("add", "src/staged.py")
    (project.root / "src/a.py").chmod(0o755)
    for _ in range(2):
        assert project.run("convert", "src", "--in-place").exit_code == 0
    assert [project.read(f"src/{name}.py") for name in ("模型 b", "staged")] == [PORT, PORT]
    assert (project.root / "src/a.py").stat().st_mode & 0o777 == 0o755
    assert not list(project.root.glob("src/.*"))


def test_a_nested_repository_answers_for_its_own_files(project):
    project.write("src/inner/c.py", SIGMOID)
    inner = type(project)(project.root / "src/inner")
    assert "src/inner/c.py: untracked" in project.refusal("convert", "src", "--in-place")
    inner.git("add", ".")
    assert project.run("convert", "src", "--in-place").exit_code == 0


def test_a_link_to_a_converted_file_stays_a_link(project):
    (project.root / "src/alias.py").symlink_to("a.py")
    assert project.run("convert", "src", "--in-place").exit_code == 0
    assert (project.root / "src/alias.py").is_symlink()
    assert project.read("src/alias.py") == PORT


def test_the_support_package_grows_unless_it_was_edited(project):
    for name in ("cumsum", "einsum", "cumprod"):
        project.write(f"src/{name}.py", f"import torch\nf = torch.{name}\n")
    project.git("add", ".")
    for name in ("cumsum", "einsum"):
        assert project.run("convert", f"src/{name}.py", "--in-place").exit_code == 0
    package = "src/ms_support/__init__.py"
    project.write(package, f"{project.read(package)}# mine\n")
    assert package in project.refusal("convert", "src/cumprod.py", "--in-place")


def test_a_support_folder_that_is_a_link_is_not_written_through(project):
    project.write("src/a.py", "import torch\nf = torch.einsum\n")
    (project.root / "elsewhere").mkdir()
    (project.root / "src/ms_support").symlink_to("../elsewhere")
    assert "is a link" in project.refusal("convert", "src", "--in-place", "--force")
    assert not list((project.root / "elsewhere").iterdir())


def test_a_file_that_is_saved_during_the_conversion_is_not_replaced(project):
    conversion = ms_port.convert("src")
    project.write("src/a.py", f"{SIGMOID}z = 1\n")
    project.git("add", ".")
    with pytest.raises(ms_port.PortError, match="changed while it was being converted"):
        ms_port.write_in_place(conversion, force=False)


def test_the_api_needs_no_git(project):
    shutil.rmtree(project.root / ".git")
    ms_port.write_in_place(ms_port.convert("src"))
    assert project.read("src/a.py") == PORT


@pytest.mark.parametrize("how", ["--in-place", "--out=port"])
@pytest.mark.parametrize("name", ["ms_support/__init__.py", "ms_support.py"])
def test_a_source_with_an_ms_support_of_its_own_is_refused(project, name, how):
    project.write("src/a.py", "import torch\nf = torch.einsum\n")
    project.write(f"src/{name}", "mine = 1\n")
    before = project.files()
    refusal = project.refusal("convert", "src", how, "--force")
    assert f"ms-port did not write src/{name.partition('/')[0]}," in refusal
    assert project.files() == before

import json
import shutil
import subprocess
import sys

CLEAN = "import torch\n\nx = torch.ones(2)\n"
_NOT_INSTALLED = shutil.ignore_patterns(
    "__pycache__", ".*_cache", ".git", ".hypothesis", ".venv", "*.egg-info", "build", "tests"
)


def test_real_pre_commit_runs_both_hooks(project, checkout, tmp_path, monkeypatch):
    """pre-commit installs a copy of this checkout with pip, as it would for a user."""
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "pre-commit"))
    monkeypatch.setenv("PIP_COMPILE", "0")  # compiling only what gets imported is quicker
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    hooks = type(project)(shutil.copytree(checkout, tmp_path / "hooks", ignore=_NOT_INSTALLED))
    hooks.git("add", ".")
    hooks.git("commit", "-m", "Hooks")
    repository = {
        "repo": str(hooks.root),
        "rev": hooks.git("rev-parse", "HEAD").stdout.strip(),
        "hooks": [{"id": "ms-port-check"}, {"id": "ms-port-convert"}],
    }
    project.write(".pre-commit-config.yaml", json.dumps({"repos": [repository]}))
    project.settings('source = "src"')
    pre_commit = [sys.executable, "-m", "pre_commit"]
    subprocess.run([*pre_commit, "install"], check=True)

    def commit():
        project.git("add", ".")
        return project.git("commit", "-m", "Work", check=False)

    project.write("src/a.py", f"{CLEAN}y = torch.no_such_function(x)\n")
    bad = commit()
    assert bad.returncode == 1
    assert "src/a.py:4:5: MP101" in bad.stdout

    project.write("src/a.py", CLEAN)
    out_of_step = commit()
    assert out_of_step.returncode == 1
    assert "updated src_ms/a.py" in out_of_step.stdout
    assert "MP101" not in out_of_step.stdout

    clean = commit()
    assert clean.returncode == 0, clean.stdout
    assert "import torch" not in project.git("show", "HEAD:src_ms/a.py").stdout

    project.write("src/a.py", f"{CLEAN}unstaged = torch.no_such_function(x)\n")
    before = project.files()
    subprocess.run([*pre_commit, "run"], check=True)
    assert project.files() == before

    [packages] = (tmp_path / "pre-commit").glob("repo*/py_env*/**/site-packages")
    installed = {path.name for path in packages.iterdir()}
    assert "ms_port" in installed
    assert not installed & {"torch", "mindspore"}
    assert (packages / "ms_port/transpiler/report/assets/report.html").exists()


def test_sync_follows_the_index_and_removes_only_its_own_files(project):
    for name in ("src/a.py", "src/old/b.py", "src/data.txt"):
        project.write(name, CLEAN)
    project.git("add", ".")
    project.write("src/untracked.py", CLEAN)
    project.write("src_ms/mine.py", "")
    assert project.run("sync", "src").exit_code == 1
    assert project.run("sync", "src").exit_code == 0
    project.git("rm", "-rf", "src/old")
    assert "removed src_ms/old/b.py" in project.run("sync", "src").stdout
    names = {path.name for path in (project.root / "src_ms").iterdir()} - {"ms_support"}
    assert names == {".ms-port.json", "a.py", "data.txt", "mine.py"}


def test_sync_needs_no_settings_and_never_ports_its_port(project):
    project.write("a.py", f"import einops\n{CLEAN}")
    project.git("add", ".")
    assert "added mindspore_port/a.py" in project.run("sync").stdout
    project.git("add", ".")
    assert project.run("sync").exit_code == 0
    assert project.codes() == ["MP103"]


def test_sync_keeps_away_from_the_source(project):
    project.write("src/a.py", CLEAN)
    project.git("add", ".")
    assert "folder of its own" in project.refusal("sync", "src", "--out", ".")
    project.write("src_ms/.ms-port.json", '{"version": 1, "files": ["../src/a.py"]}')
    project.run("sync", "src")
    assert project.read("src/a.py") == CLEAN


def test_sync_needs_a_repository(project):
    project.write("src/a.py", CLEAN)
    shutil.rmtree(project.root / ".git")
    assert "git says" in project.refusal("sync", "src")

import subprocess
import textwrap
from pathlib import Path

import pytest
from click.testing import CliRunner

from ms_port.cli import main


class Project:
    """A git repository in which commands are run."""

    def __init__(self, root):
        self.root = root
        self.git("init", "-q")
        self.git("config", "user.name", "Tester")
        self.git("config", "user.email", "tester@example.com")

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")

    def read(self, name):
        return (self.root / name).read_text(encoding="utf-8")

    def settings(self, text):
        self.write("pyproject.toml", f"[tool.ms-port]\n{textwrap.dedent(text)}")

    def git(self, *arguments, check=True):
        merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.run(["git", *arguments], cwd=self.root, text=True, check=check, **merged)

    def run(self, *arguments):
        return CliRunner().invoke(main, arguments, catch_exceptions=False)

    def codes(self, *arguments):
        """The codes that `check` prints."""
        result = self.run("check", *arguments)
        assert result.exit_code == bool(result.stdout), result.output
        return [line.split(" ")[1] for line in result.stdout.splitlines()]

    def refusal(self, *arguments):
        result = self.run(*arguments)
        assert result.exit_code == 2, result.output
        return result.stderr

    def files(self):
        paths = (path for path in self.root.rglob("*") if ".git" not in path.parts)
        return {path: path.read_bytes() for path in paths if path.is_file()}


@pytest.fixture
def project(tmp_path, monkeypatch):
    root = tmp_path / "project"
    root.mkdir()
    monkeypatch.chdir(root)
    monkeypatch.setenv("MS_PORT_CACHE_DIR", str(tmp_path / "cache"))
    return Project(root)


@pytest.fixture
def checkout():
    return Path(__file__).parents[2]

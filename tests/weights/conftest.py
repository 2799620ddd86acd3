import pytest
from click.testing import CliRunner

from ms_port.cli import main


@pytest.fixture
def weights(tmp_path, monkeypatch):
    """Runs the command in a folder of its own, checks its exit status, and returns what it said."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, ["weights", *arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.stderr if status == 2 else result.stdout

    return run

import contextlib
import functools
import shutil

import pytest
from click.testing import CliRunner

from ms_port.cli import main
from ms_port.transpiler.commands import verifying
from ms_port.transpiler.options import Options
from ms_port.transpiler.output import write_tree
from ms_port.transpiler.pipeline.conversion import convert
from ms_port.transpiler.settings import Program
from ms_port.transpiler.verify.bench import Conditions
from ms_port.transpiler.verify.programs.commands import Command
from ms_port.transpiler.verify.programs.session import ROOM, Session
from parity.places import FIXTURES

SOURCES = FIXTURES / "verify_runs"


@pytest.fixture(scope="session")
def converted(tmp_path_factory):
    @functools.cache
    def port(project, random):
        folder = tmp_path_factory.mktemp("port")
        write_tree(convert(SOURCES / project, Options(random=random), jobs=1), folder)
        return folder

    return port


@pytest.fixture(scope="session")
def recorded(bench):
    """PyTorch runs each program once, for all the ports that are compared with it."""

    @functools.cache
    def record(source, text, steps, room):
        bench.conditions, command = Conditions(), Command.parse(text)
        session = Session(bench, Program(text, steps=steps), source)
        session.record(command.launch(*command.find([source]), source), room)
        return session

    return record


class Port:
    """A copy of a correct port, to edit and verify."""

    def __init__(self, source, folder, recorded):
        self.source, self.folder, self.recorded = source, folder, recorded

    def edit(self, file, old, new):
        """Returns the number of the line."""
        text = (self.folder / file).read_text()
        assert text.count(old) == 1, text
        (self.folder / file).write_text(text.replace(old, new))
        return text[: text.index(old)].count("\n") + 1

    def session(self, command, steps=20, room=ROOM):
        return self.recorded(self.source, command, steps, room)

    def verify(self, command, modes=("pynative",), timeout=Conditions.timeout, **options):
        session = self.session(command, **options)
        session.bench.conditions = Conditions(timeout=timeout)
        return session.verify(self.folder, modes)


@pytest.fixture
def port_of(converted, recorded, tmp_path):
    def copy(project="unseeded", random="mindspore"):
        folder = shutil.copytree(converted(project, random), tmp_path / "port")
        return Port(SOURCES / project, folder, recorded)

    return copy


@pytest.fixture
def run_command(bench, tmp_path, monkeypatch):
    """Runs `ms-port verify` in an empty folder, with the two processes that are there already."""

    def reopen(conditions):
        bench.conditions = conditions
        return contextlib.nullcontext(bench)

    monkeypatch.setattr(verifying, "open_bench", reopen)
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(
        main, ["verify", "--jobs", "1", *map(str, arguments)], catch_exceptions=False
    )

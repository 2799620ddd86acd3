import functools
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from ms_port.cli import main
from ms_port.transpiler.output import write_tree
from ms_port.transpiler.pipeline.conversion import convert
from ms_port.transpiler.settings import Model
from ms_port.transpiler.verify.bench import Conditions, open_bench

SOURCE = Path(__file__).parents[1] / "fixtures" / "verify"


@pytest.fixture(scope="session")
def correct_port(tmp_path_factory):
    folder = tmp_path_factory.mktemp("port")
    write_tree(convert(SOURCE, jobs=1), folder)
    return folder


@pytest.fixture(scope="session")
def bench():
    """One pair of processes for all tests, as importing the frameworks is what takes the time."""
    with open_bench(Conditions()) as bench:
        yield bench


@pytest.fixture(scope="session")
def recorder(bench):
    return functools.cache(bench.recorder)


class Port:
    """A copy of the correct port, to edit and verify."""

    def __init__(self, folder, bench, recorder):
        self.folder, self.bench, self.recorder = folder, bench, recorder

    def edit(self, old, new, file="net.py"):
        text = (self.folder / file).read_text()
        assert text.count(old) == 1, text
        (self.folder / file).write_text(text.replace(old, new))

    def verify(self, model="net:Net()", inputs=("3x3x6x6",), modes=("pynative",), **options):
        timeout = options.pop("timeout", Conditions.timeout)
        model = Model(model, inputs=tuple(inputs), **options)
        self.bench.conditions = Conditions()
        record = self.recorder(model, SOURCE)
        if timeout != Conditions.timeout:
            record(False)  # only the port is to be hurried
        self.bench.conditions = Conditions(modes, timeout=timeout)
        return self.bench.verify(model, record, self.folder)


@pytest.fixture
def port(correct_port, bench, recorder, tmp_path):
    return Port(shutil.copytree(correct_port, tmp_path / "port", symlinks=True), bench, recorder)


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs `ms-port verify` in a folder that has the source in src/."""
    shutil.copytree(SOURCE, tmp_path / "src")
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(
        main, ["verify", "--jobs", "1", *map(str, arguments)], catch_exceptions=False
    )

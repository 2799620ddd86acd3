"""Signals, full disks, permissions and races, each met by a real process."""

import ctypes
import itertools
import multiprocessing
import os
import resource
import select
import shutil
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest

from ms_port import PortError
from ms_port.cli import main
from ms_port.transpiler.pipeline import conversion
from ms_port.transpiler.workers import map_files

OLD = "import torch\ny = torch.sigmoid(x)\n"
NEW = "import torch\ny = torch.tanh(x)\n"
PATHS = [f"{number}.py" for number in range(20)]
PATIENCE = 120


class Command:
    """ms-port in a forked process with its own process group, after `prepare` has run there."""

    def __init__(self, arguments, prepare=lambda: None):
        self.output, writer = os.pipe()
        fork = multiprocessing.get_context("fork")
        self.process = fork.Process(target=self._run, args=(arguments, prepare, writer))
        self.process.start()
        os.close(writer)

    def _run(self, arguments, prepare, writer):
        os.setpgid(0, 0)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.stdout = sys.stderr = os.fdopen(writer, "w")
        prepare()
        main(arguments)

    def finish(self):
        """The status and the output, which ends only when every worker has ended too."""
        said = b""
        while select.select([self.output], [], [], PATIENCE)[0]:
            if not (chunk := os.read(self.output, 65536)):
                os.close(self.output)
                self.process.join()
                return self.process.exitcode, said.decode()
            said += chunk
        os.killpg(self.process.pid, signal.SIGKILL)
        pytest.fail("a process is still running")


def signal_at_rename(number, step):
    calls, replace = itertools.count(), os.replace

    def interrupted(*arguments):
        if next(calls) == step:
            signal.raise_signal(number)
        replace(*arguments)

    os.replace = interrupted


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))


def obey_permissions():
    """Gives up the capabilities with which root could write anywhere."""
    header, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert ctypes.CDLL(None).capset(header, none) == 0


def snapshot(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def fresh_port(project):
    shutil.rmtree("fresh", ignore_errors=True)
    project.run("convert", "src", "--out", "fresh")
    return snapshot("fresh")


def assert_completes(project):
    result = project.run("convert", "src")
    assert (result.exit_code, "Kept" in result.output) == (0, False), result.output
    assert snapshot("src_ms") == fresh_port(project)


@pytest.fixture
def outdated(project):
    """The files of a port that has something to add, to update and to remove."""
    for name in ("a.py", "sub/b.py", "gone.py"):
        project.write(f"src/{name}", OLD)
    project.run("convert", "src")
    os.remove("src/gone.py")
    for name in ("a.py", "sub/b.py", "sub/new.txt"):
        project.write(f"src/{name}", NEW)
    return snapshot("src_ms")


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.parametrize("step", range(5))
def test_a_run_can_be_stopped_at_every_step(project, outdated, number, step):
    status, said = Command(["convert", "src"], partial(signal_at_rename, number, step)).finish()
    assert status == (130 if number == signal.SIGINT else -number), said
    new = fresh_port(project)
    for name, content in snapshot("src_ms").items():
        is_scratch = number == signal.SIGKILL and name.endswith(".tmp")
        assert content in (outdated.get(name), new.get(name)) or is_scratch or ".json" in name
    project.write("src/a.py", OLD.replace("sigmoid", "sigmoid"))
    os.remove("src/sub/new.txt")
    assert_completes(project)


@pytest.mark.parametrize("name", ["sub/b.py", "sub/new.txt"])
def test_a_full_disk_leaves_no_part_of_a_file(project, outdated, name):
    project.write(f"src/{name}", NEW + "# long\n" * 2000)
    status, said = Command(["convert", "src"], limit_file_size).finish()
    assert (status, f"src_ms/{name}: File too large" in said) == (2, True), said
    assert snapshot("src_ms").get(name) == outdated.get(name)
    assert not list(project.root.rglob("*.tmp"))
    assert_completes(project)


def test_read_only_files_are_updated_and_a_read_only_folder_is_named(project, outdated):
    os.chmod("src/a.py", 0o444)
    os.chmod("src_ms/a.py", 0o444)
    os.chmod("src_ms/sub", 0o555)
    status, said = Command(["convert", "src"], obey_permissions).finish()
    assert (status, "src_ms/sub/b.py: Permission denied" in said) == (2, True), said
    assert "tanh" in project.read("src_ms/a.py")
    os.chmod("src_ms/sub", 0o755)
    assert_completes(project)


def test_runs_at_once_take_turns(project, outdated):
    def dawdle():
        replace = os.replace
        os.replace = lambda *arguments: (time.sleep(0.05), replace(*arguments))

    for run in [Command(["convert", "src"], dawdle) for _ in range(3)]:
        status, said = run.finish()
        assert (status, "Kept" in said) == (0, False), said
    assert snapshot("src_ms") == fresh_port(project)


@pytest.fixture
def committed(project):
    """The whole port of a project in which one file's port depends on another file."""
    project.write("src/a.py", "import torch\ndef make():\n    return torch.ones(2)\n")
    project.write("src/b.py", "from a import make\nn = make().size(0)\nm = make().std()\n")
    project.write("src/c.py", OLD + "# long\n" * 2000)
    project.git("add", ".")
    return {name: data for name, data in fresh_port(project).items() if ".ms-port" not in name}


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.parametrize("step", range(4))
def test_an_interrupted_in_place_run_completes(project, committed, number, step):
    arguments = ["convert", "src", "--in-place"]
    assert Command(arguments, partial(signal_at_rename, number, step)).finish()[0] != 0
    result = project.run(*arguments)
    assert result.exit_code == 0, result.output
    assert ("Finished an interrupted run" in result.output) == (step > 1)
    assert snapshot("src") == committed


def test_an_edit_after_an_interrupted_in_place_run_is_not_lost(project, committed):
    arguments = ["convert", "src", "--in-place"]
    Command(arguments, partial(signal_at_rename, signal.SIGKILL, 2)).finish()
    project.write("src/c.py", NEW)
    assert "src/c.py: has changes" in project.refusal(*arguments)
    assert project.read("src/c.py") == NEW
    assert not list(project.root.rglob(".ms-port-*"))


def test_in_place_on_a_full_disk_changes_nothing(project, committed):
    before = snapshot("src")
    status, said = Command(["convert", "src", "--in-place"], limit_file_size).finish()
    assert (status, snapshot("src")) == (2, before), said


def die_once(marker, path):
    if path == "9.py" and not marker.exists():
        marker.touch()
        signal.raise_signal(signal.SIGKILL)
    return path


def fail(how, path):
    if path == "9.py":
        how()
    return path


def test_a_killed_worker_is_replaced(tmp_path):
    assert list(map_files(die_once, tmp_path / "died", PATHS, 2)) == PATHS
    assert (tmp_path / "died").exists()


def test_a_file_that_kills_every_worker_is_named():
    with pytest.raises(PortError, match=r"^9\.py: .* died twice \(Killed"):
        list(map_files(fail, partial(signal.raise_signal, signal.SIGKILL), PATHS, 2))


def test_a_workers_exception_reaches_the_parent_with_its_trace():
    with pytest.raises(ValueError, match="nine") as caught:
        list(map_files(fail, partial(int, "nine"), PATHS, 2))
    assert "in fail" in str(caught.value.__cause__)


@pytest.mark.parametrize(
    ("stop", "expected"),
    [
        (lambda: os.killpg(os.getpgrp(), signal.SIGINT), (130, "\nInterrupted.\n")),
        (lambda: os.kill(os.getpgrp(), signal.SIGKILL), (-signal.SIGKILL, "")),
    ],
    ids=["ctrl-c", "parent-killed"],
)
def test_busy_workers_end_quietly_with_their_parent(project, stop, expected):
    def work(shared, path):
        if path == PATHS[0]:
            stop()
        time.sleep(2 * PATIENCE)

    def prepare():
        multiprocessing.set_start_method("fork", force=True)
        conversion.map_files = lambda *arguments: map_files(work, None, PATHS, 2)

    project.write("src/a.py", OLD)
    assert Command(["convert", "src"], prepare).finish() == expected


def test_the_port_is_the_same_for_any_hash_seed_and_number_of_workers(project, checkout):
    shutil.copytree(checkout / "tests/fixtures/programs", "src")
    results = []
    for seed, jobs in [("1", "1"), ("2", "3")]:
        command = [sys.executable, "-c", "from ms_port.cli import main; main()"]
        environment = {**os.environ, "PYTHONHASHSEED": seed}
        said = subprocess.check_output(
            [*command, "convert", "src", "--jobs", jobs], env=environment
        )
        results.append((said, snapshot("src_ms")))
        shutil.rmtree("src_ms")
    assert results[0] == results[1]

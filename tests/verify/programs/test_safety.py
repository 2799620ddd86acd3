"""A run changes none of the user's files, and leaves no process behind however it ends."""

import os
import shutil
import signal
import sys
import threading
import time
from pathlib import Path

import pytest

from ms_port.transpiler.verify.runners.programs.files.landlock import is_available


def contents(*folders):
    return {x: x.is_file() and x.read_bytes() for folder in folders for x in folder.rglob("*")}


def fill(folder):
    (folder / "earlier").mkdir(parents=True)
    (folder / "earlier" / "old.txt").write_text("kept\n")
    (folder / "log.txt").write_text("kept\n")
    (folder / "best.pt").write_text("kept\n")
    (folder / "latest.pt").symlink_to("best.pt")
    return folder


def test_checkpoints_and_logs_are_left_as_they_were(port_of, tmp_path):
    port = port_of()
    port.source = shutil.copytree(port.source, tmp_path / "source")
    folders = [
        fill(x) for x in (port.source / "runs", port.folder / "runs", tmp_path / "elsewhere")
    ]
    before = contents(tmp_path)
    result = port.verify(f"saving.py {folders[2]}")
    assert (result.failure, result.modes[0].failure, result.status) == (None, None, "match")
    assert contents(tmp_path) == before


@pytest.mark.skipif(not is_available(), reason="needs Linux's Landlock")
def test_a_subprocess_cannot_write_past_the_mirror(port_of, tmp_path):
    port, log = port_of(), fill(tmp_path / "elsewhere") / "log.txt"
    shell = f"__import__('os').system('echo lost > {log}; rm {log}')"
    port.edit("by_hand.py", "import sys\n", f"import sys\n{shell}\n")
    assert port.verify("by_hand.py", steps=3).status == "match"
    assert log.read_text() == "kept\n"


def sleepers(tag):
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            found += [folder.name] if tag.encode() in (folder / "cmdline").read_bytes() else []
        except OSError:
            continue
    return found


def stalling(port, then):
    """In the third step it starts a process in a session of its own."""
    tag = f"600.{os.getpid()}{time.monotonic_ns()}"
    start = f"__import__('subprocess').Popen(['sleep', '{tag}'], start_new_session=True)"
    line = port.edit("by_hand.py", "    with ", f"    if step == 2: {start}; {then}\n    with ")
    return tag, line


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    ("then", "cause"),
    [
        ("x.reshape(7, 7)", "The port failed in step 3: "),
        ("__import__('ctypes').string_at(0)", "crashed with SIGSEGV"),
        ("__import__('time').sleep(600)", "ran past its limit of 8 s after step 2"),
    ],
)
def test_a_port_that_stops_says_where_and_what_was_compared(port_of, then, cause):
    port = port_of()
    tag, line = stalling(port, then)
    (mode,) = port.verify("by_hand.py", steps=3, timeout=8 if "sleep" in then else 600).modes
    assert (mode.status, len(mode.steps), mode.failure.location.line) == ("crash", 2, line)
    assert cause in mode.failure.cause
    assert sleepers(tag) == []


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_an_interrupt_says_what_was_compared(port_of, run_command):
    port = port_of()
    tag, _ = stalling(port, "__import__('time').sleep(600)")
    has_ended = threading.Event()

    def interrupt():
        while not has_ended.wait(0.2):
            if sleepers(tag):
                return signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    # MindSpore, if another test has used it here, would turn the interrupt into SIGTERM.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt).start()
    result = run_command(port.source, "--run", "by_hand.py", "--steps", 3, "--port", port.folder)
    has_ended.set()
    assert result.exit_code == 130
    assert "(2 steps compared)" in result.stdout
    assert "The port was interrupted after step 2" in result.stdout
    assert sleepers(tag) == []

"""Whole programs under fixtures/programs leave the same `result` on both frameworks.

Comments in a program say what to expect of it:

    # modes: pynative graph     at its top: where to run it; PyNative alone by default
    # raises: graph, TEXT       at its top: in that mode the port must stop with this error
    # warns: MP301              at the end of a line: its findings. No other line may have any
"""

import re
import shutil
from pathlib import Path

import pytest

from parity import ports, reference
from parity.values import difference

PROGRAMS = sorted(Path(__file__).parent.glob("fixtures/programs/*/*"))


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_program(program, tmp_path):
    source, out = tmp_path / "source", tmp_path / "port"
    if program.is_dir():
        shutil.copytree(program, source)
    else:
        source.mkdir()
        shutil.copy(program, source / "main.py")
    header = dict(re.findall(r"^# (\w+): (.+)$", (source / "main.py").read_text(), re.MULTILINE))
    assert header.keys() <= {"modes", "raises"}
    modes = header.get("modes", "pynative").split()
    failing_mode, _, error = header.get("raises", "").partition(", ")
    findings = ports.port_folder(source, out, modes[-1]).findings
    assert sorted((f.path, f.line, f.code) for f in findings) == sorted(pinned_warnings(source))
    assert all(finding.text in (out / finding.path).read_text() for finding in findings)
    want = reference.run_script(source / "main.py")
    for mode in modes:
        if mode == failing_mode:
            with pytest.raises(ports.PortFailure, match=re.escape(error)):
                ports.run_script(out / "main.py", mode)
        else:
            assert difference(want, ports.run_script(out / "main.py", mode)) is None, mode


def pinned_warnings(source):
    for path in source.rglob("*.py"):
        for number, line in enumerate(path.read_text().splitlines(), 1):
            for code in line.partition("# warns: ")[2].split():
                yield path.relative_to(source).as_posix(), number, code

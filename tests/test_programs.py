"""Whole programs under fixtures/programs leave the same `result` on both frameworks.

Comments at a program's top may set `modes`, `tolerance` and `expect`: `match` (with no warning,
the default), `warn` (it matches and warns), or `match-or-warn`.
"""

import re
import shutil
from pathlib import Path

import pytest

from parity import ports, reference
from parity.values import TOLERANCE, difference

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
    modes, expect = header.get("modes", "pynative").split(), header.get("expect", "match")
    findings = ports.port_folder(source, out, modes[-1]).findings
    if expect == "match-or-warn" and findings:
        assert all(finding.text in (out / finding.path).read_text() for finding in findings)
        return
    assert bool(findings) == (expect == "warn"), findings
    want = reference.run_script(source / "main.py")
    for mode in modes:
        got = ports.run_script(out / "main.py", mode)
        assert difference(want, got, float(header.get("tolerance", TOLERANCE))) is None, mode

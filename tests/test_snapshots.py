"""How ports look. After a wanted change, run this file as a script, and review the diff."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from ms_port import Options, convert

SNAPSHOTS = sorted((Path(__file__).parent / "fixtures/snapshots").iterdir())


def port_of(snapshot):
    options = Options(target="ascend" if snapshot.name == "for_ascend" else "portable")
    with TemporaryDirectory() as folder:  # alone, since a file's neighbours affect its port
        (file,) = convert(shutil.copy(snapshot / "source.py", folder), options, jobs=1).files
    return file.content.decode()


@pytest.mark.parametrize("snapshot", SNAPSHOTS, ids=lambda path: path.name)
def test_a_port_looks_as_it_did_when_it_was_reviewed(snapshot):
    assert port_of(snapshot) == (snapshot / "port.py").read_text(encoding="utf-8")


if __name__ == "__main__":
    for snapshot in SNAPSHOTS:
        (snapshot / "port.py").write_text(port_of(snapshot), encoding="utf-8")

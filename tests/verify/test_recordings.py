"""A recording may be damaged, or made to do harm."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ms_port.transpiler.errors import PortError
from ms_port.transpiler.settings import Model
from ms_port.transpiler.verify.recordings import read_recording, write_recording
from ms_port.transpiler.verify.runners.store import Store

INDEX = "ms-port-recording.json"
SOURCE = Path(__file__).parents[1] / "fixtures" / "verify"


@pytest.fixture(scope="module")
def recording(bench, tmp_path_factory):
    path = tmp_path_factory.mktemp("recording") / "run.zip"
    record = bench.recorder(Model("awkward:Single()", inputs=("2x4",)), SOURCE)
    write_recording(path, {"models": [record(True)], "runs": []}, bench.store)
    return path


def altered(recording, path, change):
    """`change` gets the index and the other members, and edits them."""
    with zipfile.ZipFile(recording) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    index = json.loads(members.pop(INDEX))
    change(index, members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in {**members, INDEX: json.dumps(index)}.items():
            archive.writestr(name, data)
    return path


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


class Trap:
    def __reduce__(self):
        return open, ("sprung", "w")


def model(index):
    return index["models"][0]


def first_tensor(index):
    return model(index)["recording"]["arguments"]["tensors"][0]


def fill(members, array):
    members.update(dict.fromkeys(members, npy(array)))


DAMAGE = {
    "has version 3": lambda index, members: index.update(version=3),
    "holds no model": lambda index, members: index.update(models=[]),
    "has other fields": lambda index, members: model(index).pop("file"),
    "inside the port": lambda index, members: model(index).update(file="../outside.py"),
    "not an array's name": lambda index, members: first_tensor(index).update(array="../x"),
    "no item named": lambda index, members: members.popitem(),
    "has changed": lambda index, members: fill(members, np.zeros(3)),
    "allow_pickle": lambda index, members: fill(members, np.array([Trap()])),
    "not run unasked": lambda index, members: model(index).update(
        model="awkward:open('./sprung', 'w')"
    ),
    "is not run unasked": lambda index, members: model(index).update(
        model="awkward:ops.os.abort()"
    ),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_bad_recording_is_refused(command, recording, correct_port, message):
    path = altered(recording, Path("bad.zip"), DAMAGE[message])
    result = command("--replay", path, "--port", correct_port)
    assert result.exit_code == 2
    assert "bad.zip" in result.stderr
    assert message in result.stderr
    assert not Path("sprung").exists()


def test_a_recorded_model_calls_only_what_the_port_defines(port, recording, command):
    record = read_recording(recording, port.bench.store)["models"][0]
    hostile = Model("awkward:open('sprung', 'w')")
    result = port.bench.verify(hostile, lambda detailed: record, port.folder, is_trusted=False)
    assert result.status == "error"
    assert "names `open`, which the port does not define" in result.modes[0].failure.cause


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.data())
def test_damaged_bytes_are_refused_or_harmless(recording, tmp_path_factory, data):
    folder, content = tmp_path_factory.mktemp("damaged"), bytearray(recording.read_bytes())
    place = data.draw(st.integers(0, len(content) - 1))
    content[place] ^= data.draw(st.integers(1, 255))
    (folder / "run.zip").write_bytes(content[: data.draw(st.sampled_from([None, None, place]))])
    try:
        found = read_recording(folder / "run.zip", Store(folder))
    except PortError as error:
        assert "run.zip" in str(error)
    else:
        assert found == read_recording(recording, Store(folder))

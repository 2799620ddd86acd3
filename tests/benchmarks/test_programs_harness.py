"""The harness behind the figure for whole programs tells right ports from wrong ones."""

import re

import pytest

from parity.places import CHECKOUT


@pytest.fixture(autouse=True)
def benchmarks(monkeypatch):
    monkeypatch.syspath_prepend(CHECKOUT / "benchmarks" / "programs")


@pytest.mark.parametrize(
    ("script", "word"),
    [
        ("print('loss 2.003'); print('loss 0.51')", "matches"),
        ("print('loss 2.006'); print('loss 0.50')", "runs"),
        ("print('loss 2.000')", "runs"),
        ("print('loss 2.000'); print('loss nan')", "fails"),
        ("print('loss 2.000'); print('loss 0.50'); raise ValueError", "fails"),
        ("import torch; print('loss 2.000'); print('loss 0.50')", "fails"),
    ],
)
def test_verdicts(script, word, tmp_path):
    from entries import LAUNCHER, Entry
    from running import judge, run

    (tmp_path / "port").mkdir()
    (tmp_path / "port" / LAUNCHER).write_text(script)
    entry = Entry("toy", "", "", "", command="", numbers=r"loss (\S+)")
    assert judge(["2.000", "0.50"], run(entry, tmp_path / "port", "without_torch")).word == word


def test_each_entry_names_its_commit_and_explains_its_edits():
    from entries import HERE, read_list

    entries = [entry for path in HERE.glob("lists/*.toml") for entry in read_list(path)]
    assert len({entry.repository for entry in entries}) == len(entries) > 0
    for entry in entries:
        assert re.fullmatch("[0-9a-f]{40}", entry.commit), entry.name
        assert re.compile(entry.numbers).groups, entry.name
        assert all(edit.keys() == {"file", "find", "put", "why"} for edit in entry.edits)

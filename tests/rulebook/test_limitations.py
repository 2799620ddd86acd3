"""Each published Tensor limitation is lifted or warns, and warnings keep to their conditions."""

import pytest

from ms_port.transpiler.rulebook.loading import load_rulebook
from parity.checks import check_examples, codes_for
from parity.places import FIXTURES
from parity.snippets import codes

BOOK = load_rulebook()
LIFTED = [example for row in BOOK.catalogue for example in row.lifted_by]
WARNED = [example for row in BOOK.catalogue for example in row.warns]
BATCH = 6


def test_every_published_row_is_in_the_catalogue():
    listed = FIXTURES.joinpath("limited_methods.txt").read_text()
    published = listed.splitlines()[1:]
    assert len(published) == 127
    assert {row.api for row in BOOK.catalogue} == set(published)


def test_a_rows_examples_use_its_method():
    for row in BOOK.catalogue:
        method = f".{row.api.removeprefix('Tensor.')}"
        assert any(method in example.code for example in (*row.lifted_by, *row.warns)), row.api


@pytest.mark.parametrize("start", range(0, len(LIFTED), BATCH))
def test_lifted(start, tmp_path):
    check_examples(LIFTED[start : start + BATCH], tmp_path)


@pytest.mark.parametrize("example", WARNED, ids=lambda example: example.code)
def test_warned(example, tmp_path):
    assert codes_for(example, tmp_path)


@pytest.mark.parametrize(
    ("call", "is_flagged"),
    [("float()", False), ("lu(pivot=False)", True), ("lu(pivot=unknown)", True)],
)
def test_a_warning_needs_a_condition_that_may_hold(call, is_flagged):
    assert ("MP201" in codes(f"torch.ones(2, 2).{call}")) == is_flagged


def test_a_device_limit_is_for_that_device_alone():
    text = "torch.ones(2).lgamma()"
    assert codes(text, devices=("cpu",)) == []
    assert codes(text, devices=("ascend",)) != []


def test_nothing_claims_a_measurement_on_an_accelerator():
    for limitations in BOOK.limitations.values():
        for limitation in limitations:
            if limitation.devices and "cpu" not in limitation.devices:
                assert limitation.evidence == "documented", limitation.message

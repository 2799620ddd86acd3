"""A port stays in proportion to its source. benchmarks/awkward_code.py times the same code."""

import runpy

import pytest

from parity.places import CHECKOUT
from parity.snippets import codes, ported

PROGRAMS = runpy.run_path(CHECKOUT / "benchmarks/awkward_code.py")["PROGRAMS"]


@pytest.mark.parametrize("name", PROGRAMS)
def test_size_of_the_port(name):
    source = PROGRAMS[name](0.25)
    assert len(ported(source)) < 10 * len(source)


def test_rows_that_do_not_overlap_need_no_warning():
    assert codes(PROGRAMS["live rows"](0.25)) == []


def test_too_many_views_to_take_again_are_flagged():
    assert set(codes(PROGRAMS["live windows"](0.25))) == {"MP301"}

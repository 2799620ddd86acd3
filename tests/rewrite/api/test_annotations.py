"""Annotations that name torch."""

from parity.checks import check_script
from parity.models import IMPORTS


def test_generic_annotations_with_no_rule_still_import(tmp_path):
    text = """
from typing import Optional
from torch.functional import Sequence
from torch.futures import Future

def first(items: Optional[Sequence[int]], later: Future[torch.Tensor] = None):
    return items[0]

result = first([3])
"""
    check_script(IMPORTS + text, tmp_path)

"""Every rule's examples, on both frameworks: value, shape, dtype and gradient, in both modes."""

import pytest

from ms_port.transpiler.rulebook.loading import load_rulebook
from parity.checks import check_examples

RULES = list(dict.fromkeys(load_rulebook().rules.values()))


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: f"{rule.file}-{rule.name}")
def test_rule(rule, tmp_path):
    check_examples(rule.examples, tmp_path)

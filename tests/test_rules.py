"""Every rule's examples, on both frameworks: value, shape, dtype and gradient, in both modes."""

import pytest

from ms_port.transpiler.rulebook.loading import load_rulebook
from parity.checks import check_examples
from parity.ports import MODES
from parity.shared_graphs import SharedGraphs

RULES = list(dict.fromkeys(load_rulebook().rules.values()))


@pytest.fixture(scope="session")
def graphs(request):
    """Of the rules that this run has selected, so that `-k` compiles no others."""
    chosen = (item for item in request.session.items if item.originalname == "test_rule")
    return SharedGraphs([item.callspec.params["rule"] for item in chosen])


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: f"{rule.file}-{rule.name}")
def test_rule(rule, graphs, tmp_path):
    check_examples(rule.examples, tmp_path, ["pynative"] if graphs.has_passed(rule) else MODES)

import re

import pytest

from ms_port.transpiler.findings import CODES, EFFORTS, EXPLANATIONS, SEVERITIES
from ms_port.transpiler.report.explaining import explain
from ms_port.transpiler.rulebook.describing import targets
from ms_port.transpiler.rulebook.loading import load_rulebook


def test_the_docs_are_current(project, checkout):
    page = (checkout / "docs" / "findings.md").read_text(encoding="utf-8")
    fresh = project.run("explain", "--markdown").stdout
    assert page == fresh, "run: ms-port explain --markdown > docs/findings.md"


def test_every_code_in_use_is_explained(checkout):
    source = "".join(p.read_text("utf-8") for p in (checkout / "transpiler").rglob("*.py"))
    assert set(re.findall(r'"(MP\d{3})"', source)) <= set(CODES)
    for explanation in EXPLANATIONS.values():
        assert explanation.severity in SEVERITIES
        assert explanation.effort in EFFORTS


def test_every_rule_can_be_shown():
    book = load_rulebook()
    for name, rule in book.rules.items():
        assert explain(name, book).startswith(name)
        assert targets(rule)


@pytest.mark.parametrize(
    ("subject", "expected"),
    [
        ("mp301", "ignore[MP301]"),
        ("F.gelu", "ops.gelu("),
        ("nn.Conv2d", "torch.nn.Conv2d(in_channels"),
        ("torch.nn.modules.conv.Conv2d", "torch.nn.Conv2d(in_channels"),
        ("torch.Tensor.view", "Tensor.view("),
        ("add_", "In place"),
        ("torch.lu", "Limit      MP201"),
    ],
)
def test_explains(project, subject, expected):
    assert expected in project.run("explain", subject).stdout


@pytest.mark.parametrize(
    ("typo", "near"),
    [("torch.nn.Linaer", "torch.nn.Linear"), ("F.gleu", "functional.gelu"), ("MP302", "MP301")],
)
def test_suggests_near_names(project, typo, near):
    assert near in project.refusal("explain", typo)

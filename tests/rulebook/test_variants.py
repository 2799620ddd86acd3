"""Variants lie over the base rules, and options choose them."""

import ast
import re

import pytest

from ms_port import Options
from ms_port.transpiler.errors import PortError
from ms_port.transpiler.options import VARIANT_OPTIONS
from ms_port.transpiler.rulebook.loading import BUILT_IN, load_rulebook
from ms_port.transpiler.rulebook.parsing import check_against_rules
from ms_port.transpiler.rulebook.support_index import SUPPORT
from parity.snippets import codes, ported_body, write_files

BASE = """
    version = 1
    ["torch.one"]
    also = ["Tensor.one"]
    signature = "(x)"
    to = "ops.abs(x)"
    note = "base"
    examples = ["x"]
    """
NEW = 'version = 1\n["torch.two"]\nto = "ops.exp"\nexamples = ["x"]\n'


def test_each_variant_replaces_only_the_keys_that_it_gives(tmp_path):
    files = {
        "api/base.toml": BASE,
        "variants/a/api/a.toml": f'{NEW}["torch.one"]\nnote = "a"\nreturns = "int"',
        "variants/a/support/a.toml": 'version = 1\n[modules]\nold = "a"\nother = "a"',
        "variants/b/api/b.toml": 'version = 1\n["torch.one"]\nnote = "b"',
        "variants/b/support/b.toml": 'version = 1\n[modules]\nold = "b"',
    }
    book = load_rulebook(write_files(tmp_path, files), ("a", "b"))
    rule = book.rules["Tensor.one"]
    assert (rule.note, rule.returns, len(rule.forms)) == ("b", "int", 1)
    assert "torch.two" in book.rules
    assert book.support_replacements == {"old": ("a", "b"), "other": ("a",)}
    assert load_rulebook(tmp_path).rules["torch.one"].note == "base"


def test_every_choice_has_a_folder_whose_rules_parse():
    chosen = [{name: value} for name, values in VARIANT_OPTIONS.items() for value in values[1:]]
    variants = [Options(**choice).variants for choice in [*chosen, {"mode": "pynative"}]]
    variants.append((load_rulebook().names.placing_variant,))
    assert sorted(variants) == sorted((p.name,) for p in (BUILT_IN / "variants").iterdir())
    for names in [(), *variants]:
        book = load_rulebook(BUILT_IN, names)
        assert len(list(book.rules.values())) >= len(load_rulebook().rules)
        for limitation in {item for listed in book.limitations.values() for item in listed}:
            check_against_rules(limitation, book.rules)


def test_an_unknown_choice_is_refused():
    with pytest.raises(PortError, match="unknown random 'numpy'; choose from mindspore, pytorch"):
        Options(random="numpy")


OPERATOR_DRAW = (
    r"\b(ops|mint)\.(rand|uniform|normal|standard_|bernoulli|multinomial|dropout|shuffle)"
)


def test_no_operator_draws_in_a_port_that_draws_as_pytorch_does():
    for rule in load_rulebook(BUILT_IN, ("random-pytorch",)).rules.values():
        for form in rule.forms:
            pattern = rf"{OPERATOR_DRAW}|\bnn\.(Dropout|Linear|Dense|Conv|Embedding|RReLU)"
            assert not re.search(pattern, ast.unparse(form.to)), rule.name
    drawing = [
        p for p in SUPPORT.rglob("*.py") if re.search(rf"{OPERATOR_DRAW}\w*\(", p.read_text())
    ]
    assert sorted(drawing) == [SUPPORT / "ascend" / "draws.py", SUPPORT / "random" / "draws.py"]


def test_a_draw_that_is_not_reproduced_is_flagged():
    text = "torch.svd_lowrank(torch.eye(3))"
    assert codes(text, random="pytorch", devices=("cpu",)) == ["MP201"]
    assert codes(text, devices=("cpu",)) == []


@pytest.mark.parametrize(
    ("seeding", "layer"),
    [
        ("pass", "nn.Conv2d(3, 2, 1, "),
        ("torch.manual_seed(0)", "ms_support.seeded(nn.Conv2d, 3, 2, 1, "),
        ("from torch import manual_seed", "ms_support.seeded(nn.Conv2d, 3, 2, 1, "),
        ("import numpy; numpy.random.seed(0)", "ms_support.seeded(nn.Conv2d, 3, 2, 1, "),
    ],
)
def test_a_native_layer_follows_the_seed_if_there_is_one(seeding, layer):
    assert f"net = {layer}" in ported_body(f"{seeding}\nnet = nn.Conv2d(3, 2, 1)")

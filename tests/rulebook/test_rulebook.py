"""Rule files are validated, and agree with the installed torch."""

import re

import pytest
import torch

from ms_port.transpiler.errors import RuleError
from ms_port.transpiler.rulebook.loading import load_rulebook
from ms_port.transpiler.rulebook.traits import Trait
from parity.places import FIXTURES
from parity.snippets import write_files

BOOK = load_rulebook()
GOOD = 'signature = "(input)"\nto = "ops.relu(input)"\nexamples = ["torch.relu(x)"]\n'
# Usage was counted by name alone: these are a dict's, a path's and a list's.
NOT_TENSOR_METHODS = {"Tensor.name", "Tensor.index"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("signature", "signatur", "unknown key 'signatur'; did you mean 'signature'"),
        ("relu(input)", "relu(inptu)", "unknown name 'inptu'; did you mean 'input'"),
        ("relu(input)", "relu(input", "is not a Python expression"),
        ("ops.relu", "ms_support.nope", "unknown support name 'nope'"),
        ('"(input)"', '"(input=)"', "is not Python"),
        ('["torch.relu(x)"]', "[]", "needs at least one example"),
        ('"ops.relu(input)"', "3", "`to` cannot be 3"),
        ("examples", 'returns = "tensr"\nexamples', "did you mean 'tensor'"),
        ("examples", 'also = ["torch.relu"]\nexamples', "already has a rule"),
    ],
)
def test_an_error_names_file_and_rule(old, new, message, tmp_path):
    text = f'version = 1\n["torch.relu"]\n{GOOD.replace(old, new, 1)}'
    with pytest.raises(RuleError, match=rf"mine\.toml: \[torch\.relu\] .*{re.escape(message)}"):
        load_rulebook(write_files(tmp_path, {"api/mine.toml": text}))


@pytest.mark.parametrize(
    ("text", "message"), [("version = 2", "version = 1"), ("[x", "line 1|end")]
)
def test_an_unreadable_file_is_named(text, message, tmp_path):
    with pytest.raises(RuleError, match=rf"mine\.toml: .*({message})"):
        load_rulebook(write_files(tmp_path, {"api/mine.toml": text}))


def test_the_most_used_names_have_rules():
    names = FIXTURES.joinpath("most_used.txt").read_text().splitlines()[1:]
    covered = {n for n in names if BOOK.find(BOOK.public_name(n)) or n in BOOK.namespaces}
    assert set(names) - covered == NOT_TENSOR_METHODS


def test_the_list_of_tensor_members_is_torchs():
    assert BOOK.names.tensor_members == {name for name in dir(torch.Tensor) if name[0] != "_"}


def test_what_torchs_schemas_call_a_view_is_marked_as_one():
    """The in-place analysis relies on this."""
    unmarked = set()
    for name, rule in BOOK.rules.items():
        operator = (
            getattr(torch.ops.aten, name.removeprefix("Tensor."), None)
            if name.startswith("Tensor.")
            else None
        )
        schemas = [getattr(operator, o)._schema for o in getattr(operator, "overloads", list)()]
        results = [r.alias_info for schema in schemas for r in schema.returns if r.alias_info]
        if any(not alias.is_write for alias in results) and rule.returns not in (
            "view",
            "views",
            "self",
        ):
            unmarked.add(name)
    assert [n for n in unmarked if not {Trait.ONE_WAY_VIEW, Trait.CAST} & BOOK.find(n).traits] == []


def test_each_namespace_has_a_name_of_its_own():
    assert len(set(map(BOOK.namespace_name, BOOK.namespaces))) == len(BOOK.namespaces)

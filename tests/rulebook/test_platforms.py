"""A rule whose MindSpore target is not documented for a device warns for that device."""

import ast
import re

import mindspore
import pytest

from ms_port.transpiler.rulebook.loading import load_rulebook
from ms_port.transpiler.syntax import dotted

BOOK = load_rulebook()
LIBRARIES = {"ops": mindspore.ops, "nn": mindspore.nn, "mint": mindspore.mint}


def targets(rule):
    for template in filter(None, [rule.rename, *(form.to for form in rule.forms)]):
        for node in ast.walk(template):
            library, _, name = (dotted(node) or "").partition(".")
            if library in LIBRARIES and name and "." not in name:
                yield f"{library}.{name}", getattr(LIBRARIES[library], name)
    if rule.keep:
        for name in (rule.name, *rule.also):
            if name.startswith("Tensor."):
                yield name, getattr(mindspore.Tensor, name.removeprefix("Tensor."), None)


def platforms(target):
    """The devices that the docstring lists; None if it lists none."""
    lines = re.findall(r"Supported Platforms:\s*\n(.*)", getattr(target, "__doc__", None) or "")
    return {name.lower() for line in lines for name in re.findall(r"``(\w+)``", line)} or None


@pytest.mark.parametrize("device", ["ascend", "gpu"])
def test_undocumented_targets_warn(device):
    unwarned = set()
    for name, rule in BOOK.rules.items():
        limitations = BOOK.limitations_of(name, rule)
        if not any(device in limitation.devices for limitation in limitations):
            for spelled, target in targets(rule):
                is_other_spelling = spelled.startswith("Tensor.") and spelled != name
                if not is_other_spelling and device not in (platforms(target) or {device}):
                    unwarned.add(f"{name} -> {spelled}")
    assert not unwarned

"""Each rule has an example inside `forward`, where a graph compiles it, or says why it has none."""

import re
from dataclasses import replace

import pytest

from ms_port.transpiler.rulebook.loading import BUILT_IN, load_rulebook
from ms_port.transpiler.toml_files import read_toml
from parity.checks import codes_for

RULES = load_rulebook().rules


@pytest.mark.parametrize("path", sorted(BUILT_IN.glob("api/**/*.toml")), ids=lambda path: path.stem)
def test_a_rule_without_an_example_in_a_graph_has_a_true_reason(path, tmp_path):
    tables, faults = read_toml(path), []
    for name, table in tables.items():
        if not isinstance(table, dict):
            continue
        examples = RULES[name].examples
        reason = table.get("eager_because", tables.get("eager_because"))
        if not all(example.eager for example in examples):
            faults += [f"{name} needs no `eager_because`"] * ("eager_because" in table)
        elif not reason:
            faults.append(f"{name} needs an example that is not eager, or `eager_because`")
        elif promised := set(re.findall(r"MP\d{3}", reason)):
            if not promised <= codes_for(replace(examples[0], eager=False), tmp_path / name):
                faults.append(f"{name} does not get {promised} in a graph")
    assert not faults, "\n".join(faults)

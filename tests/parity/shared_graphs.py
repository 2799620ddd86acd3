"""Runs the examples of several related rules in one graph.

Most of a graph's cost is MindSpore parsing the functions that it reaches, and related rules reach
the same ones. Each rule keeps its own port and inputs. Only the support package is shared.
"""

import tempfile
import uuid
import warnings
from collections import defaultdict
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from ms_port import write_tree
from ms_port.transpiler.ascend.examples.inputs import INPUTS
from ms_port.transpiler.ascend.examples.programs import header_for, inputs_of, module_program
from parity import ports, reference
from parity.checks import kind_of
from parity.snippets import write_files
from parity.values import TOLERANCE, difference

RULES_PER_GRAPH = 12  # past that, the compiler's cost grows faster than the graph
JOINED = """\
{header}
import {modules}


class Net(nn.Module):
    def __init__(self):
        super().__init__()
{built}

    def forward(self, {inputs}):
        return ({calls},)
"""


class SharedGraphs:
    def __init__(self, rules):
        self._batches, self._verdicts = {}, {}
        in_graphs = (rule for rule in rules if any(map(_runs_in_a_graph, rule.examples)))
        for _, neighbours in groupby(in_graphs, lambda rule: rule.file):
            neighbours = tuple(neighbours)
            for start in range(0, len(neighbours), RULES_PER_GRAPH):
                batch = neighbours[start : start + RULES_PER_GRAPH]
                self._batches.update(dict.fromkeys(batch, batch))

    def has_passed(self, rule):
        """False does not blame this rule. It must then run alone, which names what fails."""
        batch = self._batches.get(rule, ())
        if batch not in self._verdicts:
            self._verdicts[batch] = len(batch) > 1 and _all_pass(batch)
        return self._verdicts[batch]


def _runs_in_a_graph(example):
    return not (example.eager or example.warns)


def _all_pass(rules):
    parts = defaultdict(lambda: defaultdict(list))
    for rule in rules:
        for example in filter(_runs_in_a_graph, rule.examples):
            parts[kind_of(example)][rule].append(example)
    try:
        with tempfile.TemporaryDirectory() as folder:
            for number, (kind, by_rule) in enumerate(parts.items()):
                _check(list(by_rule.values()), *kind, Path(folder, str(number)))
    except Exception as failure:
        warnings.warn(f"{rules[0].name} and its neighbours run alone: {failure}", stacklevel=1)
        return False
    return True


def _check(parts, is_eval, has_gradient, folder):
    names = [f"part_{uuid.uuid4().hex}" for _ in parts]  # the worker keeps what it has imported
    codes = [[example.code for example in part] for part in parts]
    files = {f"{name}.py": module_program(own) for name, own in zip(names, codes)}
    source = write_files(folder / "source", {**files, "main.py": _joined(names, codes)})
    # One file can decide how another is ported, so each rule gets the port that it has alone.
    whole, alone = ports.converted(source), [ports.converted(source / name) for name in files]
    assert all(each.book is whole.book for each in alone), "they need different support packages"
    own_ports = {each.files[0].path: each.files[0] for each in alone}
    ported = [own_ports.get(file.path, file) for file in whole.files]
    write_tree(replace(whole, files=ported), folder / "port")
    inputs = [INPUTS[name] for own in codes for name in inputs_of(own)]
    job, want = reference.run_module(
        source / "main.py", inputs, not is_eval, None if has_gradient else []
    )
    got = ports.run_module(folder / "port" / "main.py", job, "graph")
    assert not (problem := difference(want.get("gradients"), got.get("gradients"))), problem
    for run in ("outputs", "again"):
        for part in zip(parts, want[run], got[run], strict=True):
            for example, wanted, result in zip(*part, strict=True):
                problem = difference(wanted, result, None if example.random else TOLERANCE)
                assert not problem, f"`{example.code}`: {problem}"


def _joined(names, codes):
    inputs = [", ".join(f"{name}_{n}" for name in inputs_of(own)) for n, own in enumerate(codes)]
    return JOINED.format(
        header=header_for(str(codes)),
        modules=", ".join(names),
        built="\n".join(f"        self.part{n} = {name}.Net()" for n, name in enumerate(names)),
        inputs=", ".join(inputs),
        calls=", ".join(f"self.part{n}({given})" for n, given in enumerate(inputs)),
    )

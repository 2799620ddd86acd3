"""Compares the second and third derivatives of every rule's examples with PyTorch's.

python benchmarks/training/higher_derivatives.py [--order 3] [-k WORD]
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

from ms_port.transpiler.rulebook.loading import load_rulebook
from ms_port.transpiler.rulebook.model import Example

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

from ms_port.transpiler.ascend.examples.inputs import INPUTS
from ms_port.transpiler.ascend.examples.programs import inputs_of, module_program
from parity import higher_derivatives, ports, reference


def outcome(example: Example, order: int) -> tuple[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        source, port, _ = ports.port_text(module_program([example.code]), Path(folder), "pynative")
        inputs = [INPUTS[name] for name in inputs_of([example.code])]
        job, want = reference.run_module(source, inputs, not example.eval, [0], order)
        if not want.get("higher"):
            return "none in PyTorch", ""
        got = ports.run_module(port, job, "pynative")["higher"]
    if got[1]:
        return "warns", got[1][0]
    problem = higher_derivatives.problem(want["higher"], got)
    return ("differs", problem) if problem else ("matches", "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--order", type=int, default=3)
    parser.add_argument("-k", default="", help="only the examples with this text")
    options = parser.parse_args()
    counts: Counter[str] = Counter()
    for rule in dict.fromkeys(load_rulebook().rules.values()):
        for example in rule.examples:
            is_other = example.eager or example.warns or example.random or not example.gradient
            if not is_other and options.k in example.code:
                verdict, detail = outcome(example, options.order)
                counts[verdict] += 1
                if detail:
                    print(f"{verdict}: {example.code!r:.80}: {detail:.100}", flush=True)
    print(dict(counts))


if __name__ == "__main__":
    main()

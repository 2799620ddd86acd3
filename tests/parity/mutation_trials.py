"""Runs one generated program on both frameworks."""

from typing import NamedTuple

from ms_port.transpiler.ascend.examples.inputs import INPUTS
from parity import ports, reference
from parity.mutation_programs import generate
from parity.values import difference


class Trial(NamedTuple):
    is_warned: bool
    problem: str | None  # how the port differs or fails


def run_trial(seed, folder, modes):
    """None if PyTorch itself refuses the program."""
    source, port, findings = ports.port_text(generate(seed), folder)
    inputs = [INPUTS["x"], INPUTS["y"]]
    try:
        job, want = reference.run_module(source, inputs, True, differentiated=None)
    except RuntimeError:
        try:  # it may refuse only the gradient
            job, want = reference.run_module(source, inputs, True, differentiated=[])
        except RuntimeError:
            return None
    for mode in modes:
        try:
            problem = difference(want, ports.run_module(port, job, mode))
        except ports.PortFailure as failure:
            problem = str(failure)
        if problem:
            return Trial(bool(findings), f"seed {seed}, {mode} mode, {port}: {problem}")
    return Trial(bool(findings), None)

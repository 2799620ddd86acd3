"""Blocks that switch gradients on and off, in code that a graph compiles."""

from ms_port.transpiler.ascend.examples.inputs import INPUTS
from ms_port.transpiler.ascend.examples.programs import module_program
from parity import ports, reference
from parity.values import difference


def test_gradients_switched_on_again_are_flagged_and_kept_in_pynative_mode(tmp_path):
    code = "with torch.no_grad():\n    with torch.enable_grad():\n        z = x * 2\nz * x"
    source, port, findings = ports.port_text(module_program([code]), tmp_path)
    lines = source.read_text().splitlines()
    assert [(f.code, lines[f.line - 1].strip()) for f in findings] == [
        ("MP403", "with torch.enable_grad():")
    ]
    job, want = reference.run_module(source, [INPUTS["x"]], True, None)
    assert difference(want, ports.run_module(port, job, "pynative")) is None

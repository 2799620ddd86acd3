"""What holds for every port, on all of the fixtures converted as one project."""

import ms_port
from parity.invariants import faults
from parity.places import FIXTURES


def test_ports_compile_keep_comments_leave_no_torch_and_are_final(tmp_path):
    conversion = ms_port.convert(FIXTURES, jobs=1, debug=True)
    assert sum(file.changed for file in conversion.files) > 30
    for file in conversion.files:
        assert not list(faults(file.original, file.content)), file.path
    ms_port.write_tree(conversion, tmp_path)
    again = ms_port.convert(tmp_path, jobs=1, debug=True)
    assert not [file.path for file in again.files if file.changed]


def test_each_kind_of_fault_is_noticed():
    original = b"import torch  # why\ny = torch.ones(1)\n"
    ports = {
        b"y = (\n": ["does not compile"],
        b"y = 1\n": ["comment lost"],
        b"# why\ny = torch.ones(1)\n": ["left with no warning"],
        b"# why\n# ms-port: MP101 no rule\ny = torch.ones(1)\n": [],
    }
    assert {port: [kind for kind, _ in faults(original, port)] for port in ports} == ports

"""However a program is saved, and whatever it already takes from MindSpore, its port is right."""

import ast
import re
from itertools import cycle

import pytest

from parity.checks import check_script
from parity.ports import port_text, run_script
from parity.snippets import convert_files, ported, ported_body

PROGRAM = """\
#!/usr/bin/env python
import torch  # 框架
from torch import nn

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(3, 4,
                              3, padding=1)  # 卷积
    def forward(self, x):
        y = torch.cat(
            [x, x],
            dim=1,
        )
        y.mul_(2)
        if y.size(0): y = torch.nope(y); y += 1
        return self.conv(y) + \\
            torch.sigmoid(x)

net = Net()
optimizer = torch.optim.SGD(net.parameters(), lr=0.1)
for x in batches:
    optimizer.zero_grad()
    # 前向
    loss = net(x).sum()
    loss.backward()
    optimizer.step()
"""
FORMS = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "no final newline": lambda text: text.rstrip().encode(),
    "GBK": lambda text: (
        text.replace("\n", "\n# coding: gbk 中文\n", 1).replace("\n", "\r\n").encode("gbk")
    ),
    "Latin-1": lambda text: (
        re.sub(r"[^\0-\x7f]", "é", text).replace("\n", "\n# coding: latin-1\n", 1).encode("latin-1")
    ),
    "form feeds": lambda text: text.replace("\n\nclass", "\n\n\f\nclass").encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_port_is_saved_as_the_source_was(form):
    assert ported(FORMS[form](PROGRAM)) == FORMS[form](ported(PROGRAM))


def test_mixed_line_ends_stay_on_their_lines():
    ends = cycle(["\r\n", "\n", "\r"])
    mixed = re.sub("\n+", lambda run: next(ends) * len(run[0]), PROGRAM).encode()
    port = ported(mixed)
    assert ast.dump(ast.parse(port)) == ast.dump(ast.parse(ported(PROGRAM)))
    outside_calls = (line for line in mixed.splitlines(True) if not line.rstrip().endswith(b","))
    kept = [line for line in outside_calls if line.rstrip() in port.splitlines()]
    assert len(kept) > 10 and set(kept) <= set(port.splitlines(True))


def test_a_rewritten_call_keeps_its_line_ends_in_a_file_that_mixes_them():
    port = ported(b"import torch\ny = torch.cat(\r\n    [x, x],  # c\r\n    dim=1,\r\n)\n")
    assert port.endswith(b"(\r\n    [x, x],  # c\r\n    axis=1,\r\n)\n")


def test_tabs():
    port = ported(PROGRAM.replace("    ", "\t").encode())
    assert ast.dump(ast.parse(port)) == ast.dump(ast.parse(ported(PROGRAM)))
    assert b"\n " not in port


def test_a_form_feed_before_the_indentation():
    text = b"import torch\nif x:\n\f    y = torch.nope\n"
    assert b"\nif x:\n    # ms-port: MP101" in ported(text)


def test_chinese_paths():
    files = {
        "模型/层.py": "from torch.nn import Module",
        "训练.py": "from 模型.层 import Module\nclass A(Module): ...",
    }
    assert b"class A(ms_support.Cell)" in convert_files(files).files[1].content


@pytest.mark.parametrize("first", ['"""Words."""', "from __future__ import annotations"])
def test_what_must_come_first_stays_first_beside_a_semicolon(first):
    port = ported(f"{first}; import torch; y = torch.sigmoid(x)")
    assert port == f"{first}\nfrom mindspore import ops\npass; y = ops.sigmoid(x)"


def test_the_search_path_line_does_not_rely_on_later_imports():
    files = {"a.py": "", "tools/run.py": "import torch\nimport os, re\ntorch.nope()"}
    port = convert_files(files).files[1].content
    assert port.startswith(b"import sys\nimport os\nsys.path.")
    assert b"import ms_support\nimport re\n" in port


@pytest.mark.parametrize(
    "text",
    [
        "y = x[*SIGMOID(z).shape, 0], x[*a]",
        "def f(*args: *Ts):\n    return SIGMOID(x)",
        "type A[T = int] = T\nclass B[T = int, *Ts = *tuple[int]]:\n    y = SIGMOID(x)",
        'y = f"{"\\n".join(a)} {f"{SIGMOID(x)}"}".split(" ")',
        'y = f"é{\n    SIGMOID(x)  # why\n}"',
    ],
)
def test_syntax_up_to_python_3_13(text):
    assert ported_body(text.replace("SIGMOID", "torch.sigmoid")) == text.replace(
        "SIGMOID", "ops.sigmoid"
    )


def test_the_bound_of_a_type_parameter():
    port = ported_body("class Box[T: nn.Module]: ...")
    assert port == "class Box[T: nn.Cell]: ..."


def test_an_f_string_in_newer_syntax_is_still_an_f_string():
    port = ported_body('y = f"""{d["""k"""]}\n{torch.nope} {torch.sum(x):.2f}"""')
    assert port.startswith("# ms-port: MP101")
    assert port.endswith('\n{ms_support.unsupported(\'torch.nope\')} {float(ops.sum(x)):.2f}"""')


def test_the_users_own_ops_ms_and_nn(tmp_path):
    text = """\
import torch
ops, ms, ms_support = [2.0], 3, 4
def nn(np):
    return torch.nn.Tanh()(np * ms)
result = nn(torch.sigmoid(torch.tensor([-1, ops[0]], dtype=torch.float32))).std() * ms_support
"""
    check_script(text, tmp_path)


def test_a_file_that_uses_both_frameworks(tmp_path):
    text = """\
from torch import float32
import torch
import mindspore as ms
from mindspore import nn, ops
__all__ = ["float32"]
theirs = ms.Tensor([[1.0, 3.0]])
ours = torch.tensor([[1.0, 3.0]], dtype=float32)
result = [
    float(theirs.std()), float(ops.sum(nn.ReLU()(theirs))), theirs.size,
    float(ours.std()), float(torch.nn.ReLU()(ours).max(1)[0]), ours.size(0),
]
"""
    _, port, findings = port_text(text, tmp_path, "pynative")
    assert not findings
    assert run_script(port) == pytest.approx([1.0, 4.0, 2, 2**0.5, 3.0, 1])


def test_a_name_that_two_imports_bind_differently(tmp_path):
    text = """\
import torch
if len("a"):
    from torch.nn import ReLU as Act, functional as library
else:
    from torch.nn import Tanh as Act
    import torch as library
result = library.sigmoid(Act()(torch.tensor([-1.0, 2.0])))
"""
    check_script(text, tmp_path)

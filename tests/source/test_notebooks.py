"""Notebooks convert cell by cell, keep all that is not code, and run from top to bottom."""

import json

import nbformat
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parity import reference
from parity.notebooks import MARKDOWN, notebook, sources
from parity.ports import port_folder, run_script
from parity.snippets import convert_files, write_files

SIGMOID = "import torch\ny = torch.sigmoid(x)"


def port_of(*cells, **files):
    """The ported cells and the findings, each as its code, cell and line."""
    conversion = convert_files({**files, "n.ipynb": notebook(*cells)})
    [file] = [file for file in conversion.files if file.path == "n.ipynb"]
    nbformat.validate(json.loads(file.content))
    return sources(file.content), [(f.code, f.cell, f.cell_line) for f in file.findings]


def test_names_are_carried_across_cells():
    cells = [
        "import torch",
        MARKDOWN,
        "t = torch.ones(2, 3)\nwords = 'a b'",
        "t.size(0), words.split()",
    ]
    ported, findings = port_of(*cells)
    assert ported[0].endswith("from mindspore import ops")
    assert (ported[1], ported[3], findings) == (MARKDOWN, "t.shape[0], words.split()", [])


@pytest.mark.parametrize(
    "cell",
    [
        "%matplotlib inline\n%load_ext autoreload",
        "!echo 'it is (\nfiles = !ls -l\na, b = %sx ls\nd['k'] = !ls",
        "for name in names:\n    !cp {name} \\\n        /tmp",
        "x.shape?\n??len\nnp.*load*?",
        "%%bash\nls data/torch.pt\nif [ -d x ]; then echo; fi",
        "\n%%markdown\nimport torch",
        "pip install numpy",
        "%cd data\n%run nn.py",
        "await fetch()\nasync with lock:\n    pass",
        "text = '''\n%time torch.sigmoid(x)\n!ls'''\nn = (7\n% 2\n!= 1)",
        "# only a comment",
        "",
    ],
)
def test_what_is_not_torch_code_is_untouched(cell):
    head = "import torch\nfrom torch import nn\nfrom torch.utils import data"
    ported, findings = port_of(head, cell, "y = torch.sigmoid(x)")
    assert (ported[1:], findings) == ([cell, "y = ops.sigmoid(x)"], [])


@pytest.mark.parametrize(
    "cell",
    [
        "%time y = SIGMOID(x)  # how long?",
        "best = %timeit -n 10 -r3 -o SIGMOID(x)",
        "for _ in range(2):\n    %time SIGMOID(x)",
        "%%time\ny = SIGMOID(x)\n",
        "%%capture out\n%%time\n!ls\nSIGMOID(x);",
        "  y = SIGMOID(x)\n\n  if y:\n      z = 1",
        "!ls\r\ny = SIGMOID(x)\r\n",
        "y = await f(SIGMOID(x))",
        "def f[T](x: T):\n    %pwd\n    return SIGMOID(x)",
    ],
)
def test_python_among_magics_is_converted(cell):
    ported, findings = port_of("import torch", cell.replace("SIGMOID", "torch.sigmoid"))
    assert (ported, findings) == (
        ["from mindspore import ops", cell.replace("SIGMOID", "ops.sigmoid")],
        [],
    )


@pytest.mark.parametrize(
    ("cell", "line"),
    [
        ("x = 1\nnn.Linear?", 2),
        ("%time for _ in range(2): nn.ReLU()", 1),
        ("!echo {torch.__version__}", 1),
        ("!python -c 'import torch'", 1),
        ("%%writefile net.py\n# a model\nfrom torch import nn", 3),
        ("%%timeit x = torch.ones(2)\nx + 1", 1),
        ("x = torch.ones(2)\n%timeit x.add_(1)\nprint(x)", 2),
    ],
)
def test_torch_left_in_a_magic_is_a_finding(cell, line):
    ported, findings = port_of("import torch\nfrom torch import nn", cell)
    assert findings == [("MP606", 2, line)]
    assert ported[1] == cell if cell.startswith("%%") else "# ms-port: MP606" in ported[1]
    assert port_of(*ported)[0] == ported


def test_a_magics_finding_can_be_silenced():
    assert port_of("import torch", "# ms-port: ignore[MP606]\ntorch.cat?")[1] == []


def test_installing_torch_is_a_finding_and_the_imports_come_after_it():
    install = "!pip install -q numpy torch==2.1 -f https://example.com/torch_stable.html\n%cd work"
    ported, findings = port_of(install, "import os\nos.chdir('a')", f"# set up\n{SIGMOID}")
    assert ported[:2] == [install, "import os\nos.chdir('a')"]
    assert ported[2] == "# set up\nfrom mindspore import ops\ny = ops.sigmoid(x)"
    assert findings == [("MP607", 1, 1)]


def test_imports_do_not_land_where_timeit_would_keep_them():
    ported, _ = port_of("x = 1", "%%timeit\nimport torch\ntorch.sigmoid(x)")
    assert ported == ["x = 1\nfrom mindspore import ops", "%%timeit\nops.sigmoid(x)"]


def test_imports_stay_out_of_a_block_and_below_a_cell_magic():
    ported, _ = port_of("%%time\nif ready:\n    import torch\n    y = torch.sigmoid(x)")
    assert ported == ["%%time\nfrom mindspore import ops\nif ready:\n    y = ops.sigmoid(x)"]


def test_a_cell_that_does_not_parse_loses_nothing_else():
    broken = "!ls \\\n -l\ny = torch.sigmoid(x) +  # your code"
    ported, findings = port_of("import torch", broken, "z = torch.sigmoid(x)")
    assert (ported[1:], findings) == ([broken, "z = ops.sigmoid(x)"], [("MP601", 2, 3)])


def test_the_imports_of_a_cell_that_does_not_parse_still_count():
    broken = "from torch import nn\nbatch size = 4"
    ported, findings = port_of(broken, "class Net(nn.Module): ...")
    assert ported == [broken, "import ms_support\nclass Net(ms_support.Cell): ..."]
    assert findings == [("MP601", 1, 2)]
    assert port_of(*ported)[0] == ported


def test_a_finding_points_into_the_file():
    data = notebook(
        MARKDOWN, "import torch", 'a = 1\n%time b = "é\\n", torch.nope', ensure_ascii=True
    )
    [finding] = convert_files({"n.ipynb": data}).findings
    assert data.decode().split("\n")[finding.line - 1][finding.column - 1 :] == 'torch.nope"'
    assert finding.text.endswith("(cell 3, line 2)")


@pytest.mark.parametrize(
    ("data", "findings"),
    [
        (notebook(SIGMOID, language="R"), []),
        (notebook(), []),
        (notebook(SIGMOID)[:-40], ["MP601"]),
        (b"", ["MP601"]),
        (b"[" * 100_000, ["MP601"]),
        (b'{"cells": [1]}', ["MP601"]),
        (b'{"cells": [{"cell_type": "code", "source": [1]}]}', ["MP601"]),
        (b'{"nbformat": 3, "worksheets": []}', ["MP601"]),
    ],
    ids=range(8),
)
def test_what_cannot_be_converted_is_copied(data, findings):
    [file] = convert_files({"n.ipynb": data}).files
    assert (file.content, [finding.code for finding in file.findings]) == (data, findings)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    layout=st.fixed_dictionaries(
        {
            "indent": st.sampled_from([None, 1, 2, "\t"]),
            "ensure_ascii": st.booleans(),
            "sort_keys": st.booleans(),
            "as_lines": st.booleans(),
        }
    ),
    line_end=st.sampled_from([b"\n", b"\r\n"]),
    mark=st.sampled_from([b"", b"\xef\xbb\xbf"]),
    comment=st.text(st.sampled_from('a"\\/é中😀\t\x0c\u2028[],'), max_size=6),
)
def test_only_the_changed_lines_differ(layout, line_end, mark, comment):
    def saved(*cells):
        return mark + notebook(MARKDOWN, *cells, **layout).replace(b"\n", line_end)

    before = saved("import torch", f"y = torch.sigmoid(x)  # {comment}.\n", "y = torch.nope")
    [file] = convert_files({"n.ipynb": before}).files
    warned = sources(file.content.removeprefix(mark))[-1]
    imports = "from mindspore import ops\nimport ms_support"
    assert warned.startswith("# ms-port: MP101")
    assert file.content == saved(imports, f"y = ops.sigmoid(x)  # {comment}.\n", warned)


@pytest.mark.parametrize(
    ("files", "path", "expected"),
    [
        ({}, "n.ipynb", "import ms_support"),
        (
            {"a.py": ""},
            "a/b/n.ipynb",
            'sys.path.append(os.path.abspath("../.."))\nimport ms_support',
        ),
        ({"setup.py": "", "p/__init__.py": ""}, "n.ipynb", "from p import ms_support"),
        (
            {"__init__.py": ""},
            "a/n.ipynb",
            'sys.path.append(os.path.abspath(".."))\nimport ms_support',
        ),
    ],
)
def test_a_notebook_finds_the_support_package(files, path, expected):
    conversion = convert_files({**files, path: notebook("import torch", "torch.nope")})
    [file] = [file for file in conversion.files if file.path == path]
    assert sources(file.content)[0].removeprefix("import sys\nimport os\n") == expected


MODEL = """
    import torch
    from torch import nn

    class Base(nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = nn.Linear(3, 2)
            self.layer.weight.data.copy_(torch.arange(6.0).view(2, 3) / 10)
            self.layer.bias.data.zero_()
"""
TRAINING = [
    "import os, sys\nsys.path.append(os.path.abspath('..'))\nfrom model import Base",
    MARKDOWN,
    "%matplotlib inline\nimport torch\nimport numpy as np",
    "class Net(Base):\n    def forward(self, x):\n        return self.layer(x).transpose(0, 1)",
    "net = Net()\noptimizer = torch.optim.SGD(net.parameters(), lr=0.1)\n"
    "x = torch.from_numpy(np.arange(12, dtype='float32').reshape(4, 3) / 10)\nlosses = []",
    "%%time\n# train\nfor step in range(3):\n    optimizer.zero_grad()\n"
    "    loss = net(x).pow(2).mean()\n    loss.backward()\n    optimizer.step()\n"
    "    losses.append(loss.item())",
    "%time x.mul_(2)",
    "result = [*losses, x.sum().item(), net(x).max(dim=0)[0].sum().item()]",
]
# Each cell runs alone, in one namespace that has no `__file__`, as in a kernel.
KERNEL = """
    import json, re
    names = {"__name__": "__main__"}
    for cell in json.load(open("n.ipynb", encoding="utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            exec(re.sub(r"(?m)^%time |^%.*", "", "".join(cell["source"])), names)
    result = names["result"]
"""


def test_a_ported_notebook_trains_as_pytorch_does(tmp_path):
    source = write_files(tmp_path / "a", {"model.py": MODEL, "nb/n.ipynb": notebook(*TRAINING)})
    port = tmp_path / "port"
    conversion = port_folder(source, port)
    assert not conversion.findings and conversion.training.steps
    assert not any(file.changed for file in port_folder(port, tmp_path / "again").files)
    for folder in (source, port):
        write_files(folder, {"nb/kernel.py": KERNEL})
    expected = reference.run_script(source / "nb/kernel.py")
    np.testing.assert_allclose(run_script(port / "nb/kernel.py"), expected, 1e-5)


_SCRAPS = [
    "%time ",
    "%%time",
    "%%bash",
    "!",
    "?",
    "\n",
    "\n",
    "  ",
    "\\",
    "(",
    ")",
    "'''",
    "'",
    "#",
    "x = ",
]
_SCRAPS += [
    "torch.sigmoid(x)",
    "import torch",
    "if x:",
    ";",
    "\f",
    "\r\n",
    "é",
    "%timeit -n1 ",
    "x.add_(1)",
]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.lists(st.sampled_from(_SCRAPS), max_size=8).map("".join), max_size=3))
def test_no_cell_disturbs_its_neighbours(cells):
    ported, findings = port_of("import torch", *cells, "last = torch.sigmoid(x)")
    assert ported[-1] == "last = ops.sigmoid(x)"
    assert "__ms_port" not in "".join(ported)
    for before, after, number in zip(cells, ported[1:], range(2, 5)):
        assert before == after or "torch" in before or "add_" in before
        assert ("MP601", number) not in [f[:2] for f in findings] or before == after

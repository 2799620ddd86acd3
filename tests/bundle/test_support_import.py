"""A port finds one copy of its support package wherever the original could run."""

import ast
import re

import pytest

import ms_port
from ms_port.transpiler.bundle.package import build_support
from ms_port.transpiler.rulebook.loading import load_rulebook
from ms_port.transpiler.rulebook.support_index import SUPPORT
from parity import ports
from parity.snippets import convert_files, write_files

MODEL = "from torch import nn\nclass Net(nn.Module): ...\n"
SCRIPT = "from torch import nn\n{}\nif __name__ == '__main__':\n    nn.Sequential(Net())\n"
LAYOUTS = {
    "script in a subfolder": (
        {
            "a.py": MODEL,
            "tools/net.py": MODEL,
            "tools/run.py": SCRIPT.format("from net import Net"),
        },
        "tools/run.py",
        "ms_support",
    ),
    "script that only imports its neighbour": (
        {"a.py": MODEL, "tools/net.py": MODEL, "tools/run.py": "from net import Net\nNet()\n"},
        "tools/run.py",
        "ms_support",
    ),
    "python -m in one package": (
        {
            "kit/__init__.py": "",
            "kit/net.py": MODEL,
            "kit/run.py": SCRIPT.format("from .net import Net"),
        },
        "-m kit.run",
        "kit.ms_support",
    ),
    "member of a package run as a script": (
        {
            "kit/__init__.py": "",
            "kit/deep/__init__.py": "",
            "kit/deep/run.py": SCRIPT.format("Net = nn.Sequential"),
        },
        "kit/deep/run.py",
        "ms_support",
    ),
    "installed package with a script beside it": (
        {
            "pyproject.toml": "",
            "src/kit/__init__.py": "",
            "src/kit/net.py": MODEL,
            "scripts/run.py": SCRIPT.format("from kit.net import Net"),
        },
        "scripts/run.py",
        "kit.ms_support",
    ),
    "scripts beside a stray __init__.py": (
        {"__init__.py": "", "net.py": MODEL, "run.py": SCRIPT.format("from net import Net")},
        "run.py",
        "ms_support",
    ),
    "a folder of scripts with a stray __init__.py, and a folder in it": (
        {
            "code/__init__.py": "",
            "code/parts/net.py": MODEL,
            "code/run.py": SCRIPT.format("from parts.net import Net"),
        },
        "code/run.py",
        "ms_support",
    ),
}
LAUNCHER = """\
import os, runpy, sys
root, command = {root!r}, {command!r}
sys.path[:1] = [os.path.join(root, "src")]  # as if it were installed
if command.startswith("-m "):
    sys.path.insert(0, root)
    runpy.run_module(command[3:], run_name="__main__")
else:
    sys.path.insert(0, os.path.dirname(os.path.join(root, command)))
    runpy.run_path(os.path.join(root, command), run_name="__main__")
result = [name for name in sys.modules if name.endswith("ms_support")]
"""


@pytest.mark.parametrize("layout", LAYOUTS)
def test_one_copy_is_found(layout, tmp_path):
    files, command, package = LAYOUTS[layout]
    ports.port_folder(write_files(tmp_path / "source", files), tmp_path / "port")
    launcher = tmp_path / "launch.py"
    launcher.write_text(LAUNCHER.format(root=str(tmp_path / "port"), command=command))
    assert ports.run_script(launcher) == [package]


def test_a_port_gets_only_the_subjects_it_uses():
    assert not convert_files({"a.py": "import torch\ntorch.sigmoid(x)\n"}).support
    support = convert_files({"a.py": MODEL}).support
    assert "ms_support/core.py" in support
    assert not any("optim" in path for path in support)


@pytest.mark.parametrize("path", sorted(SUPPORT.rglob("*.py")), ids=lambda path: path.name)
def test_support_code_stands_alone_on_python_3_9(path):
    text = path.read_text()
    ast.parse(text, feature_version=(3, 9))
    assert not re.search(r"^\s*(import|from) (torch|torchvision|ms_port)\b", text, re.MULTILINE)


def test_every_rule_can_become_an_adapter(tmp_path):
    book = load_rulebook()
    rules = [
        rule for rule in dict.fromkeys(book.rules.values()) if rule.signature and not rule.rename
    ]
    names = [book.adapter_name(rule) for rule in rules]
    assert len(set(names)) == len(names)
    package = build_support(book, names)
    files = {f"ms_support/{path}": content for path, content in package.items()}
    script = "import ms_support\nresult = len(ms_support.__all__)\n"
    assert ports.run_script(write_files(tmp_path, {**files, "main.py": script}) / "main.py") == len(
        names
    )


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("torchvision", b"from torchvision import ms_support"),
        ("torch", b"from . import ms_support"),
    ],
)
def test_a_package_named_like_a_torch_library(name, line, tmp_path):
    net = f"import torch\nimport {name}.transforms\nclass Net(torch.nn.Module): pass\n"
    files = {
        "__init__.py": "",
        "transforms/__init__.py": "",
        "net.py": net,
        "use.py": "from . import net",
    }
    conversion = ms_port.convert(write_files(tmp_path / name, files), debug=True)
    assert line in next(file.content for file in conversion.files if file.path == "net.py")
    ms_port.write_tree(conversion, tmp_path / "port" / name)
    again = ms_port.convert(tmp_path / "port" / name, debug=True)
    assert not any(file.changed for file in again.files)

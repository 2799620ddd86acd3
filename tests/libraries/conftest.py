import textwrap

import pytest
from click.testing import CliRunner

from ms_port.cli import main

LAYERS = """
import torch
from torch import nn


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(2, 2)

    def forward(self, x):
        return doubled(self.linear(x))


def doubled(x):
    return torch.cat([x, x], dim=1)


def shifted(x):
    return x + torch.ones(1)


def exported(model):
    return torch.onnx.export(model)
"""


class Site:
    """A project in `src`, and a folder of installed libraries."""

    def __init__(self, root):
        self.root = root

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")

    def read(self, name):
        return (self.root / name).read_text(encoding="utf-8")

    def install(self, name, files, version="1.0", requires=(), distribution=None):
        for path, text in files.items():
            self.write(f"site/{name}/{path}", text)
        folder = f"site/{distribution or name}-{version}.dist-info"
        headers = [f"Name: {distribution or name}", f"Version: {version}"]
        headers += [f"Requires-Dist: {each}" for each in requires]
        self.write(f"{folder}/METADATA", "\n".join(["Metadata-Version: 2.1", *headers, ""]))
        self.write(f"{folder}/RECORD", "".join(f"{name}/{path},,\n" for path in files))
        self.write(f"{folder}/licenses/LICENSE", f"The licence of {name}")

    def rules(self, text, library="blocks"):
        self.write("library.toml", f'version = 1\nlibrary = "{library}"\n{textwrap.dedent(text)}')
        self.write("pyproject.toml", '[tool.ms-port]\nrules = ["library.toml"]')

    def run(self, *arguments, status=0):
        arguments += ("--library-path", "site", "--jobs", "1")
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def convert(self, *arguments, status=0):
        return self.run("convert", "src", *arguments, status=status).output


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MS_PORT_CACHE_DIR", str(tmp_path / "cache"))
    site = Site(tmp_path)
    files = {"__init__.py": "from .layers import *", "layers.py": LAYERS, "names.json": "[]"}
    site.install("blocks", files, requires=["torch", "pyyaml>=5", 'tool; extra == "dev"'])
    site.write("src/main.py", "import blocks\n\nprint(blocks.Block())\n")
    return site

"""Converts text and gives text back, for tests of how a port reads."""

import tempfile
from pathlib import Path
from textwrap import dedent

import ms_port

HEAD = "import torch\nimport torch.nn.functional as F\nfrom torch import nn\n\n"


def write_files(folder, files):
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode())
    return Path(folder)


def convert_files(files, **options):
    with tempfile.TemporaryDirectory() as folder:
        root = write_files(Path(folder, "project"), files)
        return ms_port.convert(root, ms_port.Options(**options), debug=True)


def ported(text, **options):
    """The whole port of one file."""
    content = convert_files({"main.py": text}, **options).files[0].content
    return content if isinstance(text, bytes) else content.decode()


def ported_body(text, **options):
    """The port of code that follows the usual imports, without the port's own imports."""
    port = ported(f"{HEAD}# body\n{dedent(text).strip()}\n", **options)
    return port.partition("# body\n")[2].rstrip("\n")


def in_forward(body, parameters="x"):
    lines = "".join(f"        {line}\n" for line in dedent(body).strip().splitlines())
    return f"class Net(nn.Module):\n    def forward(self, {parameters}):\n{lines}"


def ported_forward(body, parameters="x", **options):
    port = ported_body(in_forward(body, parameters), **options)
    return dedent(port.split("\n", 2)[2])


def codes(text, **options):
    conversion = convert_files({"main.py": HEAD + dedent(text)}, **options)
    return [finding.code for finding in conversion.findings]

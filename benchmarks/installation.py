"""Install the last commit as users do, with each Python, and convert a repository with it.

\b
python benchmarks/installation.py nanoGPT --python python3.10 --python python3.13

Each of a built wheel and a git URL goes into a new environment outside the checkout.
"""

import hashlib
import subprocess
import sys
import tempfile
from pathlib import Path

import click

URL = f"git+{Path(__file__).resolve().parents[1].as_uri()}"
HAS_NO_FRAMEWORK = (
    "from importlib.util import find_spec; assert not any(map(find_spec, ['torch', 'mindspore']))"
)


@click.command(help=__doc__)
@click.argument("source", type=click.Path(exists=True, path_type=Path, resolve_path=True))
@click.option("--python", "pythons", multiple=True, required=True)
def main(source, pythons):
    with tempfile.TemporaryDirectory() as scratch:
        run(scratch, sys.executable, "-m", "pip", "wheel", "--no-deps", URL)
        (wheel,) = Path(scratch).glob("*.whl")
        ports = set()
        for python in pythons:
            for name, requirement in [("wheel", wheel), ("git URL", URL)]:
                digest = convert_with(python, requirement, source)
                click.echo(f"{python}, {name}: port {digest}, and a report")
                ports.add(digest)
    if len(ports) > 1:
        raise click.ClickException("the ports differ")


def convert_with(python, requirement, source):
    with tempfile.TemporaryDirectory() as folder:
        tools = Path(folder, "environment", "bin")
        run(folder, python, "-m", "venv", tools.parent)
        run(folder, tools / "pip", "install", requirement)
        run(folder, tools / "python", "-c", HAS_NO_FRAMEWORK)
        run(folder, tools / "ms-port", "convert", source, "--out", "port", "--report", "port.html")
        if "</html>" not in Path(folder, "port.html").read_text(encoding="utf-8"):
            raise click.ClickException("the report is incomplete")
        files = sorted(Path(folder, "port").rglob("*.py"))
        return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:12]


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise click.ClickException(f"{' '.join(map(str, command))} failed:\n{done.stderr}")


if __name__ == "__main__":
    main()

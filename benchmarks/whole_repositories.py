"""Convert large source trees, and check what must hold for every file of a port.

\b
pip download --no-deps timm torchvision transformers    # and unzip each
python benchmarks/whole_repositories.py timm torchvision transformers examples
"""

import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import click

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from parity.invariants import faults

MS_PORT = Path(sys.executable).with_name("ms-port")
FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)


@click.command(help=__doc__)
@click.argument("sources", nargs=-1, required=True, type=FOLDER)
@click.option("--keep", type=FOLDER, help="A folder for the ports.")
@click.option("--jobs", default="2")
def main(sources, keep, jobs):
    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        for source in sources:
            port, again = ((keep or Path(scratch)) / part / source.name for part in ("1", "2"))
            found = [*convert(source, port, jobs), *convert(port, again, jobs)]
            names = sorted(path.relative_to(source) for path in source.rglob("*.py"))
            for name in names:
                original, ported = (source / name).read_bytes(), (port / name).read_bytes()
                for kind, where in faults(original, ported, source.name):
                    found.append((kind, f"{name}:{where}"))
            for name in sorted(path.relative_to(port) for path in port.rglob("*.py")):
                if (port / name).read_bytes() != (again / name).read_bytes():
                    found.append(("changed by a second conversion", name))
            for kind, where in found:
                click.echo(f"  {kind}: {where}")
            counts = Counter(kind for kind, _ in found)
            click.echo(f"{source.name}: {len(names):,} files, {dict(counts) or 'no faults'}")
            failed = failed or bool(found)
    sys.exit(failed)


def convert(source, out, jobs):
    command = [MS_PORT, "convert", source, "--out", out, "--jobs", jobs, "--force"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        raise click.ClickException(done.stderr)
    return [("internal error", line) for line in done.stdout.splitlines() if "MP602" in line]


if __name__ == "__main__":
    main()

"""How long the check hook takes on one changed file of a large project, with a warm cache.

    pip download timm --no-deps && unzip timm-*.whl -d timm
    python benchmarks/hook_speed.py timm

It works on a copy. Before each run a file gains a function, so its summary is never in the cache.
The files are spread evenly from the smallest to the largest. The target is 3 times as long as
`python -c "import libcst"`, which is timed in turn with the checks so that both meet the same load.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

CHECK = [sys.executable, "-c", "from ms_port.cli import main; main()", "check", "--force-exclude"]
YARDSTICK = [sys.executable, "-c", "import libcst"]


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(command, folder):
    """CPU and wall seconds."""
    cpu, wall = cpu_seconds(), time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode not in (0, 1) or "Traceback" in done.stderr:
        sys.exit(done.stderr)
    return cpu_seconds() - cpu, time.perf_counter() - wall


def measure(project, count, repeats):
    files = sorted(project.rglob("*.py"), key=lambda path: path.stat().st_size)
    timed(YARDSTICK, project)
    print(f"{len(files)} files; cold cache: {timed([*CHECK, files[0]], project)[0]:.1f} s of CPU")
    print(f"{'lines':>6} {'CPU s':>6} {'libcst':>6} {'ratio':>6} {'wall s':>6} {'ratio':>6}")
    ratios = []
    for place in range(count):
        file = files[(2 * place + 1) * len(files) // (2 * count)]
        runs = []
        for number in range(repeats):
            text = file.read_text("utf-8") + f"\n\ndef added_{number}(x):\n    return x\n"
            file.write_text(text, "utf-8")
            runs.append((*timed([*CHECK, file], project), *timed(YARDSTICK, project)))
        cpu, wall, base_cpu, base_wall = map(median, zip(*runs))
        ratios.append(cpu / base_cpu)
        figures = (cpu, base_cpu, cpu / base_cpu, wall, wall / base_wall)
        print(f"{len(text.splitlines()):6}", *(f"{figure:6.2f}" for figure in figures), file.name)
    print(f"median CPU ratio {median(ratios):.2f}; load average {os.getloadavg()[0]:.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("project", type=Path)
    parser.add_argument("--files", type=int, default=5)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        project = shutil.copytree(arguments.project, Path(scratch, "project"))
        (project / "pyproject.toml").touch()
        # An installed ms-port has its bytecode, which a checkout may lack.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(Path(scratch, "bytecode"))
        os.environ["MS_PORT_CACHE_DIR"] = str(Path(scratch, "cache"))
        measure(project, arguments.files, arguments.repeats)


if __name__ == "__main__":
    main()

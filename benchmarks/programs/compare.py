"""Run public PyTorch programs beside their unedited ports, and compare the numbers they print.

\b
unshare -n sh -c 'ip link set lo up && python benchmarks/programs/compare.py CHECKOUTS'

CHECKOUTS holds each repository as OWNER/NAME, at the commit that its list names. This runs other
people's code, so cut off the network, as above. README.md beside this file has the method.
"""

import collections
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import click
from entries import HERE, BadEntry, copy_source, read_list
from running import Verdict, judge, make_data, run

FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)
# PyTorch's kernels for older processors round otherwise.
OTHER_ROUNDING = {"ATEN_CPU_CAPABILITY": "default", "ONEDNN_MAX_CPU_ISA": "SSE41"}


def on_pytorch(entry, work, name, **env):
    shutil.copytree(work / "source", work / name)
    result = run(entry, work / name, "with_torch", **env)
    shutil.rmtree(work / name)
    if (verdict := judge(result.numbers, result)).word == "fails":
        raise BadEntry(f"it fails on PyTorch: {verdict.detail}")
    return result


def reference(entry, checkouts, work):
    """Sets up work/source and gives PyTorch's numbers, both kept while the entry is unchanged."""
    saved = work / "pytorch.json"
    if saved.exists() and (kept := json.loads(saved.read_text()))["entry"] == vars(entry):
        return kept["numbers"]
    shutil.rmtree(work, ignore_errors=True)
    copy_source(entry, checkouts, work / "source")
    make_data(entry, work / "source")
    numbers = on_pytorch(entry, work, "pytorch").numbers
    saved.write_text(json.dumps({"entry": vars(entry), "numbers": numbers}))
    return numbers


def control(entry, work, want):
    again = judge(want, on_pytorch(entry, work, "rounded", **OTHER_ROUNDING))
    if again.word != "matches":
        raise BadEntry(f"rounding alone moves PyTorch too far: {again.detail}")
    if judge(want, on_pytorch(entry, work, "reseeded", ANOTHER_SEED="1")).word == "matches":
        raise BadEntry("another seed would match too")
    return again


def trial(entry, work, want, defaults, graph_seconds):
    port = work / ("default_port" if defaults else "graph_port" if graph_seconds else "port")
    shutil.rmtree(port, ignore_errors=True)
    options = ["--with", "all"] + ([] if defaults else ["--random", "pytorch"])
    command = [Path(sys.executable).with_name("ms-port"), "convert", "source", "--out", port.name]
    with (work / f"convert_{port.name}.log").open("w") as log:
        subprocess.run(command + options, cwd=work, stdout=log, stderr=log)
    if not (port / entry.folder).is_dir():
        return Verdict("fails", "convert wrote nothing")
    if not graph_seconds:
        return judge(want, run(entry, port, "without_torch"))
    verdict = judge(want, run(entry, port, "without_torch", graph_seconds, IN_GRAPH_MODE="1"))
    reason = re.search(r"(?<=Warning: ).* runs uncompiled.*", port.with_suffix(".log").read_text())
    return Verdict("eager", reason[0][:200]) if reason and verdict.word == "matches" else verdict


@click.command(help=__doc__)
@click.argument("checkouts", type=FOLDER)
@click.argument("lists", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("-k", "words", multiple=True, help="Run only the programs with this in their name.")
@click.option("--control", "is_control", is_flag=True, help="Check the entries; convert nothing.")
@click.option("--defaults", is_flag=True, help="Without --random pytorch. Ports need only run.")
@click.option(
    "--graph", type=int, metavar="SECONDS", help="Run in GRAPH mode, for at most so long."
)
@click.option("--keep", type=FOLDER, help="A folder for the ports, the logs and PyTorch's numbers.")
def main(checkouts, lists, words, is_control, defaults, graph, keep):
    paths = lists or sorted((HERE / "lists").glob("*.toml"))
    entries = [entry for path in paths for entry in read_list(path)]
    counts = collections.Counter()
    for entry in entries:
        if words and not any(word in entry.name for word in words):
            continue
        with tempfile.TemporaryDirectory() as scratch:
            work = (keep or Path(scratch)) / entry.name
            try:
                want = reference(entry, checkouts, work)
                if is_control:
                    verdict = control(entry, work, want)
                else:
                    verdict = trial(entry, work, want, defaults, graph)
            except BadEntry as error:
                verdict = Verdict("not run", str(error))
        counts[verdict.word] += 1
        click.echo(f"{verdict.word:9}{entry.name}  {verdict.detail}")
    click.echo(", ".join(f"{count} {word}" for word, count in counts.items()) or "no such program")
    passed = counts["matches"] + (counts["runs"] if defaults else 0)
    sys.exit(not counts or passed < counts.total())


if __name__ == "__main__":
    main()

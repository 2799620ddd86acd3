"""Measure ports of real modules, from the corpus jansel/pytorch-jit-paritybench.

\b
python benchmarks/github_corpus.py cases CHECKOUT CASES
python benchmarks/github_corpus.py measure CASES --keep WORK

Both commands run other people's code, so cut off the network first, as `unshare -n` does.
"""

import json
import random
import sys
import tempfile
from pathlib import Path

import click

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from corpus.cases import HALVES, project_files, write_cases
from corpus.trials import SUITES, cause, run_trial

from ms_port.transpiler.options import VARIANT_OPTIONS

FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)


@click.group(help=__doc__)
def main():
    pass


@main.command()
@click.argument("checkout", type=FOLDER)
@click.argument("out", type=FOLDER)
@click.option("--half", type=click.Choice(HALVES), default="open", help="Develop on the open one.")
@click.option("--skip", default=0, help="How many projects to pass over.")
@click.option("--projects", type=int, help="How many to take after those.")
@click.option("--per-project", default=2, help="How many modules to try from each.")
@click.option("--skip-modules", default=0, help="How many of each project's to pass over first.")
def cases(checkout, out, half, skip, projects, per_project, skip_modules):
    """Write runnable cases from a checkout of the corpus."""
    files = project_files(checkout, half)[skip:][:projects]
    kept = [one for file in files for one in write_cases(file, out, per_project, skip_modules)]
    click.echo(f"{sum(kept)} of {len(kept)} cases kept")


@main.command()
@click.argument("folders", nargs=-1, required=True, type=FOLDER)
@click.option("--suite", "suites", multiple=True, type=click.Choice(SUITES), default=list(SUITES))
@click.option("--keep", type=FOLDER, help="A folder for the ports and for results.json.")
@click.option("--resume", is_flag=True, help="Skip what matched there with no warning.")
@click.option("-k", "words", multiple=True, help="Run only the cases with this in their name.")
@click.option(
    "--target",
    type=click.Choice(VARIANT_OPTIONS["target"]),
    default="portable",
    help="A port for ascend runs on the CPU, with stand-ins.",
)
@click.option("--sample", type=int, help="Run only this many modules, drawn with a fixed seed.")
def measure(folders, suites, keep, resume, words, target, sample):
    """Convert and run the cases in FOLDERS, list what goes wrong, and print the measures."""
    with tempfile.TemporaryDirectory() as scratch:
        work = keep or Path(scratch)
        work.mkdir(parents=True, exist_ok=True)
        saved = work / "results.json"
        results = json.loads(saved.read_text()) if saved.exists() else {}
        modules = sorted(case.name for folder in folders for case in (folder / "forward").iterdir())
        chosen = set(random.Random(0).sample(modules, sample) if sample else modules)
        for name in suites:
            suite, records = SUITES[name], results.setdefault(name, {})
            for case in sorted(c for f in folders for c in (f / suite.folder).iterdir()):
                is_done = resume and case.name in records and is_clean(records[case.name])
                is_named = any(word in case.name for word in words or [""])
                if is_done or not (is_named and case.name in chosen):
                    continue
                if record := run_trial(case, suite, work, target):
                    records[case.name] = record
                    saved.write_text(json.dumps(results))
                    show(name, case, record)
    click.echo("| Measure | Result | Count |\n|---|---|---|")
    for label, part, whole in measures(results):
        if whole:
            click.echo(f"| {label} | {part / whole:.1%} | {part} of {whole} |")


def is_clean(record):
    return record["outcome"] == "match" and not record["default warnings"]


def show(suite, case, record):
    if not is_clean(record):
        click.echo(f"{record['outcome']:7}{suite:9}{case.name}  {cause(record)}")
        for warning in record["default warnings"]:
            click.echo(f"    {warning}")


def measures(results):
    """A run is one case in one suite. A module matches if it does in both modes."""
    pynative, graph, grads = (results.get(name, {}) for name in SUITES)
    for label, records in [
        ("Match in PyNative", pynative),
        ("Match in GRAPH mode", graph),
        ("Parameter gradients match", grads),
    ]:
        yield label, sum(r["outcome"] == "match" for r in records.values()), len(records)
    runs = [record for records in results.values() for record in records.values()]
    unwarned = [record["outcome"] for record in runs if not record["warnings"]]
    yield "Runs that differ with no warning", unwarned.count("differ"), len(runs)
    yield "Runs that crash with no warning", unwarned.count("crash"), len(runs)
    matching = [
        record
        for name, record in pynative.items()
        if record["outcome"] == graph.get(name, record)["outcome"] == "match"
    ]
    for label, key in [
        ("Match but carry a warning, with `--device cpu`", "warnings"),
        ("The same, with the default options", "default warnings"),
    ]:
        yield label, sum(bool(record[key]) for record in matching), len(matching)
    plain, support = (
        sum(record[key] for record in pynative.values()) for key in ("plain calls", "support calls")
    )
    yield "Rewritten calls that are plain MindSpore", plain, plain + support


if __name__ == "__main__":
    main()

"""Count how often `ms-port verify` objects to a port that the corpus judge finds matching.

\b
python benchmarks/verify_false_alarms.py CASES --keep WORK

CASES comes from `github_corpus.py cases`. A module matches if its outputs do in both modes, and
its parameter gradients too where it has a gradient case. `verify` asks more than that judge:
training mode, input gradients, and gradients in GRAPH mode. So read each alarm before calling it
false. This runs other people's code, so cut off the network first, as `unshare -n` does.
"""

import ast
import json
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import click

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from corpus.cases import digest
from corpus.trials import SUITES, run_trial

from ms_port.transpiler.output import write_tree
from ms_port.transpiler.pipeline.conversion import convert
from ms_port.transpiler.settings import Model
from ms_port.transpiler.verify.bench import Conditions, open_bench
from ms_port.transpiler.verify.terminal import model_lines

FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)
SECONDS = 600
ENTRY_POINTS = """
def build():
    return {build}


def arguments():
    return {arguments}


def drive():
    return build()({call})
"""


def judge_finds_matching(case, work):
    for suite in SUITES.values():
        twin = case.parents[1] / suite.folder / case.name
        if twin.exists() and (run_trial(twin, suite, work) or {}).get("outcome") != "match":
            return False
    return True


def recorded_verdicts(files):
    """By name, whether a module matched in every suite that it ran in, both modes among them."""
    outcomes = defaultdict(dict)
    for file in files:
        for suite, records in json.loads(file.read_text()).items():
            for name, record in records.items():
                outcomes[name][suite] = record["outcome"]
    return {
        name: set(found.values()) == {"match"}
        for name, found in outcomes.items()
        if {"pynative", "graph"} <= found.keys()
    }


def trial(bench, case, work, verdicts):
    """None unless the judge finds the module matching. It looks again at any that raises alarm."""
    is_known = case.name in verdicts
    if not (verdicts[case.name] if is_known else judge_finds_matching(case, work)):
        return None
    record = verify(bench, case, work)
    is_in_doubt = is_known and record["status"] not in ("match", "partial")
    return None if is_in_doubt and not judge_finds_matching(case, work) else record


def as_project(case, folder):
    """Writes the case with its driver as functions, and returns the model for `verify`."""
    definitions, _, driver = (case / "main.py").read_text().rpartition("\n_net = ")
    steps = ast.parse(driver).body
    call = steps[-1].value
    values = [*call.args, *(keyword.value for keyword in call.keywords)]
    names = [""] * len(call.args) + [f"{keyword.arg}=" for keyword in call.keywords]
    spelled = [ast.unparse(value) for value in values]
    text = ENTRY_POINTS.format(
        build=ast.unparse(steps[0]),
        arguments=f"[{', '.join(spelled)}]",
        call=", ".join(map(str.__add__, names, spelled)),
    )
    folder.mkdir(parents=True)
    (folder / "main.py").write_text(definitions + text)
    inputs = tuple(f"{name}main:arguments()[{i}]" for i, name in enumerate(names))
    return Model("main:build()", case.name, inputs)


def verify(bench, case, work):
    source, port = work / "sources" / case.name, work / "verified" / case.name
    for folder in (source, port):
        shutil.rmtree(folder, ignore_errors=True)
    model = as_project(case, source)
    write_tree(convert(source, jobs=1), port)
    result = bench.verify(model, bench.recorder(model, source), port)
    for array in bench.store.folder.iterdir():
        array.unlink()
    checks = [check for mode in result.modes for check in mode.checks if not check.differing]
    return {
        "status": result.status,
        "nearest": max((c.worst.error / (c.worst.threshold or 1) for c in checks), default=0),
        "text": "\n".join(model_lines(result, str(source), str(port))),
    }


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, required=True, type=FOLDER)
@click.option("--skip", default=0, help="How many modules to pass over first.")
@click.option("--count", default=200, help="Stop after this many matching modules.")
@click.option("--keep", type=FOLDER, help="A folder for ports and results. A run resumes from it.")
@click.option("-k", "words", multiple=True, help="Run only the cases with this in their name.")
@click.option(
    "--judged",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="A results.json of `github_corpus.py measure`, to save judging each module again.",
)
def main(folders, skip, count, keep, words, judged):
    verdicts = recorded_verdicts(judged)
    cases = [case for folder in folders for case in (folder / "forward").iterdir()]
    cases = [case for case in cases if not words or any(word in case.name for word in words)]
    with tempfile.TemporaryDirectory() as scratch, open_bench(Conditions(timeout=SECONDS)) as bench:
        work = keep or Path(scratch)
        work.mkdir(parents=True, exist_ok=True)
        saved = work / "verify.json"
        results = json.loads(saved.read_text()) if saved.exists() else {}
        for case in sorted(cases, key=lambda case: digest(case.name))[skip:]:
            if sum(map(bool, results.values())) >= count:
                break
            if case.name not in results:
                record = results[case.name] = trial(bench, case, work, verdicts)
                saved.write_text(json.dumps(results))
                if record and record["status"] != "match":
                    click.echo(record["text"])
    statuses = Counter(record["status"] for record in results.values() if record)
    click.echo(f"The judge finds {statuses.total()} of {len(results)} modules matching. Of those:")
    for status, number in statuses.most_common():
        click.echo(f"  {status:8}{number:4}  {number / statuses.total():.1%}")


if __name__ == "__main__":
    main()

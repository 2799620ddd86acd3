"""Measure ports of the sample inputs in torch's operator database, op_db.

\b
python benchmarks/operator_database.py                       # everything
python benchmarks/operator_database.py add sum -k scatter --dtype float32 --form function -v
python benchmarks/operator_database.py --stored -k linalg. -v  # runs nothing

Each sample is written as a call with literal arguments on parameters annotated `torch.Tensor`,
converted for CPU, and run in PyNative mode. Values, shapes and dtypes are compared with what
PyTorch gives for the same text. Random and uninitialised results are compared by shape and dtype,
and those that leave a sign, an order or a tie open by databases/operator_invariants.py.

`--data` chooses among the database's samples and variants of them: with an axis of length 0, the
gradients of the sum of such a result, and with NaN or infinities. With `--hidden` each tensor comes
out of a mapping that the analysis cannot see into. A non-finite sample ends in `NaN spreads` if the
port has NaN or an infinity wherever PyTorch has, and each of its finite elements matches.

An operator is a distinct name, with all its variants. Its function form is the database's own
spelling, which for some is a method or an operator. It matches if it has such samples and every one
of them matches. A sample that does not match is `warned` if its call has a finding or warns as it
runs, and a `clear error` if the support package refuses it in words of its own. It has `no
reference` if it cannot be written out, or PyTorch rejects it, as it does an in-place call that
would broadcast. That counts against an operator in the function form, and not in the others.
"""

import fcntl
import itertools
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

import click

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from databases.operator_samples import DATA, DTYPES, FORMS, Sample, SampleCache  # noqa: E402
from databases.operator_trials import CLEAR, CRASH, MATCH, OUTCOMES, SILENT, WARNED, run_trials  # noqa: E402

RESULTS_VERSION = 1
FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)


@click.command(help=__doc__)
@click.argument("names", nargs=-1)
@click.option("-k", "parts", multiple=True, help="Also the operators with this in their name.")
@click.option("--dtype", "dtypes", type=click.Choice(DTYPES), multiple=True, default=DTYPES)
@click.option("--form", "forms", type=click.Choice(FORMS), multiple=True, default=FORMS)
@click.option("--data", "datas", type=click.Choice(DATA), multiple=True, default=DATA)
@click.option("--declare-dtypes", "typing", flag_value="declared", help="Show the tensors' dtypes.")
@click.option("--hidden", "typing", flag_value="hidden", help="Hide even that they are tensors.")
@click.option("--failed", is_flag=True, help="Run only what has a stored crash or difference.")
@click.option("--stored", is_flag=True, help="Print the stored results, and run nothing.")
@click.option("--work", type=FOLDER, default=ROOT / "build/op_db", help="For samples and results.")
@click.option("--keep", type=FOLDER, help="Leave the sources and ports in a new folder in here.")
@click.option("-v", "verbosity", count=True, help="Show 3 failures of each kind; twice for all.")
def main(names, parts, dtypes, forms, datas, typing, failed, stored, work, keep, verbosity):
    cache = SampleCache(work)
    known = cache.names()
    if unknown := sorted(set(names) - set(known)):
        raise click.UsageError(f"op_db has no operator named {', '.join(unknown)}")
    chosen = [n for n in known if n in names or any(part in n for part in parts)]
    if parts and not chosen:
        raise click.UsageError(f"no operator has {' or '.join(parts)} in its name")
    chosen = chosen or known
    groups = [
        Sample("", dtype, form, "", {}, data=data).group(typing)
        for dtype, data, form in itertools.product(dtypes, datas, forms)
    ]
    results = update(work / "results.json", {})
    if not stored:
        due = {
            name: unexplained(results.get(name, {}), groups) if failed else groups
            for name in chosen
        }
        samples = {
            name: [s for s in cache.samples(name) if s.group(typing) in due[name]]
            for name in chosen
            if due[name]
        }
        with tempfile.TemporaryDirectory() as scratch:
            if keep:
                keep.mkdir(parents=True, exist_ok=True)
                click.echo(f"Ports are in {(scratch := tempfile.mkdtemp(dir=keep))}")
            found = dict(run_trials(samples, Path(scratch), typing))
        results = update(work / "results.json", found)
    shown = {
        name: {group: tally for group, tally in results.get(name, {}).items() if group in groups}
        for name in chosen
    }
    for name, tallies in shown.items():
        print_failures(name, tallies, verbosity)
    print_totals(shown, groups)


def unexplained(tallies, groups):
    return [g for g in groups if g in tallies and {CRASH, SILENT} & set(tallies[g]["counts"])]


def update(path, found):
    """Merge `found` into the stored results, and return them all. Runs may overlap."""
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        stored = json.loads(path.read_text()) if path.exists() else {}
        results = stored["operators"] if stored.get("version") == RESULTS_VERSION else {}
        for name, tallies in found.items():
            results.setdefault(name, {}).update(tallies)
        if found:
            partial = path.with_suffix(".partial")
            partial.write_text(json.dumps({"version": RESULTS_VERSION, "operators": results}))
            partial.replace(path)
    return results


def print_failures(name, tallies, verbosity):
    for group, tally in tallies.items():
        counts = tally["counts"]
        if tally["failures"]:
            listed = (f"{counts[outcome]} {outcome}" for outcome in OUTCOMES if outcome in counts)
            click.echo(f"{name} ({group}): {', '.join(listed)}")
        seen = Counter()
        for failure in tally["failures"] if verbosity else ():
            seen[failure["outcome"]] += 1
            if verbosity > 1 or seen[failure["outcome"]] <= 3:
                click.echo(
                    f"    {failure['sample']}\n      {failure['outcome']}: {failure['detail']}"
                )


def print_totals(results, groups):
    columns = (*OUTCOMES, "operators", "all match", "none unexplained")
    click.echo(f"\n{'':40}" + "  ".join(columns))
    every = Counter()
    for group in groups:
        found = [tallies[group] for tallies in results.values() if group in tallies]
        total = sum((Counter(tally["counts"]) for tally in found), Counter())
        every += total
        ends = [
            {failure["outcome"] for failure in tally["failures"]}
            for tally in found
            if tally["failures"] or MATCH in tally["counts"]
        ]
        figures = [total[outcome] for outcome in OUTCOMES] + [
            len(ends),
            sum(not end for end in ends),
            sum(end <= {WARNED, CLEAR} for end in ends),
        ]
        if found:
            cells = (f"{figure:{len(column)}}" for figure, column in zip(figures, columns))
            click.echo(f"{group:40}" + "  ".join(cells))
    labels = ("by values", "by shape and dtype", "by invariant", "with a warning")
    click.echo(f"\nMatches: {', '.join(f'{every[label]} {label}' for label in labels)}.")
    click.echo(
        f"`operators` counts those of the {len(results)} that have such samples. With `none"
        " unexplained`, every sample matches, is warned or gives a clear error."
    )


if __name__ == "__main__":
    main()

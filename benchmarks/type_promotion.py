"""Measure ports of binary operators and indexed updates over dtypes, which op_db does not mix.

\b
python benchmarks/type_promotion.py
python benchmarks/type_promotion.py pow "**" --declare-dtypes -v

Each binary operator gets every pair of seven dtypes: as tensors that broadcast, as a tensor and a
0-d tensor in both orders, and as a tensor and a Python number in both orders. Each indexed update
gets every dtype with every reduction. What PyTorch rejects is left out. The samples end as those
of operator_database.py do.
"""

import itertools
import sys
import tempfile
from collections import Counter
from pathlib import Path

import click
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from databases.operator_recording import run_on_torch
from databases.operator_samples import Sample
from databases.operator_trials import MATCH, OUTCOMES, run_trials

DTYPES = ("bool", "uint8", "int32", "int64", "float16", "float32", "float64")
NUMBERS = ("True", "3", "2.5")
SYMBOLS = "+ - * / // % ** == != < <= > >= & | ^ << >>".split()
FUNCTIONS = """add sub rsub mul div true_divide floor_divide remainder fmod pow float_power atan2
hypot copysign ldexp logaddexp xlogy maximum minimum max min fmax fmin clamp_min clamp_max eq ne lt
le gt ge logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor bitwise_left_shift
bitwise_right_shift gcd lcm""".split()
METHODS = "add sub mul div pow eq ne lt le gt ge maximum minimum logical_and logical_or".split()
BINARY = {
    **{symbol: f"{{}} {symbol} {{}}" for symbol in SYMBOLS},
    **{name: f"torch.{name}({{}}, {{}})" for name in FUNCTIONS},
    **{f".{name}": f"({{}}).{name}({{}})" for name in METHODS},
    **{mode: f"torch.div({{}}, {{}}, rounding_mode='{mode}')" for mode in ("floor", "trunc")},
    "where": "torch.where(torch.tensor([True, False, True]), {}, {})",
}
REDUCTIONS = ("prod", "mean", "amax", "amin")
UPDATES = {
    "gather": ["t0.gather(1, t1)", "t0.index_select(1, t1[0])", "t0.take_along_dim(t1, 1)"],
    "scatter": [
        f"t0.scatter(1, t1{columns}, {source}{reduce})"
        for source in ("t2", "1")
        for columns, reduce in [
            ("[:, :2]", ""),
            ("", ", reduce='add'"),
            ("", ", reduce='multiply'"),
        ]
    ],
    "scatter_add": ["t0.scatter_add(1, t1, t2)"],
    "scatter_reduce": [
        f"t0.scatter_reduce(1, t1, t2, '{reduce}', include_self={is_included})"
        for reduce, is_included in itertools.product(("sum", *REDUCTIONS), (True, False))
    ],
    "index_reduce": [
        f"t0.index_reduce(1, t1[0], t2, '{reduce}', include_self={is_included})"
        for reduce, is_included in itertools.product(REDUCTIONS, (True, False))
    ],
    "index_add": ["t0.index_add(1, t1[0], t2)", "t0.index_add(1, t1[0], t2, alpha=2)"],
    "index_copy": ["t0.index_copy(1, t1[0, :2], t2[:, :2])", "t0.index_fill(1, t1[0], 1)"],
    "index_put": ["t0.index_put((t1[0, :2] // 2,), t2)", "t0.index_put((t1 // 2, t1), t2, True)"],
    "put": ["t0.put(t1[0, :2], t2[0, :2])", "t0.put(t1, t2, True)", "t0.take(t1)"],
    "masked_fill": [
        *(f"t0.masked_fill(t1 > 0, {value})" for value in (*NUMBERS, "t1[0, 0]", "t2[0, 0]")),
        *("torch.masked_fill(t0, t1 > 0, 3)", "t0.masked_scatter(t1 > 0, t2)"),
    ],
    "slice_scatter": ["t0.slice_scatter(t2[:, :2], 1, 1)", "t0.select_scatter(t2[0], 0, 1)"],
}


def values(numbers, dtype):
    """Halves and quarters, which every float holds exactly. None is 0, so that all can divide."""
    array = np.array(numbers)
    if dtype == "bool":
        return np.asarray(array > 0)
    return np.asarray(np.abs(array) if dtype == "uint8" else array).astype(dtype)


def binary_samples(spelling):
    for first in DTYPES:
        left = values([[2.5, -3.25, 5.5], [-1.5, 4.25, 3.25]], first)
        for second in DTYPES:
            row, single = values([3.25, 2.5, -2.25], second), values(2.5, second)
            yield spelling.format("t0", "t1"), [left, row]
            yield spelling.format("t0", "t1"), [left, single]
            yield spelling.format("t0", "t1"), [single, left]
        for number in NUMBERS:
            yield spelling.format("t0", number), [left]
            yield spelling.format(number, "t0"), [left]


def update_samples(codes):
    index = np.array([[2, 0, 2], [1, 0, 0]])
    for code, dtype in itertools.product(codes, DTYPES):
        old = values([[2.5, -3.25, 5.5], [-1.5, 4.25, 3.25]], dtype)
        yield code, [old, index, values([[1.5, -2.5, -3.5], [2.25, 3.5, -1.5]], dtype)]


def accepted(calls):
    for code, arrays in calls:
        named = {f"t{number}": array for number, array in enumerate(arrays)}
        sample = Sample("", "mixed", "function", code, named)
        run_on_torch(sample)
        if not sample.obstacle:
            yield sample


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice([*BINARY, *UPDATES]), metavar="[NAMES]...")
@click.option("--declare-dtypes", is_flag=True, help="Let the source show the tensors' dtypes.")
@click.option("-v", "verbose", is_flag=True, help="Show each failure.")
def main(names, declare_dtypes, verbose):
    calls = {name: binary_samples(spelling) for name, spelling in BINARY.items()}
    calls |= {name: update_samples(codes) for name, codes in UPDATES.items()}
    samples = {name: list(accepted(calls[name])) for name in names or calls}
    total = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for name, tallies in run_trials(samples, Path(scratch), "declared" * declare_dtypes):
            (tally,) = tallies.values()
            total += tally["counts"]
            if tally["failures"]:
                click.echo(f"{name}: {summary(tally['counts'])}")
            for failure in tally["failures"] if verbose else ():
                click.echo("    {sample}\n      {outcome}: {detail}".format(**failure))
    click.echo(f"\n{len(samples)} operators: {summary(total)}")


def summary(counts):
    return ", ".join(f"{counts[end]} {end}" for end in OUTCOMES if counts[end] or end == MATCH)


if __name__ == "__main__":
    main()

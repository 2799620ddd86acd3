"""Runs a port in PyNative mode, and prints the CPU time that each operator took.

    python benchmarks/kernels/by_operator.py [--by line] [--by shapes] SCRIPT [ARGUMENTS]

An operator pays for the copies that it makes of operands that are views. Its backward pass is
listed apart, and its first call at each place is left out, since that one builds the kernel.
"""

from __future__ import annotations

import runpy
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

import click
import mindspore as ms

_LIBRARY = str(Path(ms.__file__).parent)
Key = tuple[str, str, str]  # operator, line, shapes


class Profiler(ms.MsDispatchMode):
    def __init__(self) -> None:
        self.seconds: dict[Key, list[float]] = {}
        self.waiting: tuple[ms.Tensor, Key] | None = None  # a result gets its node after the mode

    def __ms_dispatch__(self, operator: Any, args: Any, kwargs: Any = None) -> Any:
        if self.waiting:
            self._time_backward(*self.waiting)
        operands = args[2] if args and isinstance(args[0], ms.ops.Primitive) else args
        shapes = " ".join(str(x.shape) for x in operands if isinstance(x, ms.Tensor))
        key = operator.name, _calling_line(), shapes
        start = time.process_time()
        result = operator(*args)
        self.seconds.setdefault(key, []).append(time.process_time() - start)
        first = result[0] if isinstance(result, tuple) and result else result
        self.waiting = (first, key) if isinstance(first, ms.Tensor) else None
        return result

    def _time_backward(self, result: ms.Tensor, key: Key) -> None:
        node = result._grad_node
        if node is not None and not node.is_leaf():
            times = self.seconds.setdefault((f"{key[0]}, backward", *key[1:]), [])
            node.register_prehook(lambda _: times.append(-time.process_time()))
            node.register_hook(lambda *_: times.append(times.pop() + time.process_time()))


def _calling_line() -> str:
    frame = sys._getframe(2)
    while frame.f_back and frame.f_code.co_filename.startswith(_LIBRARY):
        frame = frame.f_back
    return f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}"


@click.command(help=__doc__, context_settings={"allow_interspersed_args": False})
@click.option("--by", multiple=True, type=click.Choice(["line", "shapes"]), help="Split the rows.")
@click.option("--top", default=25, help="How many rows to print.")
@click.argument("script", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("arguments", nargs=-1)
def main(by: tuple[str, ...], top: int, script: Path, arguments: tuple[str, ...]) -> None:
    ms.runtime.launch_blocking()
    ms.device_context.cpu.op_tuning.threads_num(1)  # idle threads spin, which counts as CPU time
    sys.argv, sys.path[0] = [str(script), *arguments], str(script.resolve().parent)
    with Profiler() as profiler:
        runpy.run_path(str(script), run_name="__main__")
    seconds, calls = Counter[str](), Counter[str]()
    for (name, line, shapes), times in profiler.seconds.items():
        row = "  ".join([name, *[line] * ("line" in by), *[shapes] * ("shapes" in by)])
        seconds[row] += sum(times[1:])
        calls[row] += len(times[1:])
    click.echo(f"| Operator | Calls | ms | Share of {seconds.total() * 1000:.0f} ms |")
    for row, spent in seconds.most_common(top):
        click.echo(f"| {row} | {calls[row]} | {spent * 1000:.1f} | {spent / seconds.total():.0%} |")


if __name__ == "__main__":
    main()

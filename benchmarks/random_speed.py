"""CPU time of the draws of `--random pytorch`, beside PyTorch's own and MindSpore's operators."""

import time

import mindspore as ms
import torch
from mindspore import ops

from ms_port.transpiler.support import init
from ms_port.transpiler.support.random import host_draws, layout_tracking


def seconds(run, repeats):
    run()
    start = time.process_time()
    for _ in range(repeats):
        run()
    return (time.process_time() - start) / repeats


def main():
    torch.set_num_threads(1)
    ms.runtime.launch_blocking()
    theirs, ours = torch.empty(1000, 10_000), ms.Parameter(ops.zeros((1000, 10_000)))
    for name in ("uniform_", "normal_", "trunc_normal_"):
        pair = ((getattr(torch.nn.init, name), theirs), (getattr(init, name), ours))
        times = [seconds(lambda f=fill, t=tensor: f(t, 0, 0.02), 10) * 10 for fill, tensor in pair]
        print(f"{name} of 100 million weights: PyTorch {times[0]:.1f} s, the port {times[1]:.1f} s")
    theirs, ours = torch.ones(1000, 1000), ops.ones((1000, 1000))
    for name, run in {
        "PyTorch": lambda: torch.nn.functional.dropout(theirs, 0.1),
        "--random pytorch": lambda: host_draws.dropout(ours, 0.1),
        "--random mindspore": lambda: ops.dropout(ours, 0.1),
    }.items():
        print(f"dropout of a million elements, {name}: {seconds(run, 50) * 1e3:.0f} ms")
    small = ops.ones((4, 4))
    before = seconds(lambda: small * small, 20_000)
    layout_tracking.after_seeding()
    after = seconds(lambda: small * small, 20_000)
    print(f"a small product: {before * 1e6:.0f} us, and {after * 1e6:.0f} us with layouts followed")


if __name__ == "__main__":
    main()

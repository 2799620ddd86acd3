"""The MindSpore side: a process without torch or ms-port, which answers pickled jobs.

A `forking` worker gives each job a fresh process. The others stay in one mode and run job after
job, which is many times faster.
"""

import contextlib
import gc
import importlib.util
import os
import pickle
import runpy
import signal
import sys
import traceback
import warnings
from pathlib import Path

from parity import higher_derivatives
from parity.values import plain

SECONDS_PER_JOB = 300

# Primitives, since MindSpore compiles the Python behind each operator and method anew.
WRAPPERS = """\
from mindspore import float32, nn, ops

mul, cast, total, add = ops.Mul(), ops.Cast(), ops.ReduceSum(), ops.AddN()


class WeightedSum(nn.Cell):
    def __init__(self, net, factors):
        super().__init__(auto_prefix=False)
        self.net = net
        {factors}, = factors

    def construct(self, {names}):
        out = self.net({copies})
        return add(({terms},))


class OutputsAndGradients(nn.Cell):
    def __init__(self, net, gradients):
        super().__init__(auto_prefix=False)
        self.net, self.gradients = net, gradients

    def construct(self, {names}, {twins}):
        return self.net({names}), self.gradients({twins})
"""


def run_script(job):
    path = Path(job["path"])
    os.chdir(path.parent)
    sys.path.insert(0, str(path.parent))
    sys.argv = [str(path)]
    # A step that fell back would pass for one that compiles.
    warnings.filterwarnings("error", "from here on the program runs uncompiled")
    return plain(runpy.run_path(str(path), run_name="__main__")["result"])


def run_module(job):
    import mindspore as ms

    path = Path(job["path"])
    _use_support_package_in(path.parent)
    net = _import(path).Net().set_train(job["training"])

    def fresh():
        net.load_state_dict({name: ms.Tensor(value) for name, value in job["weights"].items()})
        return net

    is_graph = ms.get_context("mode") == ms.GRAPH_MODE
    if is_graph and job["terms"] and not job["changes_state"]:
        # It keeps every output, so it also wants gradients that the weighted sum does not.
        with contextlib.suppress(RuntimeError):
            return _run_as_one_graph(fresh(), job, path)
    # Twice, since a kernel may keep something from its first run
    got = {key: plain(fresh()(*_inputs(job))) for key in ("outputs", "again")}
    if is_graph and not net.compile_cache:
        raise RuntimeError("no graph was compiled")
    if job["terms"]:
        gradients, by_name = _gradient_function(fresh(), job, _wrappers(job, path))
        got["gradients"] = by_name(plain(gradients(*_inputs(job))))
    if job.get("order", 1) > 1 and not is_graph:
        got["higher"] = higher_derivatives.of_port(fresh(), job)
    return got


def _run_as_one_graph(net, job, path):
    """The plain call beside the differentiated one: MindSpore then parses their code once."""
    wrappers = _wrappers(job, path)
    gradients, by_name = _gradient_function(net, job, wrappers)
    both = wrappers.OutputsAndGradients(net, gradients)
    # The second run's gradients, since a kernel may spoil its own constants in the first
    (outputs, _), (again, found) = (plain(both(*_inputs(job), *_inputs(job))) for _ in range(2))
    assert both.compile_cache, "no graph was compiled"
    return {"outputs": outputs, "again": again, "gradients": by_name(found)}


def _inputs(job):
    import mindspore as ms

    return [ms.Tensor(value) for value in job["inputs"]]


def _float_positions(job):
    return tuple(i for i, value in enumerate(job["inputs"]) if value.dtype.kind == "f")


def _wrappers(job, path):
    """They are written to a file, because a graph is compiled from source."""
    names = [f"input{position}" for position in range(len(job["inputs"]))]
    floats = _float_positions(job)
    source = path.with_name(f"{path.stem}_wrappers.py")
    source.write_text(
        WRAPPERS.format(
            names=", ".join(names),
            twins=", ".join(f"twin_of_{name}" for name in names),
            copies=", ".join(f"{n} * 1" if i in floats else n for i, n in enumerate(names)),
            factors=", ".join(f"self.factor{number}" for number in range(len(job["terms"]))),
            terms=", ".join(
                f"cast(total(mul(out{place}, self.factor{number})), float32)"
                for number, (place, _) in enumerate(job["terms"])
            ),
        )
    )
    return _import(source)


def _gradient_function(net, job, wrappers):
    """Also returns a function that names its plain results as the PyTorch side does."""
    import mindspore as ms

    floats = _float_positions(job)
    weights = {name: p for name, p in net.parameters_and_names() if p.requires_grad}

    def by_name(found):
        of_inputs, of_weights = (
            found if floats and weights else (found, ()) if floats else ((), found)
        )
        of_inputs = of_inputs if isinstance(of_inputs, list) else [of_inputs]
        return {**dict(zip(map(str, floats), of_inputs)), **dict(zip(weights, of_weights))}

    total = wrappers.WeightedSum(net, tuple(ms.Tensor(factor) for _, factor in job["terms"]))
    return ms.grad(total, floats or None, list(weights.values()) or None), by_name


def _import(path):
    name = f"job{len(sys.modules)}_{os.urandom(4).hex()}"
    spec = importlib.util.spec_from_file_location(name, path)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _use_support_package_in(folder):
    """Each port has a package of its own, with only the definitions that it uses."""
    sys.path[0] = str(folder)
    for name in [name for name in sys.modules if name.partition(".")[0] == "ms_support"]:
        del sys.modules[name]


def _on_stand_ins(job):
    sys.path.append(job["stand_ins"])
    from _ms_port.ascend.stand_ins import installing

    installing.install()
    result = run_script(job)
    if problems := installing.refused_calls():
        raise TypeError("\n".join(problems))
    return result


def answer(job):
    import mindspore as ms

    signal.alarm(job.get("seconds", SECONDS_PER_JOB))
    try:
        if job.get("blocking"):
            ms.runtime.launch_blocking()
        ms.set_context(mode=ms.GRAPH_MODE if job["mode"] == "graph" else ms.PYNATIVE_MODE)
        if job.get("stand_ins"):
            return "ok", _on_stand_ins(job)
        return "ok", (run_module if "inputs" in job else run_script)(job)
    except BaseException:
        lines = traceback.format_exc().splitlines()
        return "error", "\n".join(line for line in lines if line.strip(" ^~-"))[:4000]
    finally:
        signal.alarm(0)


def serve(forking):
    replies = os.fdopen(os.dup(1), "wb")
    sink = os.open(os.devnull, os.O_WRONLY)
    for stream in (1, 2):
        os.dup2(sink, stream)
    sys.modules.update(dict.fromkeys(["torch", "torchvision", "ms_port"]))
    sys.path.insert(0, "")
    import mindspore as ms

    def reply(outcome):
        pickle.dump(outcome, replies)
        replies.flush()

    if not forking:
        ms.runtime.launch_blocking()  # or an error surfaces in the next job
    with contextlib.suppress(EOFError):
        while True:
            gc.freeze()  # MindSpore collects garbage after every compilation
            job = pickle.load(sys.stdin.buffer)
            if not forking:
                reply(answer(job))
            elif os.fork() == 0:
                reply(answer(job))
                os._exit(0)
            elif os.wait()[1]:
                reply(("error", "the process died or ran out of time"))
    os._exit(0)


if __name__ == "__main__":
    serve(forking=sys.argv[1] == "forking")

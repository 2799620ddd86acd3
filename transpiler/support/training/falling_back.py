"""What a training program does when MindSpore cannot compile a part of it."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor, ops

from ..core.cell import Cell, is_buffer
from ..core.engine import Graphs, executor
from ..core.naming import named_tensors
from ..core.overwriting import overwrite
from ..core.user_code import user_place
from ..random.rehearsal import NEEDS_REHEARSAL, rehearsed, with_script
from ..random.seeds import default_generator


def attempt(key: Any, graph: Callable[[], Any], tensors: Iterable[Tensor]) -> tuple[Any, str]:
    """A graph's first result, or else why it failed. Then the buffers are as they were."""
    buffers = [(x, ops.deepcopy(x)) for x in tensors if is_buffer(x)]
    was_recording, was_enabled = executor().grad_flag(), executor().enable_grad()
    # Bundled only with: _drawing
    drawn, graph = default_generator.get_state(), with_script(key, graph)
    # Bundled only with: may_differ, may_differ_for, refuse_compiling
    graph = _refusing_doubts(graph)
    try:
        return graph(), ""
    except Exception as error:
        executor().set_grad_flag(was_recording)
        executor().set_enable_grad(was_enabled)
        for buffer, contents in buffers:
            overwrite(buffer, contents)
        # Bundled only with: _drawing
        default_generator.set_state(drawn)
        return None, next((x for x in str(error).split("\n") if x[-1:] not in "-:"), repr(error))


def _refusing_doubts(graph: Callable[[], Any]) -> Callable[[], Any]:
    """A line that may differ in a graph then stops the compiler, which may have drawn for it."""

    def run() -> Any:
        Graphs.can_fall_back = True
        of_numpy, of_python = np.random.get_state(), random.getstate()
        try:
            return graph()
        except Exception:
            np.random.set_state(of_numpy)
            random.setstate(of_python)
            raise
        finally:
            Graphs.can_fall_back = False

    return run


def or_pynative(key: Any, graph: Callable[[], Any], call_again: Callable[[], Any]) -> Any:
    """Run a graph for the first time, and leave GRAPH mode for good if that fails."""
    result, reason = attempt(key, graph, named_tensors.values())
    if not reason:
        return result
    # Bundled only with: _drawing
    if reason == NEEDS_REHEARSAL:
        return _once_in_pynative(rehearsed(key, call_again))
    user_place().warn(f"from here on the program runs uncompiled, in PyNative mode: {reason}")
    ms.set_context(mode=ms.PYNATIVE_MODE)
    return call_again()


def _once_in_pynative(run: Callable[[], Any]) -> Any:
    """It stands in for a graph, so it keeps buffers' memory and outdates no graph."""
    was_in_use, Graphs.in_use = Graphs.in_use, True
    Cell._graphs_running += 1
    ms.set_context(mode=ms.PYNATIVE_MODE)
    try:
        return run()
    finally:
        ms.set_context(mode=ms.GRAPH_MODE)
        Cell._graphs_running -= 1
        Graphs.in_use = was_in_use

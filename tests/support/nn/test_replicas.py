"""The steps of DataParallel, which PyTorch runs on GPUs only."""

from collections import namedtuple

from mindspore import ops

from ms_port.transpiler.support.nn.functions.replicas import (
    add_parts,
    apply_each,
    gather_parts,
    scatter_parts,
)

Pair = namedtuple("Pair", "rows total")


def test_a_batch_is_shared_out_run_and_joined():
    def model(batch, scale):
        return {"out": Pair(batch["x"] * scale, batch["x"].sum()), "extra": None}

    parts = scatter_parts(({"x": ops.arange(5)}, 10), 2)
    assert [part[0]["x"].tolist() for part in parts] == [[0, 1, 2], [3, 4]]
    joined = gather_parts(apply_each([model] * 2, parts))
    assert joined["out"].rows.tolist() == [0, 10, 20, 30, 40]
    assert (joined["out"].total.tolist(), joined["extra"]) == ([3, 7], None)


def test_each_devices_tensors_are_added_to_their_like():
    parts = [ops.ones(1) * value for value in (1, 10, 2, 20, 3, 30)]
    assert [total.item() for total in add_parts(parts, 2)] == [6, 60]

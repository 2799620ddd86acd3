"""TensorBoard reads the same events from a port's writer as from PyTorch's."""

import io
import sys

import mindspore as ms
import numpy as np
import pytest
import tensorboardX
import torch
from PIL import Image
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader
from torch.utils.tensorboard import SummaryWriter as TorchWriter

from ms_port.transpiler.support.summaries import SummaryWriter, TensorboardXWriter
from parity.in_process import normal


def events_in(folder):
    """Each run's tags, with their steps and contents."""
    found = {}
    for path in sorted(folder.rglob("events.*"), key=lambda path: path.stat().st_mtime_ns):
        for event in LegacyEventFileLoader(str(path)).Load():
            for value in event.summary.value:
                key = (str(path.parent.relative_to(folder)), value.tag)
                found.setdefault(key, []).append((event.step, content_of(value)))
    return found


def content_of(value):
    kind = value.WhichOneof("value")
    if kind == "image":
        return np.asarray(Image.open(io.BytesIO(value.image.encoded_image_string))).tolist()
    if kind == "tensor":
        return [*value.tensor.string_val, *value.tensor.float_val]
    return kind and str(getattr(value, kind))


def log_common(writer, tensor):
    pictures = normal(3, 3, 4, 4)  # many values lie outside 0 to 1
    writer.add_scalar("loss (train)", tensor(normal(1)), global_step=tensor(np.array(3)))
    writer.add_scalar("coarse", tensor(np.float32([1.5])).half(), 4)
    writer.add_scalars("split/accuracy", {"a": tensor(normal()), "b": 0.5}, 2)
    writer.add_histogram("the weights", tensor(normal(40)), 1)
    writer.add_image("one picture", tensor(pictures[0]), 1)
    writer.add_image("grey", tensor(pictures[0, 0]), dataformats="HW")
    writer.add_images("batch", tensor(pictures), 1)
    writer.add_image_with_boxes("boxes", tensor(pictures[0]), tensor(np.float32([[0, 0, 2, 2]])))
    writer.add_text("settings", "größe | 3")
    writer.add_pr_curve("curve", tensor(np.array([0, 1, 1])), tensor(np.float32([0.2, 0.4, 0.9])))
    writer.add_embedding(tensor(normal(3, 2)), ["x", "y", "z"])


def test_the_events_are_pytorchs(tmp_path):
    sides = {"torch": (TorchWriter, torch.tensor), "port": (SummaryWriter, ms.Tensor)}
    found = {}
    for name, (kind, tensor) in sides.items():
        writer = kind(log_dir=tmp_path / name)
        log_common(writer, tensor)
        writer.add_audio("a sound", tensor(normal(1, 50)), 1, sample_rate=8000)
        writer.add_hparams({"lr": 0.1}, {"best loss": tensor(normal())}, run_name="trial")
        writer.flush()
        found[name] = events_in(writer.get_logdir())
        writer.close()
    assert len(found["torch"]) == 16
    assert found["port"] == found["torch"]
    tables = [np.loadtxt(tmp_path / name / "00000/default/tensors.tsv") for name in sides]
    np.testing.assert_array_equal(*tables)


def test_tensorboardx_takes_a_ports_tensors(tmp_path):
    sides = {
        "torch": (tensorboardX.SummaryWriter, torch.tensor),
        "port": (TensorboardXWriter, ms.Tensor),
    }
    for name, (kind, tensor) in sides.items():
        with kind(logdir=str(tmp_path / name)) as writer:
            log_common(writer, tensor)
            writer.add_images("list", [tensor(normal(3, 2, 2))] * 2, dataformats="CHW")
            writer.export_scalars_to_json(tmp_path / f"{name}.json")
    assert len(events_in(tmp_path / "torch")) == 12
    assert events_in(tmp_path / "port") == events_in(tmp_path / "torch")


def test_writers_of_one_folder_keep_each_others_events(tmp_path):
    first, second = SummaryWriter(tmp_path), SummaryWriter(tmp_path)
    for step, writer in enumerate([first, second, first]):
        writer.add_scalar("loss", 1.0, step)
        writer.close()
    assert sorted(step for step, _ in events_in(tmp_path)[".", "loss"]) == [0, 1, 2]


def test_a_graph_becomes_text_and_says_so(tmp_path):
    with SummaryWriter(tmp_path) as writer, pytest.warns(match="add_graph") as caught:
        writer.add_graph(ms.nn.Dense(2, 3), ms.ops.ones((1, 2)))
    assert caught[0].filename == __file__
    assert b"Dense" in events_in(tmp_path)[".", "model/text_summary"][0][1][0]


def test_a_missing_tensorboardx_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboardX", None)
    with pytest.raises(ModuleNotFoundError, match="pip install tensorboardX"):
        SummaryWriter(tmp_path)

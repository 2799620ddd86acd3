"""Event files for TensorBoard, written by tensorboardX, which takes arrays but not our tensors."""

from __future__ import annotations

import importlib
import io
import os
import textwrap
import time
import uuid
import warnings
import wave
from collections.abc import Callable
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor

__all__ = ["SummaryWriter", "TensorboardXWriter"]


def _tensorboardx(module: str = "tensorboardX") -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            "this port writes its TensorBoard logs with tensorboardX; run: pip install tensorboardX"
        ) from error


def _summaries() -> Any:
    return _tensorboardx("tensorboardX.summary")


def _as_arrays(value: Any) -> Any:
    """`value` with an array in place of each tensor."""
    if isinstance(value, Tensor):
        return (value.float() if value.dtype == ms.bfloat16 else value).asnumpy()
    if isinstance(value, dict):
        return {key: _as_arrays(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        items = [_as_arrays(item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return value


def _passed_on(name: str) -> Callable[..., Any]:
    def method(self: _EventWriter, *args: Any, **kwargs: Any) -> Any:
        return getattr(self._writer, name)(*_as_arrays(args), **_as_arrays(kwargs))

    return method


class _EventWriter:
    """Holds a tensorboardX writer. Deriving from one would need the package at import."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._writer = _tensorboardx().SummaryWriter(*args, **kwargs)
        self.log_dir = self._writer.logdir

    add_histogram_raw = _passed_on("add_histogram_raw")
    add_text = _passed_on("add_text")
    add_embedding = _passed_on("add_embedding")
    add_pr_curve = _passed_on("add_pr_curve")
    add_pr_curve_raw = _passed_on("add_pr_curve_raw")
    add_mesh = _passed_on("add_mesh")
    add_figure = _passed_on("add_figure")
    add_video = _passed_on("add_video")
    close = _passed_on("close")

    def add_graph(self, model: Any, input_to_model: Any = None, *args: Any, **kwargs: Any) -> None:
        warnings.warn(
            "add_graph needs PyTorch's tracer; the port lists the layers under TEXT instead",
            stacklevel=2,
        )
        self._writer.add_text("model", textwrap.indent(repr(model), "    "))

    def __getattr__(self, name: str) -> Any:
        if name == "_writer":
            raise AttributeError(name)
        return getattr(self._writer, name)

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


class TensorboardXWriter(_EventWriter):
    """tensorboardX's writer, with its own arguments, for MindSpore's tensors."""

    add_scalar = _passed_on("add_scalar")
    add_scalars = _passed_on("add_scalars")
    add_histogram = _passed_on("add_histogram")
    add_image = _passed_on("add_image")
    add_image_with_boxes = _passed_on("add_image_with_boxes")
    add_audio = _passed_on("add_audio")
    add_hparams = _passed_on("add_hparams")
    flush = _passed_on("flush")

    def add_images(
        self,
        tag: str,
        img_tensor: Any,
        global_step: Any = None,
        walltime: float | None = None,
        dataformats: str = "NCHW",
    ) -> None:
        images = _as_arrays(img_tensor)
        if isinstance(images, list) and len(dataformats) == 3:
            # tensorboardX would import torch to stack them.
            images, dataformats = np.stack(images), f"N{dataformats}"
        self._writer.add_images(tag, images, global_step, walltime, dataformats)


class SummaryWriter(_EventWriter):
    """Writes the events that PyTorch's writer does, where tensorboardX's own would differ."""

    def __init__(
        self,
        log_dir: Any = None,
        comment: str = "",
        purge_step: int | None = None,
        max_queue: int = 10,
        flush_secs: int = 120,
        filename_suffix: str = "",
    ) -> None:
        folder = os.fspath(log_dir) if log_dir else None
        self.filename_suffix = filename_suffix
        super().__init__(folder, comment, purge_step, max_queue, flush_secs, self._new_suffix())
        self.log_dir = log_dir or self.log_dir
        self._runs: dict[str, SummaryWriter] = {}

    def get_logdir(self) -> Any:
        return self.log_dir

    def add_scalar(
        self,
        tag: str,
        scalar_value: Any,
        global_step: Any = None,
        walltime: float | None = None,
        new_style: bool = False,
        double_precision: bool = False,
    ) -> None:
        self._add("scalar", tag, global_step, walltime, scalar_value)

    def add_scalars(
        self,
        main_tag: str,
        tag_scalar_dict: dict[str, Any],
        global_step: Any = None,
        walltime: float | None = None,
    ) -> None:
        for tag, value in tag_scalar_dict.items():
            folder = f"{self.log_dir}/{main_tag.replace('/', '_')}_{tag}"
            if folder not in self._runs:
                self._runs[folder] = SummaryWriter(folder, filename_suffix=self.filename_suffix)
            self._runs[folder].add_scalar(main_tag, value, global_step, walltime)

    def add_histogram(
        self,
        tag: str,
        values: Any,
        global_step: Any = None,
        bins: Any = "tensorflow",
        walltime: float | None = None,
        max_bins: int | None = None,
    ) -> None:
        if isinstance(bins, str) and bins == "tensorflow":
            bins = self._writer.default_bins
        self._add("histogram", tag, global_step, walltime, values, bins, max_bins)

    def add_image(
        self,
        tag: str,
        img_tensor: Any,
        global_step: Any = None,
        walltime: float | None = None,
        dataformats: str = "CHW",
    ) -> None:
        self._add("image", tag, global_step, walltime, _as_bytes(img_tensor), 1, dataformats)

    def add_images(
        self,
        tag: str,
        img_tensor: Any,
        global_step: Any = None,
        walltime: float | None = None,
        dataformats: str = "NCHW",
    ) -> None:
        self._add("image", tag, global_step, walltime, _as_bytes(img_tensor), 1, dataformats)

    def add_image_with_boxes(
        self,
        tag: str,
        img_tensor: Any,
        box_tensor: Any,
        global_step: Any = None,
        walltime: float | None = None,
        rescale: float = 1,
        dataformats: str = "CHW",
        labels: Any = None,
    ) -> None:
        labels = [labels] if isinstance(labels, str) else labels
        labels = labels if labels is not None and len(labels) == len(box_tensor) else None
        drawing = (_as_bytes(img_tensor), box_tensor, rescale, dataformats, labels)
        self._add("image_boxes", tag, global_step, walltime, *drawing)

    def add_audio(
        self,
        tag: str,
        snd_tensor: Any,
        global_step: Any = None,
        sample_rate: int = 44100,
        walltime: float | None = None,
    ) -> None:
        # tensorboardX would need the soundfile package for this.
        samples = (np.clip(_as_arrays(snd_tensor), -1, 1).reshape(-1) * 32767).astype("<i2")
        encoded = io.BytesIO()
        with wave.open(encoded, "wb") as sound:
            sound.setparams((1, 2, sample_rate, len(samples), "NONE", ""))
            sound.writeframes(samples.tobytes())
        audio = {
            "sample_rate": sample_rate,
            "num_channels": 1,
            "length_frames": len(samples),
            "encoded_audio_string": encoded.getvalue(),
            "content_type": "audio/wav",
        }
        summary = _summaries().Summary(value=[{"tag": tag, "audio": audio}])
        self._writer._get_file_writer().add_summary(summary, global_step, walltime)

    def add_hparams(
        self,
        hparam_dict: dict[str, Any],
        metric_dict: dict[str, Any],
        hparam_domain_discrete: Any = None,
        run_name: str | None = None,
        global_step: Any = None,
    ) -> None:
        settings = {
            name: value.item() if isinstance(value, Tensor) else value
            for name, value in hparam_dict.items()
        }
        with SummaryWriter(os.path.join(self.log_dir, run_name or str(time.time()))) as run:
            for summary in _summaries().hparams(settings, metric_dict):
                run.file_writer.add_summary(summary, global_step)
            for name, value in metric_dict.items():
                run.add_scalar(name, value, global_step)

    def flush(self) -> None:
        for run in self._runs.values():
            run.flush()
        if self._writer.file_writer is not None:
            # tensorboardX's flush leaves out what is still queued. Its thread ends after that.
            events = self._writer.file_writer.event_writer
            events._worker.stop()
            events._closed = True
            events.reopen()
            events.flush()

    def close(self) -> None:
        for writer in (self._writer, *self._runs.values()):
            writer.close()
        self._writer._filename_suffix = self._new_suffix()  # a later event opens another file

    def _new_suffix(self) -> str:
        """tensorboardX names a file by the second, and overwrites one of the same name."""
        return f".{uuid.uuid4().hex[:8]}{self.filename_suffix}"

    def _add(self, kind: str, tag: str, step: Any, walltime: float | None, *data: Any) -> None:
        summary = getattr(_summaries(), kind)(tag, *_as_arrays(data))
        summary.value[0].tag = tag  # tensorboardX replaces spaces and punctuation
        self._writer._get_file_writer().add_summary(summary, step, walltime)


def _as_bytes(image: Any) -> Any:
    """tensorboardX wraps values outside 0 to 1 around, where PyTorch clips them."""
    pixels = np.asarray(_as_arrays(image))
    if pixels.dtype == np.uint8:
        return pixels
    return (pixels.astype(np.float32) * 255).clip(0, 255).astype(np.uint8)

"""`ms-port weights`: checks the options, writes the file, and says what went into it."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np

from ms_port.transpiler.atomic import replacing
from ms_port.transpiler.errors import PortError
from ms_port.transpiler.support.checkpoints.formats.unpickling import Placeholder
from ms_port.transpiler.weights.choosing import key_option, printable
from ms_port.transpiler.weights.contents import is_tensor
from ms_port.transpiler.weights.formats import WRITERS, obstacle
from ms_port.transpiler.weights.naming import PARALLEL
from ms_port.transpiler.weights.reading import Model, read_model
from ms_port.transpiler.weights.tensors import Weight
from ms_port.transpiler.wording import count_of

_OTHER_FLOATS = ("float16", "bfloat16", "float64")


def run(
    checkpoint: Path,
    out: Path | None = None,
    file_format: str | None = None,
    key: str | None = None,
    dtype: str = "keep",
    force: bool = False,
    keep_prefixes: bool = False,
) -> int:
    """Returns 1 if one of the model's own tensors had to be left out."""
    out, file_format = _destination(checkpoint, out, file_format)
    _check_free(out, [checkpoint], force)
    model = read_model(checkpoint, key, keep_prefixes)
    _check_free(out, model.files, force)
    lost = _lost_tensors(model, file_format)
    weights = {name: weight for name, weight in model.weights.items() if name not in lost}
    if not weights:
        name, reason = next(iter(lost.items()))
        raise PortError(f"no tensor in {checkpoint} can be written; {printable(name)}: {reason}")
    if dtype == "float32":
        widened = {weight: _as_float32(weight) for weight in set(weights.values())}
        weights = {name: widened[weight] for name, weight in weights.items()}
    with replacing(out) as stream:
        WRITERS[file_format](weights, stream)
    for line in (
        *_written(model, weights, out),
        *_left_out(model, lost),
        *_usage(out, file_format),
    ):
        click.echo(line)
    return 1 if lost else 0


def _destination(checkpoint: Path, out: Path | None, file_format: str | None) -> tuple[Path, str]:
    if out is None:
        file_format = file_format or "safetensors"
        stem = Path(checkpoint.name.removesuffix(".index.json").removesuffix(".tar")).stem
        return checkpoint.parent / f"{stem}_ms.{file_format}", file_format
    allowed = [file_format] if file_format else list(WRITERS)
    if out.suffix[1:] not in allowed:
        endings = " or ".join(f".{name}" for name in allowed)
        raise PortError(f"--out {out} must end in {endings}, or MindSpore will not load it")
    return out, out.suffix[1:]


def _check_free(out: Path, inputs: list[Path], force: bool) -> None:
    if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        raise PortError(f"{out} is the checkpoint itself; choose another file with --out")
    if os.path.lexists(out) and not force:
        raise PortError(f"{out} exists; replace it with --force, or choose another with --out")


def _lost_tensors(model: Model, file_format: str) -> dict[str, str]:
    lost = {
        name: "only dense tensors that hold data can be written"
        for name, value in model.choice.entries.items()
        if is_tensor(value) and not isinstance(value, Weight)
    }
    reasons = {name: obstacle(weight, file_format) for name, weight in model.weights.items()}
    return lost | {name: reason for name, reason in reasons.items() if reason}


def _as_float32(weight: Weight) -> Weight:
    return replace(weight, dtype="float32") if weight.dtype in _OTHER_FLOATS else weight


def _written(model: Model, weights: dict[str, Weight], out: Path) -> Iterator[str]:
    key = model.choice.key
    dtypes = Counter(weight.dtype for weight in weights.values())
    kinds = ", ".join(f"{count:,} {dtype}" for dtype, count in dtypes.most_common())
    source = f" from {key!r}" if key else ""
    yield f"Wrote {count_of(len(weights), 'tensor')}{source} to {out} ({kinds})."
    if model.renamed:
        parallel = [pair for pair in model.renamed.items() if _parallel_parts_removed(*pair)]
        old, new = map(printable, parallel[0] if parallel else next(iter(model.renamed.items())))
        yield f"Removed wrappers from {count_of(len(model.renamed), 'name')}: {old} is now {new}."
        if parallel:
            yield f"  If the ported model has `{PARALLEL}.` in its names too, add --keep-prefixes."
    names_of: dict[Weight, list[str]] = {}
    for name, weight in weights.items():
        names_of.setdefault(weight, []).append(printable(name))
    for names in names_of.values():
        if len(names) > 1:
            yield f"Tied, and written under each name: {', '.join(names)}"
    starts = {name.partition(".")[0] for name in model.choice.entries}
    if len(starts) == 1 and not model.renamed and all(name.count(".") > 1 for name in weights):
        (start,) = starts
        option = key_option(f"{key}.{start}" if key else start)
        yield f"Every name starts with {start + '.'!r}. For that part alone, use {option}."


def _parallel_parts_removed(old: str, new: str) -> int:
    return old.split(".").count(PARALLEL) - new.split(".").count(PARALLEL)


def _left_out(model: Model, lost: dict[str, str]) -> Iterator[str]:
    choice = model.choice
    prefix = f"{choice.key}." if choice.key else ""
    parts = choice.left_out | {
        prefix + name: [value] for name, value in choice.entries.items() if not is_tensor(value)
    }
    yield "Left out:" if parts or lost else "Nothing was left out."
    for name, values in parts.items():
        models = [key for key in choice.alternatives if f"{key}.".startswith(f"{name}.")]
        hint = f"; to write it instead, use {' or '.join(map(key_option, models))}"
        yield f"  {printable(name)}: {_describe(values)}{hint if models else ''}"
    for name, reason in lost.items():
        yield f"  {printable(name)}: a tensor that the model needs, but {reason}"


def _describe(values: list[Any]) -> str:
    tensors = sum(map(is_tensor, values))
    if tensors:
        return count_of(tensors, "tensor")
    if len(values) > 1:
        return count_of(len(values), "value")
    (value,) = values
    if isinstance(value, Placeholder):
        return f"an object ({printable(value.name)})"
    if isinstance(value, (float, np.number, type(None))) or (
        isinstance(value, int) and value.bit_length() <= 64
    ):
        return str(value)
    return f"a value of the type {type(value).__name__}"


def _usage(out: Path, file_format: str) -> Iterator[str]:
    path = json.dumps(str(out), ensure_ascii=False)
    option = "" if file_format == "ckpt" else f', format="{file_format}"'
    yield "Load it into the ported model with:"
    yield f"  model.load_state_dict(ms.load_checkpoint({path}{option}))"

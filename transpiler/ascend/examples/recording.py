"""PyTorch's results for the cases, in a file. docs/ascend.md describes the format."""

from __future__ import annotations

import json
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ms_port.transpiler.ascend.examples.cases import Case
from ms_port.transpiler.ascend.examples.results import Arrays
from ms_port.transpiler.atomic import replacing
from ms_port.transpiler.errors import PortError

FORMAT, FORMAT_VERSION = "ms-port examples", 1
_ABOUT = "about"


@dataclass(frozen=True)
class Recording:
    torch_version: str
    results: dict[str, Arrays]  # by each case's key


def record(cases: Sequence[Case]) -> Recording:
    try:
        from ms_port.transpiler.ascend.examples import torch_side
    except ModuleNotFoundError:
        raise PortError(
            "this needs PyTorch, of which the CPU build will do. Or run `ms-port ascend record "
            "FILE` where PyTorch is, and give that file here with --recording"
        ) from None
    results = {}
    for case in cases:
        try:
            results[case.key] = torch_side.run(case)
        except Exception:  # another release of PyTorch may lack the name
            continue
    return Recording(torch_side.VERSION, results)


def write_recording(path: Path, recording: Recording) -> None:
    about = {"format": FORMAT, "version": FORMAT_VERSION, "torch": recording.torch_version}
    arrays = {
        f"{key}/{name}": array
        for key, results in recording.results.items()
        for name, array in results.items()
    }
    with replacing(path) as file:
        np.savez_compressed(file, **{_ABOUT: np.array(json.dumps(about))}, **arrays)


def read_recording(path: Path) -> Recording:
    try:
        with np.load(path, allow_pickle=False) as arrays:
            about = json.loads(arrays[_ABOUT].item())
            if about["format"] != FORMAT:
                raise ValueError
            if about["version"] != FORMAT_VERSION:
                raise PortError(
                    f"{path} has version {about['version']!r}, and this ms-port reads version "
                    f"{FORMAT_VERSION}"
                )
            results: dict[str, Arrays] = {}
            for entry in filter(_ABOUT.__ne__, arrays):
                key, _, name = entry.partition("/")
                results.setdefault(key, {})[name] = arrays[entry]
            return Recording(about["torch"], results)
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
        raise PortError(f"{path} is damaged, or is no recording of the rules' examples") from None

"""Convert PyTorch source to MindSpore source.

conversion = ms_port.convert("src", ms_port.Options(devices=("ascend",)))
ms_port.write_tree(conversion, "src_ms")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ms_port.transpiler.errors import PortError
from ms_port.transpiler.findings import Finding
from ms_port.transpiler.options import Options
from ms_port.transpiler.pipeline.conversion import Conversion, convert
from ms_port.transpiler.rewrite.passes import PortedFile

if TYPE_CHECKING:
    from ms_port.transpiler.output import Kept, Outcome, unified_diff, write_in_place, write_tree

__all__ = [
    "Conversion",
    "Finding",
    "Kept",
    "Options",
    "Outcome",
    "PortError",
    "PortedFile",
    "convert",
    "unified_diff",
    "write_in_place",
    "write_tree",
]


def __getattr__(name: str) -> Any:
    """What writes a port is imported on first use, since the commit hook needs none of it."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("ms_port.transpiler.output"), name)

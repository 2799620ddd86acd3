"""Convert PyTorch source to MindSpore source.

conversion = ms_port.convert("src", ms_port.Options(devices=("ascend",)))
ms_port.write_tree(conversion, "src_ms")
"""

from ms_port.transpiler.errors import PortError
from ms_port.transpiler.findings import Finding
from ms_port.transpiler.options import Options
from ms_port.transpiler.output import Kept, Outcome, unified_diff, write_in_place, write_tree
from ms_port.transpiler.pipeline.conversion import Conversion, convert
from ms_port.transpiler.rewrite.passes import PortedFile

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

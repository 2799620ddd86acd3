"""Puts a conversion on disk, or shows it as a diff."""

from ms_port.transpiler.atomic import write_file
from ms_port.transpiler.output.diff import unified_diff
from ms_port.transpiler.output.in_place import write_in_place
from ms_port.transpiler.output.plan import Kept
from ms_port.transpiler.output.updating import Outcome, default_output, write_tree

__all__ = [
    "Kept",
    "Outcome",
    "default_output",
    "unified_diff",
    "write_file",
    "write_in_place",
    "write_tree",
]

"""Finds where a project has a converted library take gradients, which needs the tape."""

from __future__ import annotations

from ms_port.transpiler.index.libraries import is_in_library, names_spelled
from ms_port.transpiler.index.project import Project
from ms_port.transpiler.index.resolver import split_name


def library_trainers(project: Project) -> dict[str, str]:
    """The modules that use such a function or class, each with its name as they spell it."""
    found: dict[str, str] = {}
    if any(summary.differentiating for summary in project.summaries.values()):
        for module, summary in project.summaries.items():
            for spelled in () if is_in_library(module) else sorted(names_spelled(summary)):
                target = project.names.lookup(module, spelled)
                if target and any(
                    _differentiates(project, name)
                    for name in project.classes.ancestors(target.name)
                ):
                    found.setdefault(module, spelled)
    return found


def _differentiates(project: Project, name: str) -> bool:
    module, inner = split_name(name)
    return (
        is_in_library(module)
        and module in project.summaries
        and inner in project.summaries[module].differentiating
    )

"""All that is known about the project as a whole. It is built once, and only read afterwards."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from ms_port.transpiler.analysis.training.plan import TrainingPlan
from ms_port.transpiler.analysis.types.hints import Hints
from ms_port.transpiler.index.call_graph import CallGraph
from ms_port.transpiler.index.layout import Layout
from ms_port.transpiler.index.project import Project
from ms_port.transpiler.index.quoted_names import quoted_names
from ms_port.transpiler.index.summary import Summary
from ms_port.transpiler.options import Options
from ms_port.transpiler.rulebook.book import Rulebook
from ms_port.transpiler.source.files import Tree


@dataclass(frozen=True)
class Context:
    tree: Tree
    book: Rulebook
    options: Options
    project: Project
    calls: CallGraph
    hints: Hints
    layout: Layout
    # Planned in a context without one
    training: TrainingPlan = field(default_factory=TrainingPlan)
    is_read: bool = True  # False if only the findings are wanted, so that the look does not matter
    # The imported libraries that need torch and are not converted, each with its remedy
    torch_libraries: Mapping[str, str] = field(default_factory=dict)
    # In a library's files: lines, and the codes that are known not to matter on them
    harmless: Mapping[str, list[tuple[range, list[str]]]] = field(default_factory=dict)

    @classmethod
    def of(
        cls, tree: Tree, summaries: Mapping[str, Summary], book: Rulebook, options: Options
    ) -> Context:
        project = Project(tree.root.name, summaries, book, tree.import_roots, tree.is_library)
        calls = CallGraph(project)
        return cls(
            tree, book, options, project, calls, Hints(project, calls), Layout(project, tree)
        )

    @cached_property
    def compiled(self) -> frozenset[str]:
        """The functions that GRAPH mode compiles: those of models, and of training steps."""
        steps = (step for steps in self.training.steps.values() for step in steps)
        return frozenset(self.calls.in_models).union(*(step.calls for step in steps))

    @cached_property
    def quoted(self) -> set[str]:
        return quoted_names(self.tree, self.project.summaries.values())

    @cached_property
    def methods_in_graphs(self) -> set[str]:
        """Those that compiled code calls on anything but `self`."""
        return set().union(*(self.calls.functions[name].methods for name in self.compiled))

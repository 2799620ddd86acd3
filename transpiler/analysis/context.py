"""All that is known about the project as a whole. It is built once, and only read afterwards."""

from __future__ import annotations

from collections.abc import Mapping

from ms_port.transpiler.analysis.training.plan import TrainingPlan
from ms_port.transpiler.analysis.types.hints import Hints
from ms_port.transpiler.index.call_graph import CallGraph
from ms_port.transpiler.index.layout import Layout
from ms_port.transpiler.index.project import Project
from ms_port.transpiler.index.summary import Summary
from ms_port.transpiler.options import Options
from ms_port.transpiler.rulebook.book import Rulebook
from ms_port.transpiler.source.files import Tree


class Context:
    def __init__(
        self, tree: Tree, summaries: Mapping[str, Summary], book: Rulebook, options: Options
    ) -> None:
        self.book, self.options = book, options
        self.project = Project(tree.root.name, summaries, book)
        self.calls = CallGraph(self.project)
        self.hints = Hints(self.project, self.calls)
        self.layout = Layout(self.project, tree)
        self.training = TrainingPlan()  # `plan_training` needs the rest of the context

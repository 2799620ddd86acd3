"""Runs the passes over one file, in order."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.findings import Finding
from ms_port.transpiler.index.signs import ITEM_ASSIGNMENTS
from ms_port.transpiler.rewrite.api.calls import rewrite_calls, rewrite_layer_calls
from ms_port.transpiler.rewrite.api.class_tests import rewrite_class_tests
from ms_port.transpiler.rewrite.api.classes import rewrite_classes
from ms_port.transpiler.rewrite.api.formatting import may_print_weights, rewrite_formatting
from ms_port.transpiler.rewrite.api.imports import remove_torch_imports
from ms_port.transpiler.rewrite.api.layouts import rewrite_layouts
from ms_port.transpiler.rewrite.api.limitations import warn_of_limited_dtypes
from ms_port.transpiler.rewrite.api.new_imports import render_with_imports
from ms_port.transpiler.rewrite.api.operators import rewrite_operators
from ms_port.transpiler.rewrite.api.python_dtypes import rewrite_python_dtypes
from ms_port.transpiler.rewrite.api.references import rewrite_values
from ms_port.transpiler.rewrite.api.sparse_operands import rewrite_sparse_operands
from ms_port.transpiler.rewrite.api.subscripts import rewrite_subscripts
from ms_port.transpiler.rewrite.api.unported import defer_unported_calls
from ms_port.transpiler.rewrite.engine.announcements import announce_findings, keep_out_of_graphs
from ms_port.transpiler.rewrite.engine.comments import write_comments
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rewrite.engine.wrapping import wrap_new_lines
from ms_port.transpiler.rewrite.graph.branches import rewrite_graph_variables
from ms_port.transpiler.rewrite.graph.builtin_calls import rewrite_graph_builtins
from ms_port.transpiler.rewrite.graph.gradients import rewrite_graph_gradients
from ms_port.transpiler.rewrite.graph.lambdas import rewrite_graph_lambdas
from ms_port.transpiler.rewrite.graph.library_calls import warn_of_library_calls
from ms_port.transpiler.rewrite.graph.numbers import rewrite_graph_numbers
from ms_port.transpiler.rewrite.graph.rejected_syntax import rewrite_graph_syntax
from ms_port.transpiler.rewrite.graph.selections import warn_of_weights_on_selections
from ms_port.transpiler.rewrite.graph.state import rewrite_data_swaps, rewrite_graph_state
from ms_port.transpiler.rewrite.mutation.buffers import warn_of_copied_buffers
from ms_port.transpiler.rewrite.mutation.changes import rewrite_mutations
from ms_port.transpiler.rewrite.mutation.deep_copies import rewrite_deep_copies
from ms_port.transpiler.rewrite.mutation.parameters import share_parameters, warn_of_kept_views
from ms_port.transpiler.rewrite.reflection.evaluation import rewrite_evaluation
from ms_port.transpiler.rewrite.reflection.members import rewrite_member_lookups
from ms_port.transpiler.rewrite.reflection.pickling import rewrite_pickling
from ms_port.transpiler.rewrite.reflection.texts import rewrite_texts
from ms_port.transpiler.rewrite.tidying.constants import fold_constants
from ms_port.transpiler.rewrite.tidying.idle_statements import drop_idle_statements
from ms_port.transpiler.rewrite.training.masks import detach_masks
from ms_port.transpiler.rewrite.training.set_up import rewrite_set_up
from ms_port.transpiler.rewrite.training.state_dicts import detach_state_dicts
from ms_port.transpiler.rewrite.training.steps import rewrite_training
from ms_port.transpiler.rulebook.traits import Trait

# A later pass may wrap what an earlier one made of an expression.
PASSES: tuple[Callable[[Draft], None], ...] = (
    rewrite_calls,
    rewrite_layouts,
    drop_idle_statements,
    rewrite_layer_calls,
    rewrite_values,
    rewrite_python_dtypes,
    warn_of_limited_dtypes,
    rewrite_member_lookups,
    rewrite_evaluation,
    rewrite_texts,
    rewrite_pickling,
    rewrite_class_tests,
    rewrite_classes,
    rewrite_subscripts,
    rewrite_operators,
    share_parameters,
    warn_of_kept_views,
    warn_of_copied_buffers,
    rewrite_deep_copies,
    detach_state_dicts,
    detach_masks,
    rewrite_sparse_operands,
    defer_unported_calls,
    rewrite_mutations,
    rewrite_graph_syntax,
    rewrite_graph_numbers,
    rewrite_graph_builtins,
    rewrite_graph_gradients,
    warn_of_weights_on_selections,
    rewrite_graph_state,
    rewrite_data_swaps,
    rewrite_graph_variables,
    rewrite_graph_lambdas,
    warn_of_library_calls,
    rewrite_formatting,
    rewrite_training,
    rewrite_set_up,
    remove_torch_imports,
    fold_constants,
)


@dataclass
class PortedFile:
    path: str
    original: bytes
    content: bytes
    findings: list[Finding] = field(default_factory=list)
    converted: dict[str, int] = field(default_factory=dict)  # uses of each torch name
    plain_calls: int = 0  # rewritten calls that are plain MindSpore
    support_calls: int = 0
    support_names: set[str] = field(default_factory=set)

    @property
    def changed(self) -> bool:
        return self.content != self.original


def rewrite(facts: Facts, original: bytes, known: Iterable[Finding] = ()) -> PortedFile:
    draft = Draft(facts)
    draft.findings.update(known)
    if draft.project.usage.is_ported(facts.module) and not (
        facts.references or facts.torch_bindings
    ):
        return PortedFile(draft.project.paths[facts.module], original, original)
    for run in PASSES:
        run(draft)
    findings = write_comments(draft)
    if draft.project.is_library:
        announce_findings(draft, findings)
    elif facts.context.training.takes_gradients and draft.options.mode == "graph":
        keep_out_of_graphs(draft, findings)
    text = wrap_new_lines(
        render_with_imports(draft), facts.source.lines, draft.renderer.indent_step
    )
    is_as_saved = text == facts.source.text and not facts.source.is_modernised
    return PortedFile(
        path=draft.project.paths[facts.module],
        original=original,
        content=original if is_as_saved else facts.source.encode(text),
        findings=findings,
        converted=dict(draft.converted),
        plain_calls=draft.plain_calls,
        support_calls=draft.support_calls,
        support_names=_support_names(draft),
    )


def _support_names(draft: Draft) -> set[str]:
    """With the parts that work without being named, if the file imports the package at all."""
    if draft.renderer.support_used:
        if draft.facts.hazards.may_meet_empty_tensors():
            draft.bundle("for_empty_tensors")
        if any(draft.book.has(name, Trait.CONVOLVES) for name in draft.converted):
            draft.bundle("for_convolutions")
        if draft.project.usage.may_have_numpy_values:
            draft.bundle("for_numpy_scalars")
            draft.bundle("for_numpy_keys")
        if ITEM_ASSIGNMENTS in draft.project.usage.signs:
            draft.bundle("for_item_assignments")
        if any(draft.book.has(name, Trait.SHARES_ARRAY) for name in draft.converted):
            draft.bundle("for_shared_arrays")
        if draft.project.usage.may_fork:
            draft.bundle("for_forks")
        if may_print_weights(draft):
            draft.bundle("for_printed_weights")
    return draft.renderer.support_used

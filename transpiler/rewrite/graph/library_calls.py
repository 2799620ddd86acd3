"""Warns where a model calls a library's function that was not converted for graphs."""

from __future__ import annotations

from ms_port.transpiler import kinds
from ms_port.transpiler.index.libraries import is_in_library
from ms_port.transpiler.index.resolver import split_name
from ms_port.transpiler.rewrite.engine.draft import Draft


def warn_of_library_calls(draft: Draft) -> None:
    """A library is converted before its callers are known, so only its own models count then."""
    facts = draft.facts
    for call, name in facts.callees.items():
        if is_in_library(name) and not name.endswith(".__init__") and facts.is_compiled(call):
            module, inner = split_name(name)
            given = (*call.args, *(keyword.value for keyword in call.keywords))
            gets_tensor = any(facts.type_of(value).kind in kinds.TENSOR_LIKE for value in given)
            if gets_tensor and inner not in draft.project.summaries[module].ready_for_graphs:
                message = f"the library's `{inner}` was not converted for a graph, so it may differ"
                draft.warn(call, "MP203", message, "compare the two modes, or run in PyNative mode")

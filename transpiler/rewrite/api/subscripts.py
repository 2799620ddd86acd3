"""Rewrites the subscripts that MindSpore refuses or reads differently. Most need no change."""

from __future__ import annotations

import ast

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.analysis.mutation.views import is_basic_index, is_tensor_subscript
from ms_port.transpiler.index.signs import NUMPY_INDICES, RANGES, ROWS
from ms_port.transpiler.kinds import Kind, Sort
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rulebook.templates import expression
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import NOT_LITERAL, children, dotted, literal, walk


def rewrite_subscripts(draft: Draft) -> None:
    facts = draft.facts
    for node in facts.all(ast.Subscript):
        known = facts.type_of(node.value)
        if known.kind not in kinds.MAY_BE_TENSOR or known.sort is Sort.NO_TENSOR:
            continue
        if isinstance(node.ctx, ast.Load):
            if _needs_get_item(facts, node):
                holes = {"tensor": node.value, "key": key_of(draft, node.slice)}
                draft.edits.replace(node, draft.idiom("get_item", **holes))
        elif (
            isinstance(node.ctx, ast.Store)
            and (base := assigned_base(draft, node, node.value)) is not node.value
        ):
            draft.edits.replace(node, ast.Subscript(base, node.slice, ast.Store()))


def read_before_update(draft: Draft, target: ast.expr) -> ast.expr:
    """The old value in `x[key] += y`."""
    if isinstance(target, ast.Subscript) and _is_special(draft.facts, target):
        return draft.idiom("get_item", tensor=target.value, key=key_of(draft, target.slice))
    return target


def assigned_base(draft: Draft, target: ast.Subscript, container: ast.expr) -> ast.expr:
    """What stands before the brackets of an assignment that stays one."""
    facts = draft.facts
    if facts.type_of(target.value).kind in kinds.MAY_BE_TENSOR and not facts.is_compiled(target):
        if _may_have_numpy_index(facts, target) or _may_assign_to_nothing(facts, target):
            return draft.idiom("items_of", tensor=container)
        if _may_be_given_a_row(facts, target) or _is_selection(facts, target.value):
            return draft.idiom("items_of", tensor=container)
    return container


def _is_selection(facts: Facts, container: ast.expr) -> bool:
    """MindSpore would write through it to the tensor that it was selected from."""
    taken = (x for x in facts.hazards.origins(container) if isinstance(x, ast.Subscript))
    return any(
        is_tensor_subscript(facts, x) and is_basic_index(facts, x.slice) is False for x in taken
    )


def _needs_get_item(facts: Facts, node: ast.Subscript) -> bool:
    if facts.type_of(node.value).kind in kinds.TENSOR_LIKE:
        if _is_special(facts, node) or _has_inner_step(facts, node):
            return True
    elif len(entries_of(node)) > 1 and _has_inner_step(facts, node):
        if facts.is_in_model(node) or facts.is_in_cell(node):  # as a lambda in `__init__` is
            return True
    return _may_have_numpy_index(facts, node) or _counts_back_from_nothing(facts, node)


def _may_have_numpy_index(facts: Facts, node: ast.Subscript) -> bool:
    """For a container or an index whose type the source does not show."""
    is_tensor = facts.type_of(node.value).kind in kinds.TENSOR_LIKE
    if not is_tensor and any(facts.type_of(e).sort is Sort.RANGE for e in entries_of(node)):
        return facts.context.project.usage.uses_torch
    if facts.is_in_cell(node) and any(_is_handed_to_numpy(facts, e) for e in entries_of(node)):
        return not kinds.may_be(facts.type_of(node.value), "numpy")
    if facts.is_in_model(node):
        given = (e for e in entries_of(node) if facts.type_of(e).kind in kinds.UNDECIDED)
        has_ranges = RANGES in facts.context.project.usage.signs
        return has_ranges and is_tensor and any(_is_parameter(facts, entry) for entry in given)
    if not (is_tensor or facts.references):
        return False
    signs = facts.context.project.usage.signs if is_tensor else facts.hazards.signs
    if NUMPY_INDICES in facts.hazards.signs and _cuts_a_box(facts, node, is_tensor):
        return True
    entries = entries_of(node)
    if any(_is_made_with_axes(facts, part) for bound in _bounds(entries) for part in walk(bound)):
        return True
    if any(kinds.may_be(facts.type_of(part), "numpy") for part in [*entries, *_bounds(entries)]):
        if not kinds.may_be(facts.type_of(node.value), "numpy"):
            return True
        if not is_tensor and _ends_as_tensor(facts, node.value):
            return True
    for entry in entries:
        known = facts.type_of(entry)
        if known.kind is Kind.UNKNOWN and isinstance(entry, ast.Name) and NUMPY_INDICES in signs:
            if is_tensor or (_is_parameter(facts, entry) and _is_passed_in(facts, node.value)):
                return True
    return False


def _is_handed_to_numpy(facts: Facts, index: ast.expr) -> bool:
    """A variable of unknown type that its function also treats as an array."""
    if not (isinstance(index, ast.Name) and facts.type_of(index).kind in kinds.UNDECIDED):
        return False
    takers = facts.context.book.names.array_takers
    calls = (n for n in facts.scopes[facts.scope_of(index)].nodes if isinstance(n, ast.Call))
    given = (c.args[0] for c in calls if c.args and facts.type_of(c.func).name in takers)
    return any(index.id in map(dotted, getattr(value, "elts", [value])) for value in given)


def _is_made_with_axes(facts: Facts, bound: ast.AST) -> bool:
    """As `torch.randint(n, (1,))` is. MindSpore takes only a tensor without axes for a bound."""
    if not (isinstance(bound, ast.Name) and facts.type_of(bound).kind is Kind.TENSOR):
        return False
    is_made = any(facts.has(made, Trait.CREATES) for made in facts.hazards.origins(bound))
    return is_made and not isinstance(
        facts.parents[bound], ast.Attribute | ast.Subscript | ast.Call
    )


def _ends_as_tensor(facts: Facts, container: ast.expr) -> bool:
    """As after `self.table = np.empty(n)` and `self.table = torch.Tensor(self.table)`."""
    is_open = facts.type_of(container).kind in kinds.UNDECIDED
    return is_open and facts.type_of(facts.hazards.origins(container)[-1]).kind is Kind.TENSOR


def _cuts_a_box(facts: Facts, node: ast.Subscript, is_tensor: bool) -> bool:
    """As in `images[:, :, top:bottom, left:right]`. An array's image has its channels last."""
    entries = entries_of(node)
    bounds = _bounds(entries[-2:])
    types = list(map(facts.type_of, bounds))
    is_open = any(known.kind is Kind.UNKNOWN or kinds.may_be(known, "numpy") for known in types)
    return is_open and len(bounds) == 4 and (is_tensor or len(entries) > 2)


def _is_parameter(facts: Facts, node: ast.expr) -> bool:
    return getattr(node, "id", None) in facts.scopes[facts.scope_of(node)].parameters


def _is_passed_in(facts: Facts, container: ast.expr) -> bool:
    """A parameter, or an attribute that a dataset's `__getitem__` reads."""
    is_lookup = getattr(facts.scope_of(container), "name", "") == "__getitem__"
    return _is_parameter(facts, container) or (is_lookup and isinstance(container, ast.Attribute))


def _may_assign_to_nothing(facts: Facts, node: ast.Subscript) -> bool:
    """MindSpore refuses a part of an empty tensor, and an empty index that stands alone."""
    entries, index = entries_of(node), facts.type_of(node.slice)
    is_tensor = facts.type_of(node.value).kind in kinds.TENSOR_LIKE
    is_part = len(entries) > 1 and any(
        isinstance(e, ast.Slice) or literal(e) is ... for e in entries
    )
    is_index = is_tensor and index.kind in kinds.TENSOR_LIKE and index.dtype != "bool"
    if not (is_part or is_index) or not (is_tensor or facts.references):
        return False
    return not facts.hazards.seldom_empty(node.value, *[node.slice] * is_index)


def _may_be_given_a_row(facts: Facts, node: ast.Subscript) -> bool:
    """MindSpore refuses a value that has more axes than its place, even of length 1."""
    value = getattr(facts.parents[node], "value", None)
    if ROWS not in facts.hazards.signs or not isinstance(value, ast.BinOp):
        return False
    is_tensor = facts.type_of(node.value).kind is Kind.TENSOR
    return is_tensor and facts.type_of(node.slice).kind in (Kind.INT, Kind.UNKNOWN)


def _counts_back_from_nothing(facts: Facts, node: ast.Subscript) -> bool:
    """MindSpore refuses a negative bound on an empty axis, which is seldom the last of several."""
    entries = entries_of(node)
    slices = [
        entry for entry in entries[: max(len(entries) - 1, 1)] if isinstance(entry, ast.Slice)
    ]
    slices += [
        e for e in entries[2:][-1:] if isinstance(e, ast.Slice) and literal(entries[0]) is not ...
    ]
    is_negative = any(
        isinstance(bound, ast.UnaryOp) for s in slices for bound in (s.lower, s.upper)
    )
    is_tensor = facts.type_of(node.value).kind is Kind.TENSOR
    return is_tensor and is_negative and not facts.hazards.seldom_empty(node.value)


def assigns_as_written(facts: Facts, target: ast.Subscript, value: ast.expr | None) -> bool:
    """`value` is None for one that has the target's own shape."""
    is_scalar = value is not None and kinds.is_number(facts.type_of(value))
    has_mask = any(_is_mask(facts, entry) for entry in entries_of(target))
    if has_mask and not is_scalar and facts.is_compiled(target):
        return False
    is_state = facts.type_of(target.value).state
    if facts.is_compiled(target) and not is_state and _may_assign_to_nothing(facts, target):
        return False
    return not (_is_special(facts, target) or _has_inner_step(facts, target))


def key_of(draft: Draft, index: ast.expr) -> ast.expr:
    """The subscript as an argument. A graph compiles `np.s_` for constants only."""
    entries = index.elts if isinstance(index, ast.Tuple) else [index]
    slices = [entry for entry in entries if isinstance(entry, ast.Slice)]
    parts = [part for e in entries for part in (children(e) if e in slices else [e])]
    if slices and all(literal(part) is not NOT_LITERAL for part in parts):
        return ast.Subscript(draft.idiom("constant_key"), index, ast.Load())
    return _spelled_out(draft, index)


def _spelled_out(draft: Draft, index: ast.expr) -> ast.expr:
    if isinstance(index, ast.Tuple):
        return ast.Tuple([_spelled_out(draft, entry) for entry in index.elts], ast.Load())
    if not isinstance(index, ast.Slice):
        return index
    bounds = [bound or ast.Constant(None) for bound in (index.lower, index.upper, index.step)]
    given = bounds if index.step else bounds[:2] if index.lower else bounds[1:2]
    may_read_tensor = any(
        isinstance(part, ast.Attribute | ast.Call | ast.Subscript)
        or (isinstance(part, ast.Name) and draft.facts.type_of(part).kind in kinds.TENSOR_LIKE)
        for part in walk(index)
    )
    return ast.Call(draft.idiom("span") if may_read_tensor else expression("slice"), given, [])


def entries_of(node: ast.Subscript) -> list[ast.expr]:
    return node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]


def _bounds(entries: list[ast.expr]) -> list[ast.expr]:
    return [b for e in entries if isinstance(e, ast.Slice) for b in (e.lower, e.upper) if b]


def _has_inner_step(facts: Facts, node: ast.Subscript) -> bool:
    """A step has no gradient on CPU, except along the last dimension or as the only index."""
    entries = entries_of(node)
    stepped = [e for e in entries if isinstance(e, ast.Slice) and e.step]
    if stepped != entries[-1:]:
        return bool(stepped)
    may_be_inner = len(entries) > 1 and ... not in map(literal, entries)
    return may_be_inner and isinstance(node.ctx, ast.Load) and facts.is_in_model(node)


def _is_special(facts: Facts, node: ast.Subscript) -> bool:
    entries = entries_of(node)
    known = [facts.type_of(entry) for entry in entries]
    if any(
        kinds.may_be(t, "numpy") or t.sort is Sort.RANGE
        for t in [*known, *map(facts.type_of, _bounds(entries))]
    ):
        return True
    if any(t.kind is Kind.LIST and kinds.element(t).kind not in kinds.NUMBERS for t in known):
        return True
    tensors = [e for e, t in zip(entries, known) if t.kind is Kind.TENSOR or _is_mask(facts, e)]
    if any(facts.type_of(e).dtype == "short" or _may_be_negative(e) for e in tensors):
        return True
    if len(entries) > 1 and any(_is_mask(facts, entry) for entry in entries):
        return True
    is_advanced = bool(tensors) or any(t.kind is Kind.LIST for t in known)
    has_slice = any(isinstance(entry, ast.Slice) for entry in entries)
    return is_advanced and has_slice and any(t.kind is Kind.INT for t in known)


def _is_mask(facts: Facts, entry: ast.expr) -> bool:
    known = facts.type_of(entry)
    return known.kind in kinds.TENSOR_LIKE and known.dtype == "bool"


def _may_be_negative(index: ast.expr) -> bool:
    is_compared = isinstance(index, ast.Compare)
    negations = (
        n for n in walk(index) if isinstance(n, ast.UnaryOp) and isinstance(n.op, ast.USub)
    )
    return (
        not is_compared
        and any(True for _ in negations)
        and any(isinstance(part, ast.List) for part in walk(index))
    )

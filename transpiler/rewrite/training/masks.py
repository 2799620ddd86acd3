"""Keeps masks that are used twice out of the gradient.

MindSpore records a comparison, and fails where it has to add up two gradients of its result.
"""

from __future__ import annotations

import ast

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.kinds import Kind
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import Comprehension, dotted, walk

_LOGICAL = (ast.BitAnd, ast.BitOr, ast.BitXor, ast.Mult)


def detach_masks(draft: Draft) -> None:
    facts = draft.facts
    for statement in facts.all(ast.Assign, ast.Return):
        mask = getattr(statement, "value", None)
        if mask is None or facts.type_of(mask).kind not in kinds.TENSOR_LIKE:
            continue
        tests = _tests_in(facts, mask)
        if not tests or facts.no_grad_around(mask):
            continue
        if _is_reused(facts, statement, any(_is_on_floats(facts, test) for test in tests)):
            draft.edits.replace(mask, draft.idiom("stop_gradient", value=draft.edits.current(mask)))


def _tests_in(facts: Facts, mask: ast.expr) -> list[ast.expr]:
    """The comparisons of tensors that a mask is made of, if it is one."""
    if isinstance(mask, ast.BinOp) and isinstance(mask.op, _LOGICAL):
        left, right = _tests_in(facts, mask.left), _tests_in(facts, mask.right)
        return left + right if (left and right) or not isinstance(mask.op, ast.Mult) else []
    if isinstance(mask, ast.UnaryOp):
        return _tests_in(facts, mask.operand)
    known, use = facts.type_of(mask), facts.uses.get(mask)
    if known.kind not in kinds.TENSOR_LIKE or known.dtype != "bool":
        return []
    if use and use.match and use.subject:
        if use.match.returns != "bool tensor" or use.has(Trait.CAST):
            return _tests_in(facts, use.subject)
        return [mask] * (not kinds.is_integral(facts.type_of(use.subject)))
    if isinstance(mask, ast.Compare):
        operands = [facts.type_of(side) for side in (mask.left, *mask.comparators)]
        return [mask] * any(
            t.kind in kinds.TENSOR_LIKE and not kinds.is_integral(t) for t in operands
        )
    return []


def _is_on_floats(facts: Facts, test: ast.expr) -> bool:
    """Equality is tested on labels and tokens, which have no gradient."""
    is_order = isinstance(test, ast.Compare) and not isinstance(test.ops[0], ast.Eq | ast.NotEq)
    return is_order and facts.type_of(test).kind is Kind.TENSOR


def _is_reused(facts: Facts, statement: ast.stmt, follows_it_out: bool) -> bool:
    if not isinstance(statement, ast.Assign) or not isinstance(statement.targets[0], ast.Name):
        return follows_it_out
    scope, name = facts.scope_of(statement), statement.targets[0].id
    around = set(facts.ancestors(statement))
    count = 0
    for read in walk(scope):
        if isinstance(read, ast.Name) and read.id == name and isinstance(read.ctx, ast.Load):
            if _leaves(facts, read):
                count += 2 * follows_it_out
            elif _gets_a_gradient(facts, read):
                loops = (
                    a
                    for a in facts.ancestors(read)
                    if isinstance(a, ast.For | ast.While | Comprehension)
                )
                count += 1 if around.issuperset(loops) else 2
    return count > 1


def _leaves(facts: Facts, read: ast.expr) -> bool:
    """For the project's other code."""
    parent = facts.parents[read]
    if isinstance(parent, ast.keyword | ast.Tuple | ast.List):
        holder = facts.parents[parent]
        return isinstance(holder, ast.Return) or _is_own_call(facts, holder)
    if isinstance(parent, ast.Call) and parent in facts.uses:
        use = facts.uses[parent]
        is_alike = facts.type_of(parent).dtype == "bool" and use.subject is read
        return is_alike and _leaves(facts, parent)
    return isinstance(parent, ast.Return) or _is_own_call(facts, parent)


def _is_own_call(facts: Facts, node: ast.AST) -> bool:
    is_builtin = dotted(getattr(node, "func", node)) in ("len", "print")
    return isinstance(node, ast.Call) and node not in facts.uses and not is_builtin


def _gets_a_gradient(facts: Facts, node: ast.expr) -> bool:
    """As a factor does. An index or a condition gets none."""
    parent = facts.parents[node]
    if isinstance(parent, ast.Attribute):
        call = facts.parents[parent]
        parent = call if getattr(call, "func", None) is parent else parent
    if isinstance(parent, ast.BinOp | ast.AugAssign):
        is_logical = isinstance(parent.op, _LOGICAL[:3]) and isinstance(parent, ast.BinOp)
        return not is_logical
    is_sliced = isinstance(parent, ast.Subscript) and parent.value is node
    use = facts.uses.get(parent) if isinstance(parent, ast.expr) else None
    if not (is_sliced or (use and use.subject is node)):
        return False
    assert isinstance(parent, ast.expr)
    known = facts.type_of(parent)
    if known.kind not in kinds.TENSOR_LIKE:
        return False
    is_cast = use is not None and use.has(Trait.CAST) and not kinds.is_integral(known)
    return is_cast or _gets_a_gradient(facts, parent)

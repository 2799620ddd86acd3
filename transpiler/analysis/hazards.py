"""Decides where MindSpore's plain operator is safe, from the data that the source can produce.

Each public method is a test in rules, which docs/numerics.md describes.
"""

from __future__ import annotations

import ast
from functools import cached_property
from typing import TYPE_CHECKING

from ms_port.transpiler import kinds
from ms_port.transpiler.index import signs
from ms_port.transpiler.kinds import Kind
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import NOT_LITERAL, Function, defaults, literal

if TYPE_CHECKING:
    from ms_port.transpiler.analysis.facts import Facts

_INTEGERS, _FLOATS = {"short", "int"}, {"half", "float", "double"}
_STEPS_FOLLOWED = 4  # from an operand back towards the call that made it


class Hazards:
    def __init__(self, facts: Facts) -> None:
        self.facts, self.names = facts, facts.context.book.names
        self.usage = facts.context.project.usage

    @cached_property
    def signs(self) -> set[str]:
        return self.usage.signs_near(self.facts.module)

    # Empty tensors

    def never_empty(self, value: ast.expr | None = None, axis: ast.expr | None = None) -> bool:
        """An axis after the first seldom counts things, so it takes more to doubt that one."""
        if value and self.facts.type_of(value).state:
            return True
        is_inner = axis is not None and literal(axis) not in (None, 0)
        is_shown = self.usage.may_have_empty_tensors
        return (is_inner or not is_shown) and self.seldom_empty(*filter(None, [value]))

    def seldom_empty(self, *values: ast.expr) -> bool:
        types = [self.facts.type_of(value) for value in values]
        if types and all(known.state for known in types):
            return True
        is_suspect = any(kinds.may_be(t, word) for t in types for word in ("masked", "empty"))
        return not (signs.EMPTY in self.signs or is_suspect or any(map(self._is_exposed, values)))

    def may_meet_empty_tensors(self) -> bool:
        """Anywhere in the file."""
        return self.usage.may_have_empty_tensors or any(map(self._is_exposed, self.facts.uses))

    def never_zero(self, width: ast.expr) -> bool:
        """False for 0, and for a parameter that is 0 by default or of a function that gets a 0."""
        for origin in self.origins(width):
            if literal(origin) == 0:
                return False
            function = self.facts.scope_of(origin) if origin in self.facts.parents else None
            if isinstance(origin, ast.Name) and isinstance(function, Function):
                scope = self.facts.scopes[function]
                called = scope.owner if function.name == "__init__" else function.name
                is_told = (
                    origin.id in scope.parameters
                    and f"{signs.TOLD_ZERO}{called}" in self.usage.signs
                )
                if is_told or literal(defaults(function.args).get(origin.id, origin)) == 0:
                    return False
        return not kinds.may_be(self.facts.type_of(width), "zero")

    def batched(self) -> bool:
        return signs.UNBATCHED not in self.usage.signs

    # What the whole project does

    def no_sign_of(self, *keys: ast.expr) -> bool:
        """Of these keys of `names.unusual_dtypes` and `names.unusual_features`."""
        is_library = self.facts.context.project.is_library
        return not is_library and self.usage.signs.isdisjoint(map(str, map(literal, keys)))

    def unseeded(self) -> bool:
        return not self.usage.seeds

    def is_looped_over(self, receiver: ast.expr) -> bool:
        """Whether the call of its method is what a loop runs through, outside any graph."""
        if receiver not in self.facts.parents or self.facts.is_compiled(receiver):
            return False
        _, call, loop, *_ = self.facts.ancestors(receiver)
        return isinstance(loop, ast.For | ast.comprehension) and loop.iter is call

    def sets_a_new_weight(self, value: ast.expr) -> bool:
        """Whether it is a layer's weight, given to a statement that only constructors run."""
        facts = self.facts
        if not isinstance(value, ast.Attribute) or value not in facts.parents:
            return False
        known, statement = facts.type_of(value), facts.statement_of(value)
        is_statement = getattr(statement, "value", None) is facts.parents[value]
        if not (isinstance(statement, ast.Expr) and is_statement):
            return False
        name = f"{facts.module}:{facts.scopes[facts.scope_of(value)].name}"
        is_named_so = known.kind is not Kind.TENSOR and value.attr in self.names.weight_members
        return (is_named_so or bool(known.state)) and facts.context.calls.only_builds(name)

    # Arguments from outside the project

    def seen(self, value: ast.expr) -> bool:
        if not isinstance(value, ast.Name) or self.facts.type_of(value).dtype:
            return True
        if self.facts.type_of(value).kind not in kinds.TENSOR_LIKE or not self._is_exposed(value):
            return True
        return value.id not in self.facts.scopes[self.facts.scope_of(value)].parameters

    def _is_exposed(self, node: ast.expr) -> bool:
        """Whether it is in a function that takes arguments, and that the project never calls."""
        if node not in self.facts.parents:
            return False
        calls, scope = self.facts.context.calls, self.facts.scopes[self.facts.scope_of(node)]
        name = f"{self.facts.module}:{scope.name}"
        if name not in calls.functions or not calls.functions[name].parameters:
            return False
        is_run = calls.callers.get(name) or calls.has_unseen_callers(name)
        return not (is_run or name in calls.in_models or scope.name.endswith(".__init__"))

    # Dtypes

    def alike(self, left: ast.expr, right: ast.expr) -> bool:
        """Whether MindSpore promotes the two operands as PyTorch does."""
        types = [self.facts.type_of(left), self.facts.type_of(right)]
        if any(known.kind not in kinds.MAY_BE_TENSOR for known in types):
            return True
        families = {known.dtype for known in types}
        if "bool" in families or (families & _INTEGERS and families & _FLOATS):
            return True
        if "" not in families and (len(families) == 2 or families == {"short"}):
            return False
        unseen = [not self.seen(operand) for operand in (left, right)]
        if all(unseen) or (any(unseen) and families - {"", "float"}):
            return False
        if families == {"", "short"} and "unsigned" in self.signs:
            return False
        scalars = [self.scalar(left), self.scalar(right)]
        if scalars[0] == scalars[1]:
            return scalars[0] or not self._may_be_given_a_double(left, right)
        scalar, other = (left, right) if scalars[0] else (right, left)
        return not self._may_be_wider(scalar, self.facts.type_of(other).dtype)

    def _may_be_wider(self, scalar: ast.expr, than: str) -> bool:
        family = self.facts.type_of(scalar).dtype
        if family in _INTEGERS or than in _INTEGERS:
            return than == "short" or (
                not than and not self.signs.isdisjoint({"short", "unsigned"})
            )
        if than == "double":
            return False
        is_double = family == "double" or "double" in self.signs or self._is_numpys(scalar)
        return is_double or than == "half" or "half" in self.signs

    def _is_numpys(self, scalar: ast.expr) -> bool:
        arguments = [a for made in self.origins(scalar) for a in getattr(made, "args", [])[:1]]
        return any(kinds.may_be(self.facts.type_of(argument), "numpy") for argument in arguments)

    def _may_be_given_a_double(self, *operands: ast.expr) -> bool:
        """A parameter's dtype is not followed, but the file makes a 0-d float64 and passes it."""
        if "double" not in self.signs or not self._passes_a_double:
            return False
        names = [o for o in operands if isinstance(o, ast.Name) and o in self.facts.parents]
        return any(n.id in self.facts.scopes[self.facts.scope_of(n)].parameters for n in names)

    @cached_property
    def _passes_a_double(self) -> bool:
        doubles = self.names.unusual_dtypes["double"]
        return any(
            getattr(call.func, "attr", "") in self.names.converting_calls
            and isinstance(literal(call.args[0]), int | float)
            and any(getattr(keyword.value, "attr", "") in doubles for keyword in call.keywords)
            for call in self.facts.all(ast.Call)
            if call.args
        )

    def scalar(self, value: ast.expr, steps: int = _STEPS_FOLLOWED) -> bool:
        """Whether the source shows that this may be a tensor without axes."""
        return steps > 0 and any(self._makes_scalar(made, steps) for made in self.origins(value))

    def _makes_scalar(self, node: ast.expr, steps: int) -> bool:
        facts = self.facts
        if isinstance(node, ast.BinOp):
            tensors = [o for o in (node.left, node.right) if not kinds.is_number(facts.type_of(o))]
            return bool(tensors) and all(self.scalar(tensor, steps - 1) for tensor in tensors)
        use = facts.uses.get(node)
        if use is None or use.match is None or use.subject is None:
            return False
        if use.member in self.names.reducing_calls:
            return self.names.axis_parameters.isdisjoint(use.match.bound.arguments)
        if use.has(Trait.DTYPE_OF_NUMBERS) and use.member in self.names.converting_calls:
            given = facts.type_of(use.subject)
            reduces = getattr(getattr(use.subject, "func", None), "attr", "")
            is_reduced = given.kind is not Kind.TENSOR and reduces in self.names.reducing_calls
            return (
                kinds.is_number(given)
                or is_reduced
                or reduces in self.names.unusual_dtypes["double"]
            )
        passes_on = use.has(Trait.CAST) or use.name == self.names.parameter_class
        return passes_on and self.scalar(use.subject, steps - 1)

    def origins(self, value: ast.expr) -> list[ast.expr]:
        """The expression, or the last few that its variable or attribute is given."""
        scopes, stores = self.facts.scopes, []
        if isinstance(value, ast.Name) and value in scopes.parents:
            holder = scopes[self.facts.scope_of(value)].holder_of(value.id)
            stores = list[ast.expr](holder.stores.get(value.id, [])[-2:] if holder else [])
        elif isinstance(value, ast.Attribute):
            stores = self._attribute_stores.get(value.attr, [])[-2:]
        return list(filter(None, map(scopes.value_of, stores))) or [value]

    @cached_property
    def _attribute_stores(self) -> dict[str, list[ast.expr]]:
        found: dict[str, list[ast.expr]] = {}
        for node in self.facts.all(ast.Attribute):
            if isinstance(node.ctx, ast.Store):
                found.setdefault(node.attr, []).append(node)
        return found

    def real(self, value: ast.expr) -> bool:
        known = self.facts.type_of(value)
        return known.dtype != "complex" if known.dtype else signs.COMPLEX not in self.signs

    def plain_numbers(self, data: ast.expr) -> bool:
        """Whether this is nested lists of Python's floats, which no graph computes."""
        known = self.facts.type_of(data)
        if not isinstance(data, ast.ListComp) or self.facts.is_compiled(data):
            return False
        while known.kind in kinds.SEQUENCES and known.item:
            known = known.item
        return known == kinds.FLOAT

    # Magnitudes

    def modest(self, *values: ast.expr) -> bool:
        """Whether none can be an integer beyond 2**53, or an infinity from outside the project."""
        types = [self.facts.type_of(value) for value in values]
        if any(known.kind is Kind.FLOAT or known.dtype in _FLOATS for known in types):
            return True
        return signs.HUGE not in self.signs and all(map(self.seen, values))

    def plain_quotient(self, divisor: ast.expr) -> bool:
        """MindSpore's NaN / 0 is an infinity, which matters to a file that tells the two apart."""
        may_be_zero = literal(divisor) == 0 or self.scalar(divisor)
        return not (may_be_zero and signs.NAN in self.signs)

    def finite(self, value: ast.expr) -> bool:
        known = self.facts.type_of(value)
        is_float = known.kind in kinds.TENSOR_LIKE and not kinds.is_integral(known)
        return not (is_float and signs.INFINITY in self.signs)

    def plain_power(self, base: ast.expr, exponent: ast.expr) -> bool:
        """Whether the power cannot be 0 to the 0, nor of integers that float64 loses."""
        if not self.alike(base, exponent):
            return False
        if self.facts.type_of(base).kind not in kinds.TENSOR_LIKE:
            return self.modest(base, exponent)
        if isinstance(exponent, ast.BinOp) and isinstance(exponent.op, ast.Div):
            exponent = exponent.left
        if literal(exponent) in (NOT_LITERAL, 0):
            return False
        return signs.HUGE not in self.signs or not kinds.is_integral(self.facts.type_of(base))

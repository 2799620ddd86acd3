"""Decides whether `receiver.member` means the Tensor or Module member of that name."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.facts import Facts, Use
from ms_port.transpiler.analysis.types.externals import BY_COMPUTED_NAME
from ms_port.transpiler.kinds import Kind, Type
from ms_port.transpiler.rulebook.matching import match_attribute, match_call
from ms_port.transpiler.rulebook.model import Rule
from ms_port.transpiler.syntax import dotted, is_super_call, literal

# `x.float()` on an unknown value is nearly always a tensor's, and a Cell would raise. Deciding at
# run time is always right, so a name that suggests a module is enough to do that instead.
_CASTS = frozenset({"float", "double", "half", "bfloat16", "type", "requires_grad_"})
_LAYER_LIKE = frozenset({"relu", "sigmoid", "tanh"})
_MODULE_LIKE = re.compile(r"model|net|module|coder|layer|backbone|criterion|generator|critic", re.I)
_OPTIMIZER_LIKE = re.compile(r"(optim\w*|(\b|_)opt(_?[a-z]?\d*))$", re.I)
_LAYER_NAMES = frozenset({"relu", "sigmoid", "tanh", "softmax", "log_softmax", "unfold", "prelu"})
_TORCH_KEYWORDS = frozenset(
    {"dim", "keepdim", "dim0", "dim1", "start_dim", "end_dim", "unbiased", "descending"}
)


class Receivers:
    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.project, self.book = facts.context.project, facts.context.book
        self.names = self.book.names

    def guess_from_use(self, members: Collection[str], known: Type) -> Type | None:
        """What a variable must be, given all the members that the code reads from it."""
        foreign = [m for m in members if m not in self.names.tensor_members and m[:1] != "_"]
        if not foreign and known == BY_COMPUTED_NAME and "data" in members:
            return kinds.TENSOR  # `getattr(layer, name + "_u").data`
        if not foreign:
            return kinds.TENSOR if any(map(self.is_tensors_own, members)) else None
        if "astype" in members:
            return kinds.ARRAY
        if any(self._is_own(f"Module.{m}", m) for m in foreign):
            return kinds.MODULE
        return Type(Kind.UNKNOWN, "no tensor")

    def is_tensors_own(self, member: str) -> bool:
        if member in _LAYER_NAMES:
            return False
        return (
            self._is_own(f"Tensor.{member}", member) and f"Module.{member}" not in self.book.rules
        )

    def _is_own(self, name: str, member: str) -> bool:
        return self.book.find(name) is not None and not self._is_shared(member, name[0] == "T")

    def _is_shared(self, member: str, for_tensor: bool) -> bool:
        return (
            member in self.names.foreign_members
            or member in self.names.container_members
            or member in self.project.other_members
            or (for_tensor and member in self.project.cell_members)
        )

    def use(self, node: ast.Attribute, receiver: Type, call: ast.Call | None) -> Use | None:
        if receiver.kind is Kind.MODULE:
            if self._is_overridden(node, receiver):
                return None
            return self._module_use(node, call)
        if receiver.kind not in kinds.MAY_BE_TENSOR:
            return None
        if node.attr == "zero_grad" and _OPTIMIZER_LIKE.search(dotted(node.value) or ""):
            return None
        as_tensor = None if receiver.name == "no tensor" else self._tensor_use(node, receiver, call)
        if receiver.kind is Kind.TENSOR or (as_tensor and receiver.kind is Kind.DATA):
            return as_tensor
        as_module = self._module_use(node, call)
        if as_module is None or (as_module.match and as_module.match.problem):
            return as_tensor
        as_module.certain = not self._is_shared(node.attr, for_tensor=False)
        if as_tensor is None:
            return as_module
        if node.attr not in _CASTS or _MODULE_LIKE.search(dotted(node.value) or ""):
            as_tensor.as_module = as_module
        return as_tensor

    def _is_overridden(self, node: ast.Attribute, receiver: Type) -> bool:
        if is_super_call(node.value):
            return self.project.find_method(receiver.name, node.attr, skip_own=True) is not None
        return ":" in receiver.name and self.project.defines(receiver.name, node.attr)

    def _module_use(self, node: ast.Attribute, call: ast.Call | None) -> Use | None:
        name = f"Module.{node.attr}"
        rule = self.book.rules.get(name)
        return self._matched(name, rule, node, call) if rule else None

    def _tensor_use(self, node: ast.Attribute, receiver: Type, call: ast.Call | None) -> Use | None:
        name, member = f"Tensor.{node.attr}", node.attr
        if member not in self.names.tensor_members and name not in self.book.rules:
            return None
        certain = self._is_certain(member, receiver, call)
        rule = self.book.find(name)
        if rule is None:
            is_flagged = receiver.kind is Kind.TENSOR or (certain and call is not None)
            return Use(name, None, node.value) if is_flagged else None
        use = self._matched(name, rule, node, call)
        if use is None and call is None and receiver.kind is Kind.TENSOR:
            return Use(name, None, node.value)  # a bound method, taken as a value
        if use is None or receiver.kind is Kind.TENSOR:
            return use
        if call and (self._rules_out_tensor(member, call) or self._is_child_call(use, call)):
            return None
        use.certain = certain or bool(call and self._proves_tensor(member, call))
        return None if use.match and use.match.problem and not use.certain else use

    def _matched(
        self, name: str, rule: Rule, node: ast.Attribute, call: ast.Call | None
    ) -> Use | None:
        type_of = self.facts.type_of
        if rule.signature is None and rule.rename is None:
            match = match_attribute(rule, node.value, type_of)
            return Use(name, match, node.value) if call is None or match.kept else None
        if call is None:
            return None
        match = match_call(rule, [node.value, *call.args], call.keywords, type_of, is_method=True)
        return Use(name, match, node.value)

    def _is_certain(self, member: str, receiver: Type, call: ast.Call | None) -> bool:
        if receiver.kind is Kind.TENSOR:
            return True
        if receiver.kind is Kind.DATA:
            is_projects = member in self.project.other_members
            return not (is_projects or member in self.names.container_members or member == "split")
        return not self._is_shared(member, for_tensor=True)

    def _proves_tensor(self, member: str, call: ast.Call) -> bool:
        """Whether no array, string or container would take these arguments."""
        if any(keyword.arg in _TORCH_KEYWORDS for keyword in call.keywords):
            return True
        given = [self.facts.type_of(argument).kind for argument in call.args]
        if member in self.project.other_members or member in self.project.cell_members:
            return member in ("size", "view") and given[:1] == [Kind.INT]
        if member == "view":
            return len(given) > 1 or given == [Kind.INT]
        if member == "transpose":  # an array would need all of its axes
            axes = [literal(argument) for argument in call.args]
            return len(axes) == 2 and any(isinstance(a, int) and not -2 <= a < 2 for a in axes)
        if member == "split":
            return bool(given) and given[0] in (Kind.INT, Kind.LIST, Kind.TUPLE)
        return member in ("size", "expand") or (member == "repeat" and len(given) > 2)

    def _is_child_call(self, use: Use, call: ast.Call) -> bool:
        """In `backbone.relu(x)`, `relu` is a layer: the method would not take such an argument."""
        if use.match is None or not call.args:
            return False
        if use.match.problem:
            return self.facts.type_of(call.args[0]).kind in kinds.TENSOR_LIKE | {Kind.UNKNOWN}
        first = use.match.bound.signature.positional[1:2]
        is_tensor = self.facts.type_of(call.args[0]).kind is Kind.TENSOR
        return first == ("inplace",) or (is_tensor and first in (("dim",), ("start_dim",), ("p",)))

    def _rules_out_tensor(self, member: str, call: ast.Call) -> bool:
        given = [self.facts.type_of(argument).kind for argument in call.args]
        if member == "sort" and not given and not call.keywords:
            return isinstance(self.facts.parents[call], ast.Expr)
        if member in _LAYER_LIKE and given:
            return True  # `self.backbone.relu(x)` calls a child
        if member == "add":
            return isinstance(self.facts.parents[call], ast.Expr)
        return Kind.STR in given and member not in ("to", "type", "norm", "scatter_reduce")

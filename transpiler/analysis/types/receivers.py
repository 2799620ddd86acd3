"""Decides whether `receiver.member` means the Tensor or Module member of that name."""

from __future__ import annotations

import ast
from collections.abc import Collection

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.facts import Facts, Use
from ms_port.transpiler.analysis.types.externals import BY_COMPUTED_NAME
from ms_port.transpiler.kinds import Kind, Sort, Type
from ms_port.transpiler.rulebook.matching import match_attribute, match_call
from ms_port.transpiler.rulebook.model import IN_PLACE_ARGUMENT, MODULE, TENSOR, Rule
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import dotted, is_in_place_name, is_super_call, literal

_MEMBERS_OF_BUILTINS = {name for cls in (int, float, tuple, list, dict, set) for name in dir(cls)}


class Receivers:
    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.project, self.book = facts.context.project, facts.context.book
        self.names = self.book.names

    def guess_from_use(self, members: Collection[str], known: Type) -> Type | None:
        """What a variable must be, given all the members that the code reads from it."""
        foreign = [m for m in members if m not in self.names.tensor_members and m[:1] != "_"]
        if not foreign and known == BY_COMPUTED_NAME and self.names.data_member in members:
            return kinds.TENSOR  # `getattr(layer, name + "_u").data`
        if not foreign:
            # Options and records have attributes of any name, so only a method is evidence.
            methods = (
                m for m in members if (rule := self.book.find(TENSOR + m)) and rule.signature
            )
            return kinds.TENSOR if any(map(self.is_tensors_own, methods)) else None
        if not self.names.array_methods.isdisjoint(members):
            return kinds.ARRAY
        if any(self._is_own(MODULE + m, m) for m in foreign):
            return Type(Kind.MODULE, sort=Sort.GUESSED)
        telling = self.book.members(Trait.STORED_GRADIENT)
        if any((is_in_place_name(m) or m in telling) and self.is_tensors_own(m) for m in members):
            return None  # code may give a tensor attributes of its own, as in `p.hessian = ...`
        return Type(Kind.UNKNOWN, sort=Sort.NO_TENSOR)

    def is_tensors_own(self, member: str) -> bool:
        if member in self.names.layer_members:
            return False
        return self._is_own(TENSOR + member, member) and MODULE + member not in self.book.rules

    def _is_own(self, name: str, member: str) -> bool:
        return self.book.knows(name) and not self._is_shared(member, name.startswith(TENSOR))

    def _is_shared(self, member: str, for_tensor: bool) -> bool:
        return (
            member in self.names.foreign_members
            or member in self.names.container_members
            or member in self.project.classes.other_members
            or (for_tensor and member in self.project.classes.cell_members)
        )

    def use(self, node: ast.Attribute, receiver: Type, call: ast.Call | None) -> Use | None:
        if receiver.kind is Kind.MODULE:
            use = None if self._is_overridden(node, receiver) else self._module_use(node, call)
            if use and use.match and use.match.problem and receiver.sort is Sort.GUESSED:
                return None
            if use and not is_super_call(node.value):
                use.may_be_overridden = self._may_be_overridden(node.attr, receiver)
            return use
        is_builtin = receiver.kind in kinds.NUMBERS | {Kind.TUPLE, Kind.LIST, Kind.DICT}
        if is_builtin and call and node.attr not in _MEMBERS_OF_BUILTINS:
            receiver = kinds.UNKNOWN  # its annotation is wrong, or it is of a subclass
        if receiver.kind not in kinds.MAY_BE_TENSOR:
            return None
        spelled = dotted(node.value) or ""
        if node.attr == self.names.clearing_method and self.names.optimizer_like.search(spelled):
            return None
        may_be_tensor = receiver.sort is not Sort.NO_TENSOR
        as_tensor = self._tensor_use(node, receiver, call) if may_be_tensor else None
        if call and not may_be_tensor and (doubtful := self._doubtful_use(node, receiver, call)):
            return doubtful
        if receiver.kind is Kind.TENSOR or (as_tensor and receiver.kind is Kind.DATA):
            return as_tensor
        is_ruled_out = (
            may_be_tensor and node.attr in self.book.members(Trait.MOVES) and not as_tensor
        )
        as_module = None if is_ruled_out else self._module_use(node, call)
        if as_module is None or (as_module.match and as_module.match.problem):
            return as_tensor
        as_module.certain = not self._is_shared(node.attr, for_tensor=False)
        as_module.may_be_overridden = self._may_be_overridden(node.attr, receiver)
        if as_tensor is None:
            return as_module
        if call is None or not self._stands_as_tensor(node, call):
            as_tensor.as_module = as_module
        return as_tensor

    def _doubtful_use(self, node: ast.Attribute, receiver: Type, call: ast.Call) -> Use | None:
        """Its other members may be read in a branch for another type, so the port must ask."""
        use = self._tensor_use(node, receiver, call)
        is_shared = node.attr in self.names.layer_members or MODULE + node.attr in self.book.rules
        if is_shared or not (use and use.certain and use.match) or use.match.problem:
            return None
        use.certain = False
        return use

    def _stands_as_tensor(self, node: ast.Attribute, call: ast.Call) -> bool:
        """Whether `x.float()` comes from, or goes to, something that a module cannot."""
        facts, receiver = self.facts, node.value
        if self._is_operation(receiver) or self._is_operation(facts.parents[call]):
            return True
        if (inner := facts.uses.get(receiver)) and inner.is_tensors and not inner.as_module:
            return True
        member = getattr(facts.parents[call], "attr", None)
        if member is not None:
            return member in self.names.tensor_members and MODULE + member not in self.book.rules
        return facts.is_in_model(call) and not self.names.module_like.search(dotted(receiver) or "")

    @staticmethod
    def _is_operation(node: ast.AST) -> bool:
        if isinstance(node, ast.Subscript):
            return isinstance(node.slice, ast.Tuple)
        if isinstance(node, ast.Compare):
            return not isinstance(node.ops[0], ast.Is | ast.IsNot | ast.In | ast.NotIn)
        return isinstance(node, ast.BinOp | ast.AugAssign)

    def _may_be_overridden(self, member: str, receiver: Type) -> bool:
        classes = self.project.classes
        if member in self.names.cell_names or member not in classes.cell_methods:
            return False
        if ":" in receiver.cls:
            return bool(classes.overrides(receiver.cls, member))
        return receiver.cls in ("", self.names.module_class)

    def is_bound_method(self, node: ast.Attribute, receiver: Type) -> bool:
        """Whether this may take as a value a method that MindSpore spells another way."""
        if not isinstance(node.ctx, ast.Load) or node.attr in self.names.cell_names:
            return False
        if receiver.kind is Kind.MODULE:
            owners = [] if self._is_overridden(node, receiver) else [MODULE]
        elif receiver.kind is Kind.TENSOR:
            owners = [TENSOR]
        elif receiver.kind is Kind.UNKNOWN and node.attr in self.book.members(
            Trait.LISTS_PARAMETERS
        ):
            owners = [] if node.attr in self.project.classes.other_members else [MODULE]
        else:
            return False
        rules = filter(None, (self.book.find(owner + node.attr) for owner in owners))
        return any(rule.signature and (rule.forms or rule.rename) for rule in rules)

    def _is_overridden(self, node: ast.Attribute, receiver: Type) -> bool:
        classes, cls, member = self.project.classes, receiver.cls, node.attr
        if is_super_call(node.value):
            return classes.find_method(cls, member, skip_own=True) is not None
        if not (":" in cls and classes.defines(cls, member)):
            return False
        # A child hides no method: after `self.modules = nn.ModuleList()`, `self.modules()` works.
        is_called = getattr(self.facts.parents[node], "func", None) is node
        is_child = is_called and self.facts.context.hints.may_be_child(cls, member)
        return not is_child or classes.find_method(cls, member) is not None

    def _module_use(self, node: ast.Attribute, call: ast.Call | None) -> Use | None:
        name = MODULE + node.attr
        rule = self.book.rules.get(name)
        return self._matched(name, rule, node, call) if rule else None

    def _tensor_use(self, node: ast.Attribute, receiver: Type, call: ast.Call | None) -> Use | None:
        name, member = TENSOR + node.attr, node.attr
        if member not in self.names.tensor_members and name not in self.book.rules:
            return None
        certain = self._is_certain(member, receiver, call)
        rule = self.book.find(name)
        if rule is None:
            is_flagged = receiver.kind is Kind.TENSOR or (certain and call is not None)
            return Use(name, None, node.value) if is_flagged else None
        use = self._matched(name, rule, node, call)
        if use and use.match and use.match.lacks_argument and member in self.names.foreign_members:
            return None  # no tensor takes `image.transpose(axes)`, so here it is an array
        if use is None or receiver.kind is Kind.TENSOR:
            return use
        if call and (self._rules_out_tensor(use, call) or self._is_child_call(use, call)):
            return None
        use.certain = certain or bool(call and self._proves_tensor(use, call))
        return None if use.match and use.match.problem and not use.certain else use

    def _matched(
        self, name: str, rule: Rule, node: ast.Attribute, call: ast.Call | None
    ) -> Use | None:
        if rule.signature is None and rule.rename is None:
            match = match_attribute(rule, node.value, self.facts)
            return Use(name, match, node.value) if call is None or match.kept else None
        if call is None:
            return None
        match = match_call(
            rule, [node.value, *call.args], call.keywords, self.facts, is_method=True
        )
        return Use(name, match, node.value)

    def _is_certain(self, member: str, receiver: Type, call: ast.Call | None) -> bool:
        if receiver.kind is Kind.TENSOR:
            return True
        if receiver.kind is Kind.DATA:
            is_projects = member in self.project.classes.other_members
            return not (
                is_projects or member in self.names.container_members or hasattr(str, member)
            )
        if call is None:  # options and records have attributes of any name
            return self.book.has(TENSOR + member, Trait.SUITS_ANY_RECEIVER)
        return not self._is_shared(member, for_tensor=True)

    def _proves_tensor(self, use: Use, call: ast.Call) -> bool:
        """Whether no array, string or container would take these arguments."""
        if any(keyword.arg in self.names.torch_keywords for keyword in call.keywords):
            return True
        classes, match = self.project.classes, use.match
        if use.member in classes.other_members or use.member in classes.cell_members:
            first = [self.facts.type_of(argument).kind for argument in call.args[:1]]
            return use.has(Trait.SELDOM_ANYONE_ELSES) and first == [Kind.INT]
        if use.has(Trait.GIVES_SIZES) and not (call.args or call.keywords):
            return self._is_used_as_shape(call)  # queues, graphs and process groups have a size
        if use.has(Trait.MARKS_A_TENSOR) and use.receiver:  # and is the name of a stream's method
            following = getattr(self.facts.parents[call], "attr", None)
            if self._is_operation(use.receiver) or following in self.names.tensor_members:
                return True
        return bool(match and match.rule.proves and match.conditions.holds(match.rule.proves))

    def _is_used_as_shape(self, call: ast.Call) -> bool:
        parent = self.facts.parents[call]
        if isinstance(parent, ast.Assign) and isinstance(parent.targets[0], ast.Tuple):
            return True
        is_taken_apart = isinstance(parent, ast.Starred) or (
            isinstance(parent, ast.Subscript) and parent.value is call
        )
        is_measured = isinstance(parent, ast.Call) and dotted(parent.func) in (
            "len",
            "list",
            "tuple",
        )
        return is_taken_apart or is_measured or self.facts.is_in_model(call)

    def _is_child_call(self, use: Use, call: ast.Call) -> bool:
        """In `backbone.relu(x)`, `relu` is a layer: the method would not take such an argument."""
        if use.match is None or not call.args:
            return False
        if use.match.problem:
            return self.facts.type_of(call.args[0]).kind in kinds.TENSOR_LIKE | {Kind.UNKNOWN}
        first = use.match.bound.signature.positional[1:2]
        is_tensor = self.facts.type_of(call.args[0]).kind is Kind.TENSOR
        is_axis = not self.names.axis_parameters.isdisjoint(first)
        return first == (IN_PLACE_ARGUMENT,) or (is_tensor and is_axis)

    def _rules_out_tensor(self, use: Use, call: ast.Call) -> bool:
        is_statement = isinstance(self.facts.parents[call], ast.Expr)
        if is_statement and use.member in self.names.container_members:
            return True  # a tensor's would have no effect
        signature = use.match.rule.signature if use.match else None
        takes_nothing = signature is not None and signature.names <= {*signature.positional[:1]}
        if use.member in self.names.layer_members and call.args and takes_nothing:
            return True  # `self.backbone.relu(x)` calls a child
        text = literal(call.args[0]) if call.args else None
        if use.has(Trait.MOVES) and isinstance(text, str):
            return not self.names.device_like.match(text)  # as in `length.to("km")`
        given = [self.facts.type_of(argument).kind for argument in call.args]
        return Kind.STR in given and not use.has(Trait.TAKES_TEXT)

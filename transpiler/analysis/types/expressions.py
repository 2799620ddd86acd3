"""Gives each expression a type, and records the torch names, calls and members that it uses."""

from __future__ import annotations

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.facts import Facts, Use
from ms_port.transpiler.analysis.types import results
from ms_port.transpiler.analysis.types.declarations import narrowed
from ms_port.transpiler.analysis.types.externals import instance_type
from ms_port.transpiler.analysis.types.receivers import Receivers
from ms_port.transpiler.analysis.types.variables import Variables
from ms_port.transpiler.index.clues import asks_for_in_place
from ms_port.transpiler.index.resolver import Target
from ms_port.transpiler.index.summarise import IMPORTERS
from ms_port.transpiler.kinds import IN_PLACE, Kind, Type
from ms_port.transpiler.rulebook.binding import Bound
from ms_port.transpiler.rulebook.matching import match_call
from ms_port.transpiler.rulebook.model import IN_PLACE_ARGUMENT, MODULE, TENSOR
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import Comprehension, children, dotted, is_super_call, literal

_MODULE_ATTRIBUTES = frozenset({"__dict__", "__getattribute__", "__all__"})
_GROWING_METHODS = frozenset({"append", "insert", "extend"})


class ExpressionTypes(ABC):
    """The statement walk supplies the parts that need other functions and classes."""

    variables: Variables

    def __init__(self, facts: Facts) -> None:
        self.facts, self.context = facts, facts.context
        self.project, self.book = self.context.project, self.context.book
        self.receivers = Receivers(facts)
        self.given_tensors: set[tuple[str, str]] = set()  # by function and parameter

    @abstractmethod
    def assign(self, target: ast.expr, value: Type) -> None: ...

    @abstractmethod
    def instance_attribute(self, cls: str, name: str) -> Type: ...

    @abstractmethod
    def function_result(self, name: str) -> Type: ...

    @abstractmethod
    def define_lambda(self, node: ast.Lambda) -> None: ...

    def infer(self, node: ast.expr) -> Type:
        result = self.facts.types[node] = _HANDLERS[type(node)](self, node)
        return result

    def _other(self, node: ast.expr) -> Type:
        for child in children(node):
            assert isinstance(child, ast.expr)
            self.infer(child)
        return {ast.JoinedStr: kinds.STR, ast.Set: kinds.OBJECT}.get(type(node), kinds.UNKNOWN)

    def _Constant(self, node: ast.Constant) -> Type:
        return kinds.of_constant(node.value)

    # Names

    def _Name(self, node: ast.Name) -> Type:
        found = self.variables.find(node.id)
        if found is None:
            found = self._from_torch_star(node)
        return self._named(node, self.of_target(found) if isinstance(found, Target) else found)

    def _from_torch_star(self, node: ast.Name) -> Type:
        """An undefined name beside `from torch.nn import *` is one that has no rule."""
        stars = self.project.summaries[self.facts.module].stars
        if stars and all(map(self.book.covers, stars)):
            if node.id[0].isupper() or getattr(self.facts.parents[node], "func", None) is node:
                return Type(Kind.NAME, f"{stars[-1]}.{node.id}")
        return kinds.UNKNOWN

    def of_target(self, target: Target) -> Type:
        name = target.name
        is_code = (
            name.endswith(":") or self.project.classes.get(name) or self.project.function(name)
        )
        if ":" in name and not is_code:
            known = name.partition(":")[0] in self.project.summaries
            return self.context.hints.variable(name) if known else kinds.UNKNOWN
        return Type(Kind.NAME, name, ported=target.through_variable)

    def _named(self, node: ast.expr, found: Type) -> Type:
        """Record a reference to a torch name, and see through those that are constants."""
        self.facts.references.pop(node, None)
        if found.kind is not Kind.NAME:
            return found
        if not (self.book.covers(found.name) or found.name.startswith((TENSOR, MODULE))):
            return found
        if not found.ported:
            self.facts.references[node] = found.name
        rule = self.book.rules.get(found.name)
        is_constant = rule is not None and rule.signature is None and self.book.covers(found.name)
        value = kinds.RESULTS[rule.returns or "unknown"] if rule and is_constant else found
        is_call = getattr(self.facts.parents[node], "func", None) is node
        return value if not is_call and _is_constant(value) else found

    def _member_of_name(self, node: ast.Attribute, owner: Type) -> Type:
        is_torch = self.book.covers(owner.name)
        if self._is_unbound_method(node, owner):
            return self._named(node, Type(Kind.NAME, MODULE + node.attr))
        if is_torch and node.attr in _MODULE_ATTRIBUTES:
            return self._named(node, kinds.UNKNOWN)
        target = self.project.names.attribute(owner.name, node.attr)
        if target is None or (is_torch and owner.ported):
            return self._named(node, kinds.UNKNOWN)
        if is_torch and owner.name in self.book.rules and not self._is_class_in(owner, node.attr):
            if not self.book.knows(target.name) and target.name not in self.book.namespaces:
                return self._named(node, kinds.UNKNOWN)
        if target.name in self.book.names.float_constants:
            return kinds.FLOAT
        return self._named(node, self.of_target(target))

    def _is_class_in(self, owner: Type, member: str) -> bool:
        """As in `torch.optim.Muon`, whose module has a rule for its use as a value."""
        is_module = owner.name in self.book.namespaces and owner.name.islower()
        return is_module and member[:1].isupper() and not member.isupper()

    def _is_unbound_method(self, node: ast.Attribute, owner: Type) -> bool:
        """As in `nn.Module.cuda(self)`."""
        rule, classes = self.book.rules.get(MODULE + node.attr), self.project.classes
        if rule is None or not (rule.signature and (rule.forms or rule.rename)):
            return False
        if node.attr in self.book.names.cell_names or classes.find_method(owner.name, node.attr):
            return False
        return not owner.ported and classes.is_module_class(owner.name)

    def _imported_by_name(self, node: ast.expr, name: object, is_top: bool = False) -> Type:
        """The module that `import_module("torch.nn")` gives."""
        if not (isinstance(name, str) and name[:1].isidentifier()):
            return kinds.UNKNOWN
        wanted = name.partition(".")[0] if is_top else name
        target = self.project.names.resolve_import(self.facts.module, wanted)
        is_module = self.book.is_namespace(target.name) or not self.book.covers(target.name)
        return self._named(node, self.of_target(target)) if is_module else kinds.UNKNOWN

    # Attributes

    def receiver(self, node: ast.expr) -> Type:
        found = self.infer(node)
        is_open = found.kind in kinds.UNDECIDED and not found.fields
        if is_open and isinstance(node, ast.Name) and not self._is_ported_already():
            used = self.variables.members_used.get(node.id)
            guess = self.receivers.guess_from_use(used, found) if used else None
            if guess:
                found = self.facts.types[node] = guess
        return found

    def _Attribute(self, node: ast.Attribute) -> Type:
        owner = self.receiver(node.value)
        self.facts.uses.pop(node, None)
        if owner.kind is Kind.NAME:
            return self._member_of_name(node, owner)
        self.facts.references.pop(node, None)
        if node.attr in owner.fields:
            return owner.items[owner.fields.index(node.attr)] if owner.items else kinds.DATA
        use = self._use(node, owner, None)
        self.facts.bound_methods.discard(node)
        if use is None:
            if self.receivers.is_bound_method(node, owner) and not self._is_ported_already():
                self.facts.bound_methods.add(node)
                return kinds.UNKNOWN
            return self._plain_attribute(node, owner)
        self.facts.uses[node] = use
        if not use.certain and use.match and use.has(Trait.READS_NO_VALUES):
            declared = kinds.RESULTS[use.match.returns or "unknown"]
            is_torchs = declared.kind is Kind.DTYPE  # which an array's is not
            return kinds.suspecting(kinds.UNKNOWN, "dtype") if is_torchs else declared
        return results.of_use(self.facts, use)

    def _use(self, node: ast.Attribute, owner: Type, call: ast.Call | None) -> Use | None:
        if owner.kind in kinds.UNDECIDED and self._is_ported_already():
            return None
        return self.receivers.use(node, owner, call)

    def _is_ported_already(self) -> bool:
        """In MindSpore's own cells, a tensor of unknown origin has MindSpore's methods."""
        return self.variables.owner is not None and self.project.usage.is_mindspore_class(
            self.variables.owner
        )

    def _plain_attribute(self, node: ast.Attribute, owner: Type) -> Type:
        name, names = node.attr, self.book.names
        if ":" in owner.cls and self.project.classes.defines(owner.cls, name):
            found = self.instance_attribute(owner.cls, name)
            # The class may start it at 0, for code outside the class to fill in.
            is_outside = dotted(node.value) != self.variables.scope.self_name
            is_filled = is_outside and name in self.project.usage.attributes_written
            return kinds.UNKNOWN if is_filled and found.kind in kinds.NUMBERS else found
        of_layer = kinds.RESULTS[names.layer_attributes.get(name, "unknown")]
        if owner.kind is Kind.MODULE:
            return of_layer if name in names.layer_attributes else owner.item or kinds.UNKNOWN
        if owner.kind is Kind.ARRAY and name in names.array_attributes:
            found = kinds.RESULTS[names.array_attributes[name]]
            return found._replace(dtype=owner.dtype) if found.kind is Kind.ARRAY else found
        if (rule := self.book.rules.get(TENSOR + name)) and rule.returns == "device":
            return kinds.DEVICE
        if owner.kind is Kind.ARRAY or owner == kinds.PLAIN:
            return kinds.PLAIN
        return kinds.DATA if of_layer.state and owner.kind in kinds.UNDECIDED else kinds.UNKNOWN

    # Calls

    def _Call(self, node: ast.Call) -> Type:
        func, facts = node.func, self.facts
        facts.uses.pop(node, None)
        facts.callees.pop(node, None)
        owner = self.receiver(func.value) if isinstance(func, ast.Attribute) else None
        given = [self.infer(argument) for argument in node.args]
        for keyword in node.keywords:
            self.infer(keyword.value)
        if owner is None or not isinstance(func, ast.Attribute):
            return self._call(node, self.infer(func))
        if owner.kind is Kind.NAME:
            facts.types[func] = self._member_of_name(func, owner)
            return self._call(node, facts.types[func])
        facts.references.pop(func, None)
        use = self._use(func, owner, node)
        if use is not None:
            facts.uses[node] = use
            self._learn_from(func, use)
            return results.of_use(facts, use)
        return self._call_method(node, func, owner, given)

    def _learn_from(self, func: ast.Attribute, use: Use) -> None:
        """Once `x.size(0)` has run, `x` is a tensor."""
        name = func.value.id if isinstance(func.value, ast.Name) else ""
        known = self.variables.now.get(name)
        if known and known.kind in kinds.UNDECIDED and use.certain and not use.as_module:
            if use.is_tensors and (
                known.kind is Kind.DATA
                or use.has(Trait.SELDOM_ANYONE_ELSES)
                or self.receivers.is_tensors_own(use.member)
            ):
                self.variables.now[name] = kinds.TENSOR

    def _call_method(
        self, node: ast.Call, func: ast.Attribute, owner: Type, given: list[Type]
    ) -> Type:
        if ":" in owner.cls:
            method = self.project.classes.find_method(
                owner.cls, func.attr, is_super_call(func.value)
            )
            if method:
                return self._call_project(node, method)
        if func.attr in _GROWING_METHODS and owner.kind is Kind.LIST and given:
            added = results.iterated(given[-1]) if func.attr == "extend" else given[-1]
            item = kinds.join(owner.item, added) if owner.item else added
            if isinstance(func.value, ast.Name | ast.Attribute):
                self.assign(func.value, owner._replace(item=item, items=()))
            return kinds.NONE
        if func.attr == self.book.names.forward and owner.kind is Kind.MODULE:
            return kinds.DATA
        callee = self.facts.types[func] = self._plain_attribute(func, owner)
        if callee.kind in (Kind.MODULE, Kind.NAME) and func.attr not in ("values", "items", "keys"):
            return self._call(node, callee)
        result = results.of_plain_method(self.book.names, owner, func.attr, given)
        in_model = self.variables.name in self.context.compiled
        may_be_module = owner.kind is Kind.MODULE or (owner.kind is Kind.UNKNOWN and in_model)
        is_child = may_be_module and result.kind is Kind.UNKNOWN
        return (
            kinds.DATA if is_child and any(g.kind in kinds.TENSOR_LIKE for g in given) else result
        )

    def _call(self, node: ast.Call, callee: Type) -> Type:
        if callee.kind is Kind.MODULE:
            return self._call_module(node, callee)
        if callee.kind is not Kind.NAME:
            flag = next((k.value for k in node.keywords if k.arg == IN_PLACE_ARGUMENT), None)
            if (
                flag and not node.args and literal(flag) is not False
            ):  # as in `act_layer(inplace=True)`
                return Type(Kind.MODULE, heads=frozenset({node}))
            if IN_PLACE in callee.suspected and not node.args:  # what a `partial` builds
                return Type(Kind.UNKNOWN, suspected=callee.suspected)
            has_data = any(self.facts.type_of(a).kind in kinds.TENSOR_LIKE for a in node.args)
            in_model = self.variables.name in self.context.compiled
            return kinds.DATA if has_data and in_model else kinds.UNKNOWN
        name = callee.name
        if ":" in name:
            if self.project.classes.get(name):
                return instance_type(self.project, name)
            return self._call_project(node, name)
        if name.rpartition(".")[2] in IMPORTERS and len(node.args) == 1 and not node.keywords:
            return self._imported_by_name(node, literal(node.args[0]), name == "__import__")
        if name == "super" and self.variables.owner:
            return instance_type(self.project, self.variables.owner)
        if node.func in self.facts.references or callee.ported:
            return self._call_torch(node, callee)
        result = results.of_builtin(self.facts, name, node)
        return kinds.suspecting(result, IN_PLACE, asks_for_in_place(node))

    def _call_torch(self, node: ast.Call, callee: Type) -> Type:
        rule = self.book.find(callee.name)
        match = (
            match_call(rule, node.args, node.keywords, self.facts, is_method=False)
            if rule
            else None
        )
        use = Use(callee.name, match)
        if not callee.ported:
            self.facts.uses[node] = use
        result = results.of_use(self.facts, use)
        if use.has(Trait.CHAINS_LAYERS):
            return self._sequential(node, result)
        if result.kind is Kind.MODULE and match and match.flag(IN_PLACE_ARGUMENT) is not False:
            return result._replace(heads=frozenset({node}))
        if result.kind is Kind.MODULE and match and self._may_be_set_in_place(match.bound):
            return kinds.suspecting(result, IN_PLACE)
        if use.has(Trait.HOLDS_LAYERS) and node.args:
            item = kinds.element(self.facts.type_of(node.args[0]))
            return result._replace(item=item if item.kind is Kind.MODULE else kinds.MODULE)
        return result

    def _may_be_set_in_place(self, bound: Bound) -> bool:
        is_set_later = IN_PLACE_ARGUMENT in self.project.usage.attributes_written
        return IN_PLACE_ARGUMENT in bound.signature.names and (is_set_later or bound.dynamic)

    def _sequential(self, node: ast.Call, result: Type) -> Type:
        """Its input reaches each layer up to the first that makes a new tensor."""
        given = [
            self.facts.type_of(getattr(a, "value", a) if isinstance(a, ast.Starred) else a)
            for a in node.args
        ]
        inner = frozenset[ast.Call]().union(*(t.heads | kinds.element(t).heads for t in given))
        result = result._replace(item=Type(Kind.MODULE, heads=inner, passes_input=bool(inner)))
        heads: frozenset[ast.Call] = frozenset()
        for argument in node.args:
            layer = self.facts.type_of(argument)
            heads |= layer.heads
            result = kinds.suspecting(result, IN_PLACE, IN_PLACE in layer.suspected)
            if not (layer.passes_input or layer.heads):
                return result._replace(heads=heads)
        return result._replace(heads=heads, passes_input=True)

    def _call_module(self, node: ast.Call, module: Type) -> Type:
        if ":" in module.cls:
            forward = self.project.classes.find_method(module.cls, self.book.names.forward)
            result = self._call_project(node, forward) if forward else kinds.DATA
            is_useful = result.kind in kinds.SEQUENCES | {Kind.TENSOR}
            return (
                result
                if is_useful and module.cls not in self.project.classes.descendants
                else kinds.DATA
            )
        rule = self.book.rules.get(module.cls)
        is_base = module.cls == self.book.names.module_class
        if rule is None or module.item or is_base or module.passes_input:
            first = self.facts.type_of(node.args[0]) if node.args else kinds.DATA
            return first if module.passes_input and first.kind is Kind.TENSOR else kinds.DATA
        result = kinds.RESULTS[rule.returns or "tensor"]
        return result if result.kind is Kind.TENSOR else kinds.DATA

    def _call_project(self, node: ast.Call, name: str) -> Type:
        function = self.project.function(name)
        if function is None:
            return kinds.UNKNOWN
        self.facts.callees[node] = name
        for parameter, argument in zip(function.parameters, node.args):
            if self.facts.type_of(argument).kind is Kind.TENSOR:
                self.given_tensors.add((name, parameter))
        for parameter, argument in zip(function.parameters, node.args):
            if function.only_returns(parameter):
                return self.facts.type_of(argument)
        return self.function_result(name)

    # Operators and displays

    def _BinOp(self, node: ast.BinOp) -> Type:
        chain = [node]  # a loop, since sums of many terms nest deeply
        while isinstance(chain[-1].left, ast.BinOp):
            chain.append(chain[-1].left)
        result = self.infer(chain[-1].left)
        for step in reversed(chain):
            result = results.binary(step, result, self.infer(step.right))
            self.facts.types[step] = result
        return result

    def _UnaryOp(self, node: ast.UnaryOp) -> Type:
        operand = self.infer(node.operand)
        if isinstance(node.op, ast.Not):
            return kinds.BOOL
        return Type(operand.kind, dtype=operand.dtype, sort=operand.sort)

    def _BoolOp(self, node: ast.BoolOp) -> Type:
        *leading, last = map(self.infer, node.values)
        if isinstance(node.op, ast.Or):
            leading = [v._replace(optional=False) for v in leading if v.kind is not Kind.NONE]
        return as_value(kinds.join_all([*leading, last]))

    def _Compare(self, node: ast.Compare) -> Type:
        return results.comparison(node, [self.infer(n) for n in (node.left, *node.comparators)])

    def _IfExp(self, node: ast.IfExp) -> Type:
        self.infer(node.test)
        before = self.variables.now
        self.variables.now = {**before, **narrowed(self.facts, self.variables.now, node.test, True)}
        body = self.infer(node.body)
        self.variables.now = {**before, **narrowed(self.facts, before, node.test, False)}
        orelse = self.infer(node.orelse)
        self.variables.now = before
        return as_value(kinds.join(body, orelse))

    def _Subscript(self, node: ast.Subscript) -> Type:
        container = self.infer(node.value)
        index = self.infer(node.slice)
        if container.name == "sys.modules" and isinstance(node.ctx, ast.Load):
            return self._imported_by_name(node, literal(node.slice))
        is_masked = any(
            i.kind in kinds.TENSOR_LIKE and i.dtype == "bool" for i in (index, *index.items)
        )
        return kinds.suspecting(self._item(node, container), "masked", is_masked)

    def _item(self, node: ast.Subscript, container: Type) -> Type:
        if container.kind is Kind.DATA and self.facts.has_axes(node.slice):
            self.facts.types[node.value] = kinds.TENSOR
            if isinstance(node.value, ast.Name) and node.value.id in self.variables.now:
                self.variables.now[node.value.id] = kinds.TENSOR
            return kinds.TENSOR
        return results.indexed(container, node.slice)

    def _Starred(self, node: ast.Starred) -> Type:
        self.infer(node.value)
        return kinds.UNKNOWN

    def _Tuple(self, node: ast.Tuple | ast.List) -> Type:
        kind = Kind.TUPLE if isinstance(node, ast.Tuple) else Kind.LIST
        items = [as_value(self.infer(item)) for item in node.elts]
        starred = [item for item in node.elts if isinstance(item, ast.Starred)]
        if not starred:
            return kinds.sequence(kind, items)
        items = [known for known, item in zip(items, node.elts) if item not in starred]
        items += [results.iterated(self.facts.type_of(item.value)) for item in starred]
        return Type(kind, item=kinds.join_all(items))

    _List = _Tuple

    def _Dict(self, node: ast.Dict) -> Type:
        for key in filter(None, node.keys):
            self.infer(key)
        values = [as_value(self.infer(value)) for value in node.values]
        if None in node.keys:
            return Type(Kind.DICT, item=kinds.UNKNOWN)
        return Type(Kind.DICT, item=kinds.join_all(values) if values else None)

    def _ListComp(self, node: Comprehension) -> Type:
        before, ever = self.variables.now, dict(self.variables.ever)
        self.variables.now = dict(before)
        for generator in node.generators:
            self.assign(generator.target, results.iterated(self.infer(generator.iter)))
            for condition in generator.ifs:
                self.infer(condition)
                self.variables.now.update(narrowed(self.facts, self.variables.now, condition, True))
        if isinstance(node, ast.DictComp):
            self.infer(node.key)
            result = Type(Kind.DICT, item=as_value(self.infer(node.value)))
        else:
            result = Type(Kind.LIST, item=as_value(self.infer(node.elt)))
        self.variables.now = before
        self.variables.ever.update(ever)
        return result

    _SetComp = _DictComp = _GeneratorExp = _ListComp

    def _NamedExpr(self, node: ast.NamedExpr) -> Type:
        value = self.infer(node.value)
        self.assign(node.target, value)
        return value

    def _Lambda(self, node: ast.Lambda) -> Type:
        self.define_lambda(node)
        return kinds.suspecting(kinds.OBJECT, IN_PLACE, asks_for_in_place(node.body))


_HANDLERS: dict[type, Callable[[ExpressionTypes, Any], Type]] = {
    sort: getattr(ExpressionTypes, f"_{sort.__name__}", ExpressionTypes._other)
    for sort in ast.expr.__subclasses__()
}


def _is_constant(value: Type) -> bool:
    return value.kind is Kind.FLOAT or (value.kind is Kind.DTYPE and bool(value.dtype))


def as_value(value: Type) -> Type:
    """A torch name is rewritten where it is stored, and not again where it is read."""
    return value._replace(ported=True) if value.kind is Kind.NAME else value

"""What the analysis found out about one file."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.context import Context
from ms_port.transpiler.analysis.hazards import Hazards
from ms_port.transpiler.flow.liveness import Liveness
from ms_port.transpiler.flow.scopes import Scopes
from ms_port.transpiler.kinds import Type
from ms_port.transpiler.rulebook.matching import Match, match_call
from ms_port.transpiler.rulebook.model import IN_PLACE_ARGUMENT, MODULE, TENSOR
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.source.python_file import Source
from ms_port.transpiler.syntax import (
    Function,
    ScopeNode,
    is_in_place_name,
    walk,
)

_Node = TypeVar("_Node", bound=ast.AST)


@dataclass
class Use:
    """A call of a torch function or method, or a read of a Tensor or Module attribute."""

    name: str  # "torch.cat", "Tensor.add_", "Module.eval"
    match: Match | None  # None if the name has no rule
    receiver: ast.expr | None = None
    certain: bool = True  # False if the receiver may be something else
    may_be_overridden: bool = False  # by a module class of the project
    as_module: Use | None = None  # what it means if this receiver turns out to be a module

    @property
    def member(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def is_modules(self) -> bool:
        return self.name.startswith(MODULE)

    @property
    def is_tensors(self) -> bool:
        return self.name.startswith(TENSOR)

    def has(self, trait: Trait) -> bool:
        return self.match is not None and trait in self.match.rule.traits

    @property
    def subject(self) -> ast.expr | None:
        """The receiver, or else the first argument."""
        if self.receiver or not self.match:
            return self.receiver
        bound = self.match.bound
        first = bound.signature.positional[:1] or ("*",)
        given = bound.arguments.get(first[0])
        if first == ("*",):
            return given.elts[0] if isinstance(given, ast.Tuple) and given.elts else None
        return given

    @property
    def is_in_place(self) -> bool:
        """Whether the rule gives a value that the converter has to store in the subject."""
        match = self.match
        if match is None or match.problem or match.rule.writes or match.rule.is_class:
            return False
        if self.is_modules or not self.subject:
            return False
        is_own_rule = is_in_place_name(match.rule.name)
        if is_own_rule and (self.has(Trait.ASKS_FOR_GRADIENTS) or self.name.count(".") > 1):
            return False
        return is_in_place_name(self.name) or match.flag(IN_PLACE_ARGUMENT) is not False


@dataclass
class Facts:
    context: Context
    source: Source
    module: str
    types: dict[ast.expr, Type] = field(default_factory=dict)
    # Names and attributes that spell a torch name, prefixes such as the `nn` of `nn.ReLU` included
    references: dict[ast.expr, str] = field(default_factory=dict)
    uses: dict[ast.expr, Use] = field(default_factory=dict)
    # Calls of the project's own functions, and of modules whose `forward` is known
    callees: dict[ast.Call, str] = field(default_factory=dict)
    names: dict[ast.AST, str] = field(default_factory=dict)  # of functions and classes
    bound_methods: set[ast.Attribute] = field(default_factory=set)  # read, and not called
    cell_classes: set[ast.ClassDef] = field(default_factory=set)
    # Imports, and assignments such as `F = nn.functional`, that bind a torch name
    torch_bindings: dict[ast.alias | ast.Assign, str] = field(default_factory=dict)
    covered_imports: set[ast.alias] = field(default_factory=set)  # of part of another library
    _liveness: dict[ScopeNode, Liveness] = field(default_factory=dict)

    def type_of(self, node: ast.expr) -> Type:
        return self.types.get(node, kinds.UNKNOWN)

    def has_text(self, key: ast.expr) -> bool:
        """Whether a subscript is a string or holds one, as only a dict's key can."""
        entries = key.elts if isinstance(key, ast.Tuple) else [key]
        return any(self.type_of(entry).kind is kinds.Kind.STR for entry in entries)

    def has_axes(self, key: ast.expr) -> bool:
        """Whether a subscript indexes several axes, as only a tensor's or an array's does."""
        return isinstance(key, ast.Tuple) and not self.has_text(key)

    @cached_property
    def compiled_nodes(self) -> list[ast.AST]:
        """All that is in the bodies of compiled functions, once each."""
        lines = (line for function in self.compiled_functions for line in function.body)
        return list(dict.fromkeys(node for line in lines for node in walk(line)))

    @cached_property
    def hazards(self) -> Hazards:
        return Hazards(self)

    def shows(self, test: str, *operands: ast.expr) -> bool:
        return bool(getattr(self.hazards, test)(*operands))

    @cached_property
    def scopes(self) -> Scopes:
        return Scopes(self.source.tree)

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return self.scopes.parents

    def has(self, node: ast.AST, trait: Trait) -> bool:
        """Whether the node uses a name whose rule has the trait."""
        use = self.uses.get(node) if isinstance(node, ast.expr) else None
        return use is not None and use.has(trait)

    @cached_property
    def nodes(self) -> dict[type, list[ast.AST]]:
        found: dict[type, list[ast.AST]] = {}
        for node in self.parents:
            found.setdefault(type(node), []).append(node)
        return found

    def all(self, *classes: type[_Node]) -> list[_Node]:
        """Every node of these classes, in no useful order."""
        return [node for cls in classes for node in self.nodes.get(cls, ())]  # type: ignore[misc]

    @cached_property
    def names_read(self) -> set[str]:
        return {name.id for name in self.all(ast.Name) if isinstance(name.ctx, ast.Load)}

    @cached_property
    def plain_names_read(self) -> set[str]:
        """The names that are read somewhere without being traced to torch."""
        loads = (name for name in self.all(ast.Name) if isinstance(name.ctx, ast.Load))
        return {name.id for name in loads if name not in self.references}

    def liveness(self, scope: ScopeNode) -> Liveness:
        if scope not in self._liveness:
            self._liveness[scope] = Liveness(self.scopes[scope])
        return self._liveness[scope]

    def code_of(self, function: Function) -> list[ast.expr | ast.stmt]:
        """Its expressions and statements in order, apart from those of inner functions."""
        return [n for n in self.scopes[function].nodes if isinstance(n, (ast.expr, ast.stmt))]

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def statement_of(self, node: ast.AST) -> ast.stmt:
        return next(n for n in (node, *self.ancestors(node)) if isinstance(n, ast.stmt))

    def scope_of(self, node: ast.AST) -> ScopeNode:
        """The innermost function, lambda, class or module whose body holds the node."""
        for above in self.ancestors(node):
            if isinstance(above, ScopeNode):
                body = above.body if isinstance(above.body, list) else [above.body]
                if isinstance(node, ast.stmt) or node in body:
                    return above
            node = above
        return self.source.tree

    def is_compiled(self, node: ast.AST) -> bool:
        """Whether GRAPH mode compiles the node, and the port has to be valid there."""
        if self.context.options.mode != "graph":
            return False
        if self.context.training.is_in_forward_pass(self.module, getattr(node, "lineno", 0)):
            return True
        return self.is_in_model(node)

    @cached_property
    def compiled_functions(self) -> list[ast.FunctionDef]:
        return [node for node in self.all(ast.FunctionDef) if self.is_compiled(node.body[0])]

    def is_in_model(self, node: ast.AST) -> bool:
        """Whether some module's `forward` may run the node."""
        compiled = self.context.compiled
        scope = self.scope_of(node)
        while not isinstance(scope, ast.Module | ast.ClassDef):
            if self.names.get(scope) in compiled:
                return True
            scope = self.scope_of(scope)
        return False

    def is_in_cell(self, node: ast.AST) -> bool:
        """Whether a graph may run the node, or use a value that a module class stores."""
        return self.is_in_model(node) or not self.cell_classes.isdisjoint(self.ancestors(node))

    def no_grad_around(self, node: ast.AST) -> ast.With | Function | None:
        """The innermost block or decorated function that switches gradients off."""
        for above in self.ancestors(node):
            if isinstance(above, ast.With) and node in above.body:
                if any(self.stops_gradients(item.context_expr) for item in above.items):
                    return above
            elif isinstance(above, Function):
                return above if any(map(self.stops_gradients, above.decorator_list)) else None
            node = above
        return None

    def stops_gradients(self, manager: ast.expr) -> bool:
        return self.allows_gradients(manager) is False

    def allows_gradients(self, manager: ast.expr) -> bool | None:
        """For a context manager or a decorator. None if it is no switch, or no constant one."""
        use = self.uses.get(manager)
        match = use.match if use else None
        if rule := self.context.book.rules.get(self.references.get(manager, "")):
            match = match_call(rule, [], [], self, is_method=False)
        switch = match.rule.gradients if match else None
        return match.conditions.holds(switch) if match and switch else None

"""Walks a file's statements once, in the order they run, and collects its facts."""

from __future__ import annotations

import ast

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.context import Context
from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.analysis.types import results
from ms_port.transpiler.analysis.types.declarations import annotated, narrowed
from ms_port.transpiler.analysis.types.expressions import ExpressionTypes, as_value
from ms_port.transpiler.analysis.types.externals import instance_type
from ms_port.transpiler.analysis.types.variables import State, Variables, merge
from ms_port.transpiler.index.project import Target
from ms_port.transpiler.index.summarise import imported_name
from ms_port.transpiler.kinds import Kind, Type
from ms_port.transpiler.rulebook.book import is_torch_name
from ms_port.transpiler.source.python_file import Source
from ms_port.transpiler.syntax import (
    Function,
    children,
    defaults,
    dotted,
    literal,
    parameters,
    takes_self,
)

_MAX_LOOP_PASSES = 3
_MAX_CALL_DEPTH = 8
_EXITS = (ast.Return, ast.Raise)

_Body = Function | ast.Lambda


def analyse(context: Context, source: Source, module: str) -> Facts:
    facts = Facts(context, source, module)
    _Inference(facts).run()
    return facts


class _Inference(ExpressionTypes):
    def __init__(self, facts: Facts) -> None:
        super().__init__(facts)
        self.scope = Variables(facts.source.tree, f"{facts.module}:", None)
        # A body is read after the scope around it, whose names it may use before they are bound.
        self._waiting: dict[_Body, Variables] = {}
        self._definitions: dict[str, _Body] = {}
        self._results: dict[_Body, Type] = {}
        self._attributes: dict[tuple[str, str], Type] = {}
        self._depth = 0

    def run(self) -> None:
        self._block(self.facts.source.tree.body)
        self.scope.is_finished = True
        # Methods first: their calls show what the file's functions are given.
        for node in [n for n, outer in self._waiting.items() if outer.owner]:
            if node in self._waiting:
                self._read_body(node)
        while self._waiting:
            self._read_body(next(iter(self._waiting)))

    # Functions and classes

    def _qualified(self, name: str) -> str:
        return self.scope.name + ("" if self.scope.name.endswith(":") else ".") + name

    def _FunctionDef(self, node: Function) -> None:
        annotations = [node.returns, *(arg.annotation for arg in parameters(node.args))]
        for part in (*node.decorator_list, *defaults(node.args).values(), *annotations):
            if part:
                self.infer(part)
        self._type_parameters(node)
        name = self.facts.names[node] = self._qualified(node.name)
        self._waiting[node], self._definitions[name] = self.scope, node
        self.scope.bind(node.name, Type(Kind.NAME, name))

    _AsyncFunctionDef = _FunctionDef

    def _type_parameters(self, node: Function | ast.ClassDef) -> None:
        for parameter in getattr(node, "type_params", ()):
            self._statement(parameter)

    def define_lambda(self, node: ast.Lambda) -> None:
        for default in defaults(node.args).values():
            self.infer(default)
        self._waiting[node] = self.scope

    def _ClassDef(self, node: ast.ClassDef) -> None:
        for part in (*node.decorator_list, *(keyword.value for keyword in node.keywords)):
            self.infer(part)
        self._type_parameters(node)
        bases = [self.infer(base).name for base in node.bases]
        name = self.facts.names[node] = self._qualified(node.name)
        if name in self.project.cell_classes or any(map(self.project.is_module_class, bases)):
            self.facts.cell_classes.add(node)
        outer, self.scope = self.scope, Variables(node, name, self.scope)
        self.scope.owner = name
        self._block(node.body)
        self.scope = outer
        self.scope.bind(node.name, Type(Kind.NAME, name))

    def _read_body(self, node: _Body) -> None:
        outer, caller = self._waiting.pop(node), self.scope
        self.scope = scope = Variables(node, self.facts.names.get(node, outer.name), outer)
        self._depth += 1
        self._bind_parameters(node, outer)
        if isinstance(node, ast.Lambda):
            self.infer(node.body)
        else:
            self._block(node.body)
            declared = annotated(self.facts, node.returns) if node.returns else kinds.UNKNOWN
            found = kinds.join_all(scope.returns)
            self._results[node] = (
                declared if found.kind in kinds.UNDECIDED and node.returns else found
            )
        scope.is_finished = True
        self._depth -= 1
        self.scope = caller

    def _bind_parameters(self, node: _Body, outer: Variables) -> None:
        scope, arguments = self.scope, parameters(node.args)
        if isinstance(outer.node, ast.ClassDef) and isinstance(node, Function) and takes_self(node):
            scope.self_name = arguments.pop(0).arg
            own = instance_type(self.project, outer.name)
            is_cell = outer.node in self.facts.cell_classes
            scope.bind(scope.self_name, own._replace(kind=Kind.MODULE) if is_cell else own)
        known = isinstance(node, Function) and scope.name in self.context.calls.functions
        given = defaults(node.args)
        for arg in arguments:
            value = annotated(self.facts, arg.annotation) if arg.annotation else kinds.UNKNOWN
            if value.kind is Kind.UNKNOWN and known:
                value = self.context.hints.parameter(
                    scope.name, arg.arg, gets_tensor=(scope.name, arg.arg) in self.given_tensors
                )
            elif value.kind is Kind.BOOL and known:
                if self.context.hints.may_get(scope.name, arg.arg, [Kind.INT]):
                    value = kinds.join(value, kinds.INT)  # as `bias=1`, which native layers refuse
            if arg in (node.args.vararg, node.args.kwarg):
                item = value if value.kind is Kind.DATA or arg.annotation else kinds.UNKNOWN
                value = Type(Kind.TUPLE if arg is node.args.vararg else Kind.DICT, item=item)
            elif literal(given.get(arg.arg, arg)) is None:
                value = value._replace(optional=True)
            default = given.get(arg.arg)
            if heads := default and self.facts.type_of(default).heads:
                value = value._replace(heads=value.heads | heads, passes_input=True)
            scope.bind(arg.arg, value)

    def _read_early(self, name: str) -> _Body | None:
        """Read one of this file's functions now, if all that it can see is already known."""
        node = self._definitions.get(name)
        if node in self._waiting and self._depth < _MAX_CALL_DEPTH:
            outer: Variables | None = self._waiting[node]
            while outer and isinstance(outer.node, ast.ClassDef):
                outer = outer.outer
            if outer and outer.is_finished:
                self._read_body(node)
        return node if node in self._results else None

    def function_result(self, name: str) -> Type:
        node = self._read_early(name)
        if node is None:
            return self.context.hints.result(name)
        result = self._results[node]
        return kinds.UNKNOWN if result.kind is Kind.NONE else as_value(result)

    def instance_attribute(self, cls: str, name: str) -> Type:
        project, hinted = self.project, self.context.hints.attribute(cls, name)
        if hinted.state:
            return hinted
        for ancestor in project.ancestors(cls):
            self._read_early(f"{ancestor}.__init__")
            found = self._attributes.get((ancestor, name))
            if found is None:
                continue
            if project.is_set_after_init(ancestor, name) and not (found.state or found.heads):
                found = kinds.join(found, hinted) if hinted.kind is not found.kind else found
            return kinds.UNKNOWN if found.kind is Kind.NONE else found
        return hinted

    # Assignment

    def assign(self, target: ast.expr, value: Type) -> None:
        value = as_value(value)
        if isinstance(target, ast.Name):
            self.scope.bind(target.id, value)
        elif isinstance(target, ast.Tuple | ast.List):
            is_exact = len(value.items) == len(target.elts)
            for position, part in enumerate(target.elts):
                item = value.items[position] if is_exact else results.iterated(value)
                if isinstance(part, ast.Starred):
                    self.assign(part.value, Type(Kind.LIST, item=results.iterated(value)))
                else:
                    self.assign(part, item)
        else:
            self.infer(target)
            if isinstance(target, ast.Attribute) and dotted(target.value) == self.scope.self_name:
                self._set_attribute(target.attr, value)
            elif isinstance(target, ast.Subscript) and isinstance(target.value, ast.Name):
                known = self.facts.type_of(target.value)
                if known.kind in (Kind.LIST, Kind.DICT) and target.value.id in self.scope.now:
                    item = kinds.join(known.item, value) if known.item else value
                    self.scope.bind(target.value.id, known._replace(item=item, items=()))

    def _set_attribute(self, name: str, value: Type) -> None:
        if self.scope.owner and self.scope.name.endswith(".__init__"):
            key = (self.scope.owner, name)
            known = self._attributes.get(key)
            self._attributes[key] = kinds.join(known, value) if known else value

    def _Assign(self, node: ast.Assign) -> None:
        value = self.infer(node.value)
        is_alias = len(node.targets) == 1 and isinstance(node.targets[0], ast.Name)
        if is_alias and node.value in self.facts.references:
            if self.project.is_torch_namespace(value.name) and self.scope.owner != self.scope.name:
                self.facts.torch_bindings[node] = value.name
                self.scope.bind(dotted(node.targets[0]) or "", value)
                return
        for target in node.targets:
            self.assign(target, value)

    def _AnnAssign(self, node: ast.AnnAssign) -> None:
        self.infer(node.annotation)
        if node.value:
            value = self.infer(node.value)
            is_vague = value.kind in kinds.UNDECIDED
            declared = annotated(self.facts, node.annotation) if is_vague else kinds.UNKNOWN
            self.assign(node.target, value if declared.kind is Kind.UNKNOWN else declared)

    def _AugAssign(self, node: ast.AugAssign) -> None:
        before, operand = self.receiver(node.target), self.infer(node.value)
        if isinstance(node.target, ast.Name):
            is_kept = before.kind in (Kind.TENSOR, Kind.MODULE, Kind.ARRAY)
            after = before if is_kept else results.arithmetic(node.op, before, operand)
            self.scope.bind(node.target.id, after)

    def _Import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                bound = alias.asname or alias.name.partition(".")[0]
                spelled = alias.name if alias.asname else bound
            else:
                bound = alias.asname or alias.name
                spelled = imported_name(node, None if bound == "*" else alias.name)
            if bound == "*":
                target = Target(self.project.star_source(self.facts.module, spelled))
            else:
                target = self.project.resolve_import(self.facts.module, spelled)
            if is_torch_name(target.name) and not target.through_variable:
                self.facts.torch_bindings[alias] = target.name
            if bound == "*":
                self.scope.stars.append(target.name)
            else:
                self.scope.bind(bound, self.of_target(target))

    _ImportFrom = _Import

    # Control flow

    def _block(self, body: list[ast.stmt]) -> None:
        for statement in body:
            getattr(self, f"_{type(statement).__name__}", self._statement)(statement)

    def _statement(self, node: ast.AST) -> None:
        for child in children(node):
            if isinstance(child, ast.expr):
                self.infer(child)
            elif isinstance(child, ast.stmt):
                self._block([child])
            else:
                name = getattr(child, "name", None)  # of an exception, or a captured pattern
                if isinstance(name, str):
                    self.scope.bind(name, kinds.UNKNOWN)
                self._statement(child)

    def _Return(self, node: ast.Return) -> None:
        self.scope.returns.append(self.infer(node.value) if node.value else kinds.NONE)

    def _Assert(self, node: ast.Assert) -> None:
        self._statement(node)
        self.scope.now.update(narrowed(self.facts, self.scope.now, node.test, True))

    def _branch(self, start: State, body: list[ast.stmt]) -> State | None:
        self.scope.now = dict(start)
        self._block(body)
        return None if body and isinstance(body[-1], _EXITS) else self.scope.now

    def _meet(self, start: State, ends: list[State | None]) -> None:
        reached = [end for end in ends if end is not None] or [start]
        self.scope.now = reached[0]
        for end in reached[1:]:
            self.scope.now = merge(self.scope.now, end)

    def _If(self, node: ast.If) -> None:
        self.infer(node.test)
        start = self.scope.now
        starts = [
            {**start, **narrowed(self.facts, self.scope.now, node.test, outcome)}
            for outcome in (True, False)
        ]
        self._meet(start, list(map(self._branch, starts, (node.body, node.orelse))))

    def _Try(self, node: ast.Try) -> None:
        start = self.scope.now
        ends = [self._branch(start, [*node.body, *node.orelse])]
        failed = merge(start, self.scope.now)
        for handler in node.handlers:
            if handler.type:
                self.infer(handler.type)
            caught = {handler.name: kinds.OBJECT} if handler.name else {}
            ends.append(self._branch({**failed, **caught}, handler.body))
        self._meet(start, ends)
        self._block(node.finalbody)

    _TryStar = _Try

    def _With(self, node: ast.With | ast.AsyncWith) -> None:
        for item in node.items:
            manager = self.infer(item.context_expr)
            if item.optional_vars:
                self.assign(
                    item.optional_vars, manager if not manager.name.count(":") else kinds.UNKNOWN
                )
        self._block(node.body)

    _AsyncWith = _With

    def _For(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        scope = self.scope
        item = None if isinstance(node, ast.While) else results.iterated(self.infer(node.iter))
        for _ in range(_MAX_LOOP_PASSES):
            start, scope.now = scope.now, dict(scope.now)
            if isinstance(node, ast.While):
                self.infer(node.test)
            else:
                self.assign(node.target, item or kinds.UNKNOWN)
            self._block(node.body)
            scope.now = merge(start, scope.now)
            if all(
                start[name] == value if name in start else name not in scope.missed
                for name, value in scope.now.items()
            ):
                break
        self._block(node.orelse)

    _AsyncFor = _While = _For

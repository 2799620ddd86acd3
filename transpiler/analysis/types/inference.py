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
from ms_port.transpiler.flow.scopes import bound, bound_name
from ms_port.transpiler.flow.walker import Flow
from ms_port.transpiler.index.resolver import Target
from ms_port.transpiler.index.summarise import imported_name
from ms_port.transpiler.kinds import Kind, Type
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

_MAX_CALL_DEPTH = 8

_Body = Function | ast.Lambda


def analyse(context: Context, source: Source, module: str) -> Facts:
    facts = Facts(context, source, module)
    _Inference(facts).run()
    return facts


class _Inference(ExpressionTypes):
    def __init__(self, facts: Facts) -> None:
        super().__init__(facts)
        self.variables = Variables(facts, facts.scopes.top, None)
        # A body is read after the scope around it, whose names it may use before they are bound.
        self._waiting: dict[_Body, Variables] = {}
        self._definitions: dict[str, _Body] = {}
        self._results: dict[_Body, Type] = {}
        self._attributes: dict[tuple[str, str], Type] = {}
        self._depth = 0

    def run(self) -> None:
        _TypeFlow(self).run(self.facts.source.tree.body)
        self.variables.is_finished = True
        # Methods first: their calls show what the file's functions are given.
        for node in [n for n, outer in self._waiting.items() if outer.owner]:
            if node in self._waiting:
                self._read_body(node)
        while self._waiting:
            self._read_body(next(iter(self._waiting)))

    # Functions and classes

    def _FunctionDef(self, node: Function) -> None:
        annotations = [node.returns, *(arg.annotation for arg in parameters(node.args))]
        for part in (*node.decorator_list, *defaults(node.args).values(), *annotations):
            if part:
                self.infer(part)
        self._type_parameters(node)
        name = self.facts.names[node] = f"{self.facts.module}:{self.facts.scopes[node].name}"
        self._waiting[node], self._definitions[name] = self.variables, node
        self.variables.bind(node.name, Type(Kind.NAME, name))

    _AsyncFunctionDef = _FunctionDef

    def _type_parameters(self, node: Function | ast.ClassDef) -> None:
        for parameter in getattr(node, "type_params", ()):
            self.step(parameter)

    def define_lambda(self, node: ast.Lambda) -> None:
        for default in defaults(node.args).values():
            self.infer(default)
        self._waiting[node] = self.variables

    def _ClassDef(self, node: ast.ClassDef) -> None:
        for part in (*node.decorator_list, *(keyword.value for keyword in node.keywords)):
            self.infer(part)
        self._type_parameters(node)
        bases = [self.infer(base).name for base in node.bases]
        name = self.facts.names[node] = f"{self.facts.module}:{self.facts.scopes[node].name}"
        if name in self.project.classes.cells or any(
            map(self.project.classes.is_module_class, bases)
        ):
            self.facts.cell_classes.add(node)
        outer, self.variables = (
            self.variables,
            Variables(self.facts, self.facts.scopes[node], self.variables),
        )
        _TypeFlow(self).run(node.body)
        self.variables = outer
        self.variables.bind(node.name, Type(Kind.NAME, name))

    def _read_body(self, node: _Body) -> None:
        outer, caller = self._waiting.pop(node), self.variables
        self.variables = scope = Variables(self.facts, self.facts.scopes[node], outer)
        self._depth += 1
        self._bind_parameters(node, outer)
        if isinstance(node, ast.Lambda):
            self.infer(node.body)
        else:
            _TypeFlow(self).run(node.body)
            declared = annotated(self.facts, node.returns) if node.returns else kinds.UNKNOWN
            found = kinds.join_all(scope.returns)
            self._results[node] = (
                declared if found.kind in kinds.UNDECIDED and node.returns else found
            )
        scope.is_finished = True
        self._depth -= 1
        self.variables = caller

    def _bind_parameters(self, node: _Body, outer: Variables) -> None:
        scope, arguments = self.variables, parameters(node.args)
        if outer.scope.is_class and isinstance(node, Function) and takes_self(node):
            own = instance_type(self.project, outer.name)
            is_cell = outer.scope.node in self.facts.cell_classes
            scope.bind(arguments.pop(0).arg, own._replace(kind=Kind.MODULE) if is_cell else own)
        known = isinstance(node, Function) and scope.name in self.context.calls.functions
        given = defaults(node.args)
        for arg in arguments:
            value = annotated(self.facts, arg.annotation) if arg.annotation else kinds.UNKNOWN
            if value.kind is Kind.UNKNOWN and known:
                value = self.context.hints.parameter(
                    scope.name,
                    arg.arg,
                    is_compiled=scope.name in self.context.compiled,
                    gets_tensor=(scope.name, arg.arg) in self.given_tensors,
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
            around = self._waiting[node]
            outer = around.enclosing if around.scope.is_class else around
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
        for ancestor in project.classes.ancestors(cls):
            self._read_early(f"{ancestor}.__init__")
            found = self._attributes.get((ancestor, name))
            if found is None:
                continue
            if project.classes.is_set_after_init(ancestor, name) and not (
                found.state or found.heads
            ):
                found = kinds.join(found, hinted) if hinted.kind is not found.kind else found
            return kinds.UNKNOWN if found.kind is Kind.NONE else found
        return hinted

    # Assignment

    def assign(self, target: ast.expr, value: Type) -> None:
        value = as_value(value)
        if isinstance(target, ast.Name):
            self.variables.bind(target.id, value)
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
            if (
                isinstance(target, ast.Attribute)
                and dotted(target.value) == self.variables.scope.self_name
            ):
                self._set_attribute(target.attr, value)
            elif isinstance(target, ast.Subscript) and isinstance(target.value, ast.Name):
                known = self.facts.type_of(target.value)
                if known.kind in (Kind.LIST, Kind.DICT) and target.value.id in self.variables.now:
                    item = kinds.join(known.item, value) if known.item else value
                    self.variables.bind(target.value.id, known._replace(item=item, items=()))

    def _set_attribute(self, name: str, value: Type) -> None:
        if self.variables.owner and self.variables.name.endswith(".__init__"):
            key = (self.variables.owner, name)
            known = self._attributes.get(key)
            self._attributes[key] = kinds.join(known, value) if known else value

    def _Assign(self, node: ast.Assign) -> None:
        value = self.infer(node.value)
        is_alias = len(node.targets) == 1 and isinstance(node.targets[0], ast.Name)
        if is_alias and node.value in self.facts.references:
            if self.project.book.is_namespace(value.name) and not self.variables.scope.is_class:
                self.facts.torch_bindings[node] = value.name
                self.variables.bind(dotted(node.targets[0]) or "", value)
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
            self.variables.bind(node.target.id, after)

    def _Import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            name = bound_name(alias)
            if isinstance(node, ast.Import):
                spelled = alias.name if alias.asname else name
            else:
                spelled = imported_name(node, None if name == "*" else alias.name)
            if name == "*":
                target = Target(self.project.names.star_source(self.facts.module, spelled))
            else:
                target = self.project.names.resolve_import(self.facts.module, spelled)
            if self.book.covers(target.name) and not target.through_variable:
                self.facts.torch_bindings[alias] = target.name
            elif isinstance(node, ast.Import) and self._is_part(alias.name, target):
                # `import safetensors.torch` binds a library of which rules replace only a part.
                self.facts.covered_imports.add(alias)
            if name == "*":
                self.variables.stars.append(target.name)
            else:
                self.variables.bind(name, self.of_target(target))

    _ImportFrom = _Import

    def _is_part(self, module: str, package: Target) -> bool:
        return ":" not in package.name and self.book.covers(module)

    def step(self, statement: ast.AST) -> None:
        handler = getattr(self, f"_{type(statement).__name__}", None)
        if handler:
            handler(statement)
            return
        for child in children(statement):
            if isinstance(child, ast.expr):
                self.infer(child)
            else:
                if isinstance(name := getattr(child, "name", None), str):  # a captured pattern
                    self.variables.bind(name, kinds.UNKNOWN)
                self.step(child)

    def _Return(self, node: ast.Return) -> None:
        self.variables.returns.append(self.infer(node.value) if node.value else kinds.NONE)


class _TypeFlow(Flow[State]):
    """The types of one scope's variables along its control flow."""

    most_rounds = 3

    def __init__(self, inference: _Inference) -> None:
        self._inference, self._variables = inference, inference.variables
        super().__init__(self._variables.now)

    @property
    def state(self) -> State:
        return self._variables.now

    @state.setter
    def state(self, state: State) -> None:
        self._variables.now = state

    def join(self, states: list[State]) -> State:
        return merge(states)

    def copy(self, state: State) -> State:
        return dict(state)

    def is_settled(self, before: State, after: State) -> bool:
        return all(
            before[name] == value if name in before else name not in self._variables.missed
            for name, value in after.items()
        )

    def statement(self, node: ast.stmt) -> None:
        super().statement(node)
        if isinstance(node, ast.Try):
            self._ignore_fallbacks(node)

    def _ignore_fallbacks(self, attempt: ast.Try) -> None:
        """In a port an import of torch cannot fail, so a handler's stand-in never counts."""
        facts, book = self._inference.facts, self._inference.book
        imports = (s for s in attempt.body if isinstance(s, ast.Import | ast.ImportFrom))
        for alias in (alias for statement in imports for alias in statement.names):
            target, name = facts.torch_bindings.get(alias, ""), bound_name(alias)
            if name in self.state and (book.is_namespace(target) or book.knows(target)):
                self.state[name] = self._variables.ever[name] = Type(Kind.NAME, target)

    def step(self, statement: ast.stmt) -> None:
        self._inference.step(statement)

    def header(self, node: ast.expr) -> None:
        self._inference.infer(node)

    def assume(self, test: ast.expr, outcome: bool) -> None:
        self.state.update(narrowed(self._inference.facts, self.state, test, outcome))

    def bind(self, binder: ast.AST) -> None:
        inference, type_of = self._inference, self._inference.facts.type_of
        if isinstance(binder, ast.For | ast.AsyncFor):
            inference.assign(binder.target, results.iterated(type_of(binder.iter)))
        elif isinstance(binder, ast.withitem):
            if binder.optional_vars:
                manager = type_of(binder.context_expr)
                is_own = ":" in manager.cls  # whose `__enter__` may return anything
                inference.assign(binder.optional_vars, kinds.UNKNOWN if is_own else manager)
        elif isinstance(binder, ast.ExceptHandler):
            self.state.update({binder.name: kinds.OBJECT} if binder.name else {})
        else:
            self.state.update(dict.fromkeys(bound(binder), kinds.UNKNOWN))
            inference.step(binder)

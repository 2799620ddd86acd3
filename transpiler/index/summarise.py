"""Makes a file's summary in one walk of its tree."""

from __future__ import annotations

import ast
import sys
from collections import defaultdict
from functools import lru_cache

from ms_port.transpiler.index.parameter_effects import ParameterEffects
from ms_port.transpiler.index.summary import (
    ANYTHING,
    CallSummary,
    ClassSummary,
    FunctionSummary,
    Hint,
    Summary,
)
from ms_port.transpiler.syntax import (
    Function,
    children,
    defaults,
    dotted,
    is_super_call,
    literal,
    parameters,
    takes_self,
    walk_scope,
)

_LITERALS: dict[type, str] = {
    ast.Tuple: "tuple",
    ast.List: "list",
    ast.ListComp: "list",
    ast.Dict: "dict",
    ast.DictComp: "dict",
    ast.JoinedStr: "str",
}
_CONSTANTS = {int: "int", float: "float", bool: "bool", str: "str", type(None): "none"}
_NUMBERS = frozenset({"int", "float", "bool"})


def summarise(tree: ast.Module) -> Summary:
    summary = Summary()
    top = _ScopeReader(summary, "", None, None, None)
    top.read(tree)
    for name, values in top.assigned.items():
        real = [value for value in values if value is None or literal(value) is not None]
        if name in summary.imports and not real:
            continue  # the fallback of an optional import
        target = dotted(real[0]) if len(real) == 1 and real[0] else None
        if target and name not in summary.imports:
            summary.aliases[name] = target
        else:
            summary.variables[name] = ANYTHING if name in summary.imports else top.name_hint(name)
            summary.imports.pop(name, None)
    for name in (*summary.classes, *summary.functions):
        if summary.imports.pop(name, None):
            summary.variables[name] = ANYTHING
    listed = [literal(value) for value in top.assigned.get("__all__", ()) if value]
    if len(listed) == 1 and isinstance(listed[0], list | tuple):
        summary.exported = [name for name in listed[0] if isinstance(name, str)]
    for statement in tree.body:
        if isinstance(statement, ast.If) and "__name__" in map(dotted, children(statement.test)):
            summary.has_main_guard = True
        elif isinstance(statement, ast.For | ast.While | ast.With) or (
            isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call)
        ):
            summary.has_top_level_work = True
    return summary


class _ScopeReader:
    def __init__(
        self,
        summary: Summary,
        name: str,
        outer: _ScopeReader | None,
        owner: str | None,
        self_name: str | None,
    ) -> None:
        self.summary, self.name, self.outer = summary, name, outer
        self.owner, self.self_name = owner, self_name
        self.function = summary.functions.setdefault(name, FunctionSummary(owner))
        self.parameters: dict[str, Hint] = {}
        self.assigned: defaultdict[str, list[ast.expr | None]] = defaultdict(list)
        self.handed_on: dict[ast.expr, str] = {}
        self._hints: dict[str, Hint] = {}
        self._resolving: str | None = None
        self._tested: list[str] = []
        self._calls: list[tuple[str, ast.Call]] = []
        self._calls_in: dict[ast.stmt, list[ast.Call]] = {}
        self._statements_calls: list[ast.Call] = []
        self._returns: list[ast.expr] = []
        self._attributes: list[tuple[str, ast.expr | Hint]] = []
        self._nested: list[tuple[Function, str, str | None]] = []

    def read(self, scope: ast.Module | Function) -> None:
        for statement in scope.body:
            self._visit(statement)
        if not isinstance(scope, ast.Module):
            effects = ParameterEffects(scope, self._calls_in)
            self.function.mutated |= effects.mutated
            self.function.returned |= effects.returned
            self.handed_on = effects.handed_on
        self.function.mentions -= self.parameters.keys() | (
            self.assigned.keys() if self.outer else set()
        )
        if any(name == self.self_name or self._is_variable(name) for name in self._tested):
            self.summary.compares_classes = True
        for callee, call in self._calls:
            self.function.calls.append(self._call_summary(callee, call))
        self.function.returns = self.function.returns.union(*map(self.hint, self._returns))
        if self.owner is not None:
            cls = self.summary.classes[self.owner]
            for attribute, value in self._attributes:
                hint = value if isinstance(value, frozenset) else self.hint(value)
                cls.attributes[attribute] = cls.attributes.get(attribute, frozenset()) | hint
                if not self.name.endswith(".__init__"):
                    cls.set_after_init.add(attribute)
        for function, name, owner in self._nested:
            self._read_function(function, name, owner)

    def _read_function(self, node: Function, name: str, owner: str | None) -> None:
        positional = [arg.arg for arg in [*node.args.posonlyargs, *node.args.args]]
        if owner is not None and takes_self(node):
            reader = _ScopeReader(self.summary, name, self, owner, positional.pop(0))
        else:
            reader = _ScopeReader(self.summary, name, self, owner or self.owner, self.self_name)
            if "classmethod" in map(dotted, node.decorator_list):
                positional = positional[1:]
        function = reader.function
        function.parameters = tuple(positional)
        function.defaults = {key: self.hint(value) for key, value in defaults(node.args).items()}
        for arg in parameters(node.args):
            reader.parameters[arg.arg] = _annotated(arg.annotation) or _clue(
                f"param:{name}:{arg.arg}"
            )
        reader.read(node)
        function.rebound |= reader.assigned.keys() & reader.parameters.keys()
        function.results |= {getattr(value, "id", "?") for value in reader._returns}
        function.returns = _annotated(node.returns) or function.returns

    def _visit(self, node: ast.AST) -> None:
        if isinstance(node, ast.Name):
            if isinstance(node.ctx, ast.Load):
                self.function.mentions.add(node.id)
            else:
                self.assigned[node.id].append(None)
        elif isinstance(node, ast.Attribute):
            self._attribute(node, called=False)
        elif isinstance(node, ast.Call):
            self._call(node)
        elif isinstance(node, ast.stmt):
            self._statement(node)
        elif not isinstance(node, ast.Constant):
            if isinstance(node, (ast.Yield, ast.YieldFrom)):
                self.function.returns |= ANYTHING
            elif isinstance(node, (ast.Compare, ast.Subscript)):
                self.summary.compares_classes |= any(map(_is_class_of, children(node)))
            elif isinstance(node, ast.arg):
                self.assigned[node.arg].append(None)
            for child in children(node):
                self._visit(child)

    def _statement(self, node: ast.stmt) -> None:
        self._statements_calls = self._calls_in[node] = []
        if isinstance(node, (ast.Assign, ast.AnnAssign)):
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                if node.value:
                    self._assign(target, node.value)
            if node.value:
                self._visit(node.value)
        elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            if node.target.id not in self.parameters:
                self.assigned[node.target.id].append(ast.BinOp(node.target, node.op, node.value))
            self._visit(node.value)
        elif isinstance(node, ast.AugAssign) and self._is_self(getattr(node.target, "value", node)):
            if isinstance(node.target, ast.Attribute):
                self._attributes.append((node.target.attr, frozenset()))  # it keeps its type
            self._visit(node.value)
        elif isinstance(node, Function):
            self._define(node, self._qualified(node.name), None)
        elif isinstance(node, ast.ClassDef):
            self._class(node, self._qualified(node.name))
        elif isinstance(node, ast.Import | ast.ImportFrom):
            self._import(node)
        else:
            if isinstance(node, ast.Return) and node.value:
                self._returns.append(node.value)
            elif isinstance(node, ast.Global):
                self.summary.variables.update(dict.fromkeys(node.names, ANYTHING))
                self.summary.changing_globals.update(node.names)
            elif isinstance(node, ast.For | ast.While) and not self.name:
                stored = (n for n in walk_scope(node) if isinstance(n, ast.Name))
                self.summary.changing_globals |= {n.id for n in stored if type(n.ctx) is ast.Store}
            for child in children(node):
                self._visit(child)

    def _qualified(self, name: str) -> str:
        return f"{self.name}.{name}" if self.name else name

    def _define(self, node: Function, name: str, owner: str | None) -> None:
        self._nested.append((node, name, owner))
        for part in (*node.decorator_list, *defaults(node.args).values()):
            self._visit(part)

    def _class(self, node: ast.ClassDef, name: str) -> None:
        cls = self.summary.classes.setdefault(name, ClassSummary())
        for base in node.bases:
            cls.bases.append(dotted(base.value if isinstance(base, ast.Subscript) else base) or "?")
        pending: list[ast.AST] = list(node.body)
        while pending:
            member = pending.pop(0)
            if isinstance(member, Function):
                cls.methods.add(member.name)
                self._define(member, f"{name}.{member.name}", name)
            elif isinstance(member, ast.ClassDef):
                self._class(member, f"{name}.{member.name}")
            elif isinstance(member, ast.AnnAssign) and isinstance(member.target, ast.Name):
                cls.attributes[member.target.id] = _annotated(member.annotation) or ANYTHING
                if member.value:
                    self._visit(member.value)
            elif isinstance(member, ast.Assign):
                for target in filter(None, map(dotted, member.targets)):
                    cls.attributes[target] = self.hint(member.value)
                self._visit(member.value)
            elif isinstance(member, ast.stmt):
                pending += children(member)

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                name = alias.asname or alias.name.partition(".")[0]
                target = alias.name if alias.asname else name
                self.summary.imported_modules.add(alias.name)
            else:
                name, target = alias.asname or alias.name, imported_name(node, alias.name)
                self.summary.imported_modules.add(target.removesuffix(".*"))
            if name == "*" and isinstance(node, ast.ImportFrom):
                self.summary.stars.append(imported_name(node, None))
            elif self.summary.imports.setdefault(name, target) != target and not self.name:
                self.assigned[name].append(None)

    def _assign(self, target: ast.expr, value: ast.expr) -> None:
        if isinstance(target, ast.Name):
            self.assigned[target.id].append(value)
        elif isinstance(target, ast.Attribute) and self._is_self(target.value):
            self._attributes.append((target.attr, value))
        elif (
            isinstance(target, ast.Tuple)
            and isinstance(value, ast.Tuple)
            and len(target.elts) == len(value.elts)
        ):
            for part, item in zip(target.elts, value.elts):
                self._assign(part, item)
        else:
            self._visit(target)

    def _is_self(self, node: ast.AST) -> bool:
        return isinstance(node, ast.Name) and node.id == self.self_name

    def _attribute(self, node: ast.Attribute, called: bool) -> None:
        stored = not isinstance(node.ctx, ast.Load)
        if self._is_self(node.value):
            if stored:
                self._attributes.append((node.attr, ANYTHING))
            elif not called:
                self.function.mentions.add(f"self.{node.attr}")
            return
        (self.summary.attributes_written if stored else self.summary.attributes_read).add(node.attr)
        name = dotted(node)
        if name and not called:
            self.function.mentions.add(name)
        if isinstance(node.value, ast.Attribute):
            self._attribute(node.value, called=name is not None)
        elif name is None:
            self._visit(node.value)

    def _call(self, node: ast.Call) -> None:
        func, callee = node.func, self._callee(node)
        self._statements_calls.append(node)
        if isinstance(func, ast.Attribute):
            if not is_super_call(func.value):
                self._attribute(func, called=True)
                if not self._is_self(func.value):
                    self.function.methods.add(func.attr)
        elif not isinstance(func, ast.Name):
            self._visit(func)
        if callee:
            self._calls.append((callee, node))
        first = literal(node.args[0]) if node.args else None
        if callee in ("self.register_buffer", "self.register_parameter") and isinstance(first, str):
            self._attributes.append((first, _clue("state")))
        elif callee in ("getattr", "hasattr", "setattr") and len(node.args) > 1:
            self.summary.attributes_read.add(str(literal(node.args[1])))
        tests_class = callee in ("isinstance", "issubclass", "super")
        for argument in node.args:
            classes = getattr(argument, "elts", [argument])
            if not (tests_class and all(map(dotted, classes))):
                self._visit(argument)
            elif callee == "isinstance" and argument is not node.args[0]:
                self._tested += [str(dotted(cls)).partition(".")[0] for cls in classes]
            elif not isinstance(argument, ast.Name):
                self._visit(argument)
        for keyword in node.keywords:
            self._visit(keyword.value)

    def _callee(self, node: ast.Call) -> str | None:
        func = node.func
        if isinstance(func, ast.Attribute) and is_super_call(func.value):
            return f"super.{func.attr}"
        if isinstance(func, ast.Attribute) and self._is_self(func.value):
            return f"self.{func.attr}"
        name = dotted(func)
        return None if name and name.startswith(f"{self.self_name}.") else name

    def _call_summary(self, callee: str, node: ast.Call) -> CallSummary:
        keyed: list[tuple[int | str | None, ast.expr]] = [*enumerate(node.args)]
        keyed += [(keyword.arg, keyword.value) for keyword in node.keywords]
        call = CallSummary(sys.intern(callee), {}, {})
        for key, value in keyed:
            key = "*" if key is None or isinstance(value, ast.Starred) else key
            call.arguments[key] = self.hint(value)
            if value in self.handed_on:
                call.handed_on[key] = self.handed_on[value]
        return call

    def hint(self, node: ast.expr | None) -> Hint:
        if isinstance(node, ast.Name):
            return self.name_hint(node.id)
        if isinstance(node, ast.Constant):
            return _clue(_CONSTANTS.get(type(node.value), "?"))
        if isinstance(node, ast.Call):
            return self._call_hint(node)
        if isinstance(node, ast.Attribute) and self._is_self(node.value):
            return _clue(f"attr:{self.owner}:{node.attr}")
        if isinstance(node, ast.IfExp):
            return self.hint(node.body) | self.hint(node.orelse)
        if isinstance(node, ast.UnaryOp):
            return _clue("bool") if isinstance(node.op, ast.Not) else self.hint(node.operand)
        if isinstance(node, ast.BinOp):
            both = self.hint(node.left) | self.hint(node.right)
            if isinstance(node.op, ast.Div) or "float" in both:
                return _clue("float") if both <= _NUMBERS else both - _NUMBERS | {"float"}
            # An int beside a sequence or a tensor leaves its type as it is.
            if any(clue.startswith("is:torch.") for clue in both):
                return _clue("is:torch.Tensor")
            return both - {"int"} or both
        return _clue(_LITERALS.get(type(node), "?"))

    def _call_hint(self, node: ast.Call) -> Hint:
        callee = self._callee(node)
        if callee and callee.startswith("self."):
            return _clue(f"is:{self.owner}.{callee[5:]}")
        if callee and not self._binds(callee.partition(".")[0]):
            return _clue(f"is:{callee}")
        if isinstance(node.func, ast.Attribute):
            return _clue(f"method:{node.func.attr}")
        return ANYTHING

    def _binds(self, name: str) -> bool:
        """Whether `name` is a variable of this function or of one around it."""
        if self.outer is None:
            return False
        return name in self.parameters or name in self.assigned or self.outer._binds(name)

    def _is_variable(self, name: str) -> bool:
        is_own = name in self.parameters or name in self.assigned
        return is_own or (self.outer is not None and self.outer._is_variable(name))

    def name_hint(self, name: str) -> Hint:
        if name not in self.parameters and name not in self.assigned:
            return self.outer.name_hint(name) if self.outer else ANYTHING
        if name not in self._hints:
            self._hints[name] = ANYTHING  # for assignments that read each other
            outer, self._resolving = self._resolving, name
            found = [self.parameters[name]] if name in self.parameters else []
            found += map(self.hint, self.assigned.get(name, ()))
            self._hints[name] = found[0] if len(found) == 1 else frozenset[str]().union(*found)
            self._resolving = outer
        elif name == self._resolving:
            return frozenset()  # `x = x * 2` adds nothing to what `x` may be
        return self._hints[name]


@lru_cache(maxsize=10_000)
def _clue(text: str) -> Hint:
    """Shared, since a large project repeats a few hints a million times."""
    return frozenset({text})


def imported_name(node: ast.ImportFrom, name: str | None) -> str:
    return "." * node.level + ".".join(filter(None, (node.module, name)))


def _is_class_of(node: ast.AST) -> bool:
    is_call = isinstance(node, ast.Call) and dotted(node.func) == "type"
    return is_call or getattr(node, "attr", None) == "__class__"


def _annotated(annotation: ast.expr | None) -> Hint | None:
    name = dotted(annotation) if annotation else None
    return _clue(f"is:{name}") if name else None

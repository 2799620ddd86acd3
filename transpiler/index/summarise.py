"""Makes a file's summary from its scopes."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

from ms_port.transpiler.flow.scopes import Scope, Scopes, bound, bound_name
from ms_port.transpiler.index.clues import NUMBERS, Clues, annotated, clue
from ms_port.transpiler.index.parameter_effects import ParameterEffects
from ms_port.transpiler.index.placement import (
    changes_placement,
    is_meta_device,
)
from ms_port.transpiler.index.signs import signs_in
from ms_port.transpiler.index.summary import (
    ANYTHING,
    CallSummary,
    ClassSummary,
    FunctionSummary,
    Hint,
    Summary,
)
from ms_port.transpiler.rulebook.book import Rulebook
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import Function, children, defaults, dotted, is_super_call, literal

IMPORTERS = ("import_module", "__import__")
_QUOTED_NAME = re.compile(r"([A-Za-z_]\w*\.[\w.]*)(?:$|[({%:])")
_CLASS_TESTS = ("isinstance", "issubclass", "super")


def summarise(tree: ast.Module, book: Rulebook) -> Summary:
    summary, scopes = Summary(), Scopes(tree)
    top = _Reader(summary, scopes, book, scopes.top, None)
    calls = list(top.read())
    summary.signs = signs_in(scopes, book.names)
    for name in sorted(scopes.top.stores.keys() | top.imported_twice):
        _add_top_level_name(summary, top, name)
    for name in (*summary.classes, *summary.functions):
        if summary.imports.pop(name, None):
            summary.variables[name] = ANYTHING
    _add_calls(summary, calls, book)
    for owner, name, hint in top.updates:  # A number takes the type of what is added to it.
        if (cls := summary.classes.get(owner)) and cls.attributes[name] & NUMBERS:
            cls.attributes[name] |= hint
    listed = [literal(value) for value in top.clues.assigned("__all__") if value]
    if len(listed) == 1 and isinstance(listed[0], list | tuple):
        summary.exported = [name for name in listed[0] if isinstance(name, str)]
    summary.places_tensors |= bool(
        summary.attributes_written & book.names.replaceable_methods.keys()
    )
    for statement in tree.body:
        if isinstance(statement, ast.If) and "__name__" in map(dotted, children(statement.test)):
            summary.has_main_guard = True
        elif isinstance(statement, ast.For | ast.While | ast.With) or (
            isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call)
        ):
            summary.has_top_level_work = True
    return summary


def _add_calls(summary: Summary, calls: list[tuple[_Reader, ast.Call]], book: Rulebook) -> None:
    """Most calls are of variables, built-ins or torch, and their arguments concern no file."""
    frameworks = book.names.never_the_projects
    inner = (name.rpartition(".")[2] for name in (*summary.functions, *summary.classes))
    imported = (name for name, to in summary.imports.items() if to.split(".")[0] not in frameworks)
    own = {"self", "super", *inner, *imported, *summary.variables, *summary.aliases}
    seen = set()  # a table of models makes the same call hundreds of times
    for reader, call in calls:
        if callee := reader.clues.callee(call):
            summary.called.add(callee)
            summary.keywords.update([keyword.arg for keyword in call.keywords if keyword.arg])
            is_top = reader.function is summary.functions[""]
            if is_top or summary.stars or callee.partition(".")[0] in own:
                made = reader.call_summary(callee, call)
                key = (
                    id(reader.function),
                    callee,
                    *made.arguments.items(),
                    *made.handed_on.items(),
                )
                if key not in seen:
                    seen.add(key)
                    reader.function.calls.append(made)


def _add_top_level_name(summary: Summary, top: _Reader, name: str) -> None:
    values = [*top.clues.assigned(name), *[None] * (name in top.imported_twice)]
    real = [value for value in values if value is None or literal(value) is not None]
    if not values or (name in summary.imports and not real):
        return  # a bare annotation, or the fallback of an optional import
    target = dotted(real[0]) if len(real) == 1 and real[0] else None
    if target and name not in summary.imports:
        summary.aliases[name] = target
    else:
        is_open = summary.imports.pop(name, None) or name in summary.variables
        summary.variables[name] = ANYTHING if is_open else top.clues.of_variable(name)


class _Reader:
    """Reads one scope. What a lambda or a class body does counts for the function around it."""

    def __init__(
        self, summary: Summary, scopes: Scopes, book: Rulebook, scope: Scope, outer: _Reader | None
    ) -> None:
        self.summary, self.scopes, self.book, self.scope = summary, scopes, book, scope
        self.clues: Clues = Clues(scope, scopes, book, outer.clues if outer else None)
        self.function: FunctionSummary
        if outer and not isinstance(scope.node, Function):
            self.function = outer.function
        else:
            self.function = summary.functions.setdefault(scope.name, FunctionSummary(scope.owner))
        self.imported_twice: set[str] = set()
        self.updates: list[tuple[str, str, Hint]] = outer.updates if outer else []  # of attributes
        self._outer = outer
        self._handed_on: dict[ast.expr, str] = {}

    def read(self) -> Iterator[tuple[_Reader, ast.Call]]:
        """Yields the calls, which are summarised once all the file's names are known."""
        node = self.scope.node
        if isinstance(node, ast.ClassDef):
            self._read_class(node)
        for part in self.scope.nodes:
            if handler := _HANDLERS.get(type(part)):
                handler(self, part)
        if isinstance(node, Function):
            self._read_function(node)
        yield from [(self, part) for part in self.scope.nodes if type(part) is ast.Call]
        for inner in self.scope.inner:
            yield from _Reader(self.summary, self.scopes, self.book, inner, self).read()

    def _read_function(self, node: Function) -> None:
        function, scope, outer = self.function, self.scope, self._outer
        assert outer is not None
        positional = [arg.arg for arg in [*node.args.posonlyargs, *node.args.args]]
        is_static = "staticmethod" in map(dotted, node.decorator_list)
        function.parameters = tuple(positional[outer.scope.is_class and not is_static :])
        function.defaults = {k: outer.clues.of(value) for k, value in defaults(node.args).items()}
        function.rebound |= {name for name in scope.parameters if self.clues.assigned(name)}
        function.returns = annotated(node.returns) or function.returns
        effects = ParameterEffects(scope, self.book, self.summary.imports)
        function.mutated |= effects.mutated
        function.returned |= effects.returned
        self._handed_on = effects.handed_on

    def _read_class(self, node: ast.ClassDef) -> None:
        cls = self.summary.classes.setdefault(self.scope.name, ClassSummary())
        for base in node.bases:
            cls.bases.append(dotted(base.value if isinstance(base, ast.Subscript) else base) or "?")
        cls.methods |= {s.node.name for s in self.scope.inner if isinstance(s.node, Function)}
        for name, stores in self.scope.stores.items():
            statement = self.scopes.parents[stores[-1]]
            if isinstance(statement, ast.AnnAssign):
                cls.attributes[name] = annotated(statement.annotation) or ANYTHING
            else:
                cls.attributes[name] = self.clues.of(self.scopes.value_of(stores[-1]))

    def call_summary(self, callee: str, node: ast.Call) -> CallSummary:
        keyed: list[tuple[int | str | None, ast.expr]] = [*enumerate(node.args)]
        keyed += [(keyword.arg, keyword.value) for keyword in node.keywords]
        call = CallSummary(sys.intern(callee), {}, {})
        for key, value in keyed:
            key = "*" if key is None or isinstance(value, ast.Starred) else key
            call.arguments[key] = self.clues.of(value)
            if value in self._handed_on:
                call.handed_on[key] = self._handed_on[value]
        return call

    # Expressions

    def _name(self, node: ast.Name) -> None:
        is_local = self.scope.outer and node.id in self.scope.variables
        if not is_local and type(node.ctx) is ast.Load and self._is_value(node):
            self.function.mentions.add(node.id)

    def _attribute(self, node: ast.Attribute) -> None:
        is_stored, above = type(node.ctx) is not ast.Load, self.scopes.parents[node]
        is_called = type(above) is ast.Call and above.func is node
        if self.clues.is_self(node.value):
            if is_stored and isinstance(above, ast.AugAssign):
                self._set_attribute(node.attr, frozenset())
                self.updates.append((self.scope.owner or "", node.attr, self.clues.of(above.value)))
            elif is_stored:
                self._set_attribute(node.attr, self.clues.of(self.scopes.value_of(node)))
            elif not is_called:
                self.function.mentions.add(f"self.{node.attr}")
        elif not (is_called and is_super_call(node.value)):
            summary = self.summary
            (summary.attributes_written if is_stored else summary.attributes_read).add(node.attr)
            if is_called:
                self.function.methods.add(node.attr)
            elif (name := dotted(node)) and self._is_value(node):
                self.function.mentions.add(name)

    def _is_value(self, node: ast.expr) -> bool:
        """False for a callee, a prefix, an annotation, a base and a class that is tested for."""
        part: ast.AST = node
        above = self.scopes.parents[node]
        if type(above) is ast.Attribute or getattr(above, "func", None) is node:
            return False
        while isinstance(above, (ast.Tuple, ast.List, ast.Subscript, ast.BinOp)):
            part, above = above, self.scopes.parents[above]
        if isinstance(above, ast.Call):
            return dotted(above.func) not in _CLASS_TESTS
        if isinstance(above, ast.ClassDef):
            return part not in above.bases
        return part not in (getattr(above, "annotation", None), getattr(above, "returns", None))

    def _set_attribute(self, name: str, hint: Hint) -> None:
        cls = self.summary.classes.get(self.scope.owner or "")
        if cls is not None:
            cls.attributes[name] = cls.attributes.get(name, frozenset()) | hint
            if not self.scope.name.endswith(".__init__"):
                cls.set_after_init.add(name)

    def _call(self, node: ast.Call) -> None:
        self.summary.places_tensors |= changes_placement(node, self.book.names)
        func = node.func
        last = getattr(func, "attr", None) or getattr(func, "id", "")
        if last in IMPORTERS and node.args and isinstance(module := literal(node.args[0]), str):
            self.summary.imported_modules.add(module)
        elif last.endswith("Namespace"):
            functions = (k for k in node.keywords if isinstance(k.value, ast.Lambda))
            self.summary.record_members.update(keyword.arg or "" for keyword in functions)
        if type(func) is ast.Attribute:
            if func.attr in self.book.members(Trait.REGISTERS) and self.clues.is_self(func.value):
                if node.args and isinstance(name := literal(node.args[0]), str):
                    self._set_attribute(name, clue("state"))
        elif type(func) is ast.Name and len(node.args) > 1:
            if func.id in ("getattr", "hasattr", "setattr"):
                self.summary.attributes_read.add(str(literal(node.args[1])))
            elif func.id == "isinstance":
                tested = filter(None, map(dotted, getattr(node.args[1], "elts", node.args[1:])))
                if any(self.scope.holder_of(name.partition(".")[0]) for name in tested):
                    self.summary.compares_classes = True

    def _constant(self, node: ast.Constant) -> None:
        self.summary.places_tensors |= is_meta_device(node, self.scopes.parents, self.book.names)
        is_docstring = isinstance(self.scopes.parents[node], ast.Expr)
        if (
            type(node.value) is str
            and not is_docstring
            and (found := _QUOTED_NAME.match(node.value))
        ):
            self.summary.quoted.add(found[1])

    def _comparison(self, node: ast.Compare | ast.Subscript) -> None:
        self.summary.compares_classes |= any(map(_is_class_of, children(node)))

    def _yield(self, _: ast.AST) -> None:
        self.function.returns |= ANYTHING

    # Statements

    def _return(self, node: ast.Return) -> None:
        if node.value:
            self.function.returns |= self.clues.of(node.value)
            self.function.results.add(getattr(node.value, "id", "?"))
            self.function.returns_kept |= self._is_kept(node.value)

    def _is_kept(self, value: ast.expr | None, may_follow: bool = True) -> bool:
        if isinstance(value, ast.Name) and value.id in self.scope.variables:
            assigned = self.clues.assigned(value.id) if may_follow else []
            return any(self._is_kept(one, may_follow=False) for one in assigned)
        while isinstance(value, ast.Subscript | ast.Attribute):
            value = value.value
        if not isinstance(value, ast.Name):
            return False
        return self.clues.is_self(value) or value.id not in self.scope.variables

    def _global(self, node: ast.Global) -> None:
        self.summary.variables.update(dict.fromkeys(node.names, ANYTHING))
        self.summary.changing_globals.update(node.names)

    def _loop(self, node: ast.For | ast.While) -> None:
        if self.scope.outer is None:
            self.summary.changing_globals |= bound(node) & self.scope.stores.keys()

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            name = bound_name(alias)
            if isinstance(node, ast.Import):
                target = alias.name if alias.asname else name
                self.summary.imported_modules.add(alias.name)
            else:
                target = imported_name(node, alias.name)
                self.summary.imported_modules.add(target.removesuffix(".*"))
            if name == "*" and isinstance(node, ast.ImportFrom):
                self.summary.stars.append(imported_name(node, None))
            elif self.summary.imports.setdefault(name, target) != target and not self.scope.outer:
                self.imported_twice.add(name)


_HANDLERS: dict[type, Callable[[_Reader, Any], None]] = {
    ast.Name: _Reader._name,
    ast.Attribute: _Reader._attribute,
    ast.Call: _Reader._call,
    ast.Constant: _Reader._constant,
    ast.Return: _Reader._return,
    ast.Global: _Reader._global,
    **dict.fromkeys([ast.Compare, ast.Subscript], _Reader._comparison),
    **dict.fromkeys([ast.Yield, ast.YieldFrom], _Reader._yield),
    **dict.fromkeys([ast.For, ast.While], _Reader._loop),
    **dict.fromkeys([ast.Import, ast.ImportFrom], _Reader._import),
}


def imported_name(node: ast.ImportFrom, name: str | None) -> str:
    return "." * node.level + ".".join(filter(None, (node.module, name)))


def _is_class_of(node: ast.AST) -> bool:
    is_call = isinstance(node, ast.Call) and dotted(node.func) == "type"
    return is_call or getattr(node, "attr", None) == "__class__"

"""The project's files and functions, analysed when the training analysis first asks for them."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from ms_port.transpiler.analysis.context import Context
from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.analysis.types.inference import analyse
from ms_port.transpiler.index.libraries import is_in_library
from ms_port.transpiler.index.resolver import split_name
from ms_port.transpiler.kinds import Kind
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.source.python_file import Source
from ms_port.transpiler.syntax import Function, walk

_BUILTIN_METHODS = frozenset({*dir(list), *dir(dict), *dir(str), *dir(set)})


class Program:
    def __init__(self, context: Context, read: Callable[[str], bytes]) -> None:
        self.context, self.project, self._read = context, context.project, read
        self.histories: dict[str, int] = {}  # of the functions' results
        self._facts: dict[str, Facts] = {}

    def facts(self, module: str) -> Facts:
        if module not in self._facts:
            source = Source(self._read(self.project.paths[module]))
            self._facts[module] = analyse(self.context, source, module)
        return self._facts[module]

    def definition(self, name: str) -> tuple[Facts, Function | None]:
        facts = self.facts(split_name(name)[0])
        found = (n for n, own in facts.names.items() if own == name and isinstance(n, Function))
        return facts, next(found, None)

    def targets(self, facts: Facts, call: ast.Call) -> list[str]:
        """The project's functions that a call may run."""
        if call in facts.callees:
            return [] if is_in_library(facts.callees[call]) else [facts.callees[call]]
        func = call.func
        if not isinstance(func, ast.Attribute) or call in facts.uses:
            return []
        is_unknown = facts.type_of(func.value).kind in (Kind.UNKNOWN, Kind.MODULE)
        return self._methods.get(func.attr, []) if is_unknown else []

    def reached_from(
        self, facts: Facts, nodes: Iterable[ast.AST], without: Iterable[ast.AST] = ()
    ) -> set[str]:
        """The project's functions that may run while these nodes do."""
        left_out = {part for node in without for part in walk(node)}
        parts = [part for node in nodes for part in walk(node) if part not in left_out]
        pending = [t for p in parts if isinstance(p, ast.Call) for t in self.targets(facts, p)]
        pending += [facts.type_of(part).name for part in parts if isinstance(part, ast.Name)]
        return self.closure(pending)

    def closure(self, functions: Iterable[str]) -> set[str]:
        """These functions and all that they may call, constructors aside."""
        calls, pending = self.context.calls, list(functions)
        found: set[str] = set()
        while pending:
            name = pending.pop()
            if name in calls.functions and name not in found and not name.endswith(":"):
                found.add(name)
                pending += [*calls.callees.get(name, ()), *calls.mentioned.get(name, ())]
                pending += [
                    t for m in calls.functions[name].methods for t in self._methods.get(m, ())
                ]
        return {name for name in found if not (name.endswith(".__init__") or is_in_library(name))}

    @cached_property
    def _methods(self) -> dict[str, list[str]]:
        names, found = self.context.book.names, defaultdict(list)
        common = (
            _BUILTIN_METHODS | names.tensor_members | self.context.book.members(Trait.SETS_MODE)
        )
        for name, function in self.context.calls.functions.items():
            method = name.rpartition(".")[2]
            if function.owner is not None and method not in common and not is_in_library(name):
                found[method].append(name)
        return found

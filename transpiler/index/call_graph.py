"""Who calls whom: what callers pass, what callees change, and what a model runs."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from ms_port.transpiler.index.libraries import is_in_library
from ms_port.transpiler.index.project import Project
from ms_port.transpiler.index.resolver import split_name
from ms_port.transpiler.index.summary import CallSummary, FunctionSummary, called_in
from ms_port.transpiler.rulebook.traits import Trait

# Calling one of these on an unknown object says nothing about the project's classes.
_BUILTIN_METHODS = frozenset({*dir(list), *dir(dict), *dir(str), *dir(set)})


class Call(NamedTuple):
    caller: str
    summary: CallSummary
    shift: int = 0  # 1 if the call passes `self` itself, as in `Base.__init__(self)`

    def parameter(self, key: int | str, callee: FunctionSummary) -> str | None:
        if isinstance(key, str):
            return key
        position = key - self.shift
        return callee.parameters[position] if 0 <= position < len(callee.parameters) else None


class CallGraph:
    def __init__(self, project: Project) -> None:
        self.project, self._forward = project, project.book.names.forward
        self.functions = {
            f"{module}:{name}": function
            for module, summary in project.summaries.items()
            for name, function in summary.functions.items()
        }
        self.callers: defaultdict[str, list[Call]] = defaultdict(list)
        self.callees: defaultdict[str, set[str]] = defaultdict(set)
        self.mentioned: defaultdict[str, set[str]] = defaultdict(set)
        self._defined: dict[str, dict[str, bool]] = {}
        self._run_by_child: dict[tuple[str, str], list[str]] = {}
        # A name runs the same functions throughout a class, unless a function defines its own.
        nesting = {name.rpartition(".")[0] for name in (*self.functions, *project.classes)}
        shared: defaultdict[str, dict[str, list[str]]] = defaultdict(dict)
        for name, function in self.functions.items():
            if function.calls or function.mentions:
                module, inner = split_name(name)
                around = inner.rpartition(".")[0]
                key = name if name in nesting else f"{module}:{around}:{function.owner}"
                self._add(name, module, function, shared[key])

    def _add(
        self, name: str, module: str, function: FunctionSummary, targets: dict[str, list[str]]
    ) -> None:
        owner = f"{module}:{function.owner}"
        for spelled in (*[call.callee for call in function.calls], *function.mentions):
            if spelled not in targets:
                first, _, member = spelled.partition(".")
                if first == "self":
                    targets[spelled] = self._members(owner, module, member)
                elif self._may_be_own(module, first):
                    targets[spelled] = self._targets(name, owner, spelled)
                else:
                    targets[spelled] = []
        for call in function.calls:
            for callee in targets[call.callee]:
                is_unbound = "." in call.callee and not call.callee.startswith(("self.", "super."))
                shift = is_unbound and callee.endswith(f".{call.callee.rpartition('.')[2]}")
                shift = shift and self.functions[callee].owner is not None
                self.callers[callee].append(Call(name, call, int(shift)))
                self.callees[name].add(callee)
        for mention in function.mentions:
            if targets[mention]:
                self.mentioned[name].update(targets[mention])

    def _may_be_own(self, module: str, first: str) -> bool:
        """Most names are variables, built-ins or a library's, and need not be looked up."""
        if module not in self._defined:
            summary = self.project.summaries[module]
            inner = (name.rpartition(".")[2] for name in (*summary.functions, *summary.classes))
            self._defined[module] = dict.fromkeys(("super", *inner), True)
        known = self._defined[module]
        if first not in known:
            imported = self.project.summaries[module].imports.get(first)
            is_outside = imported and self.project.modules.import_start(module, imported) is None
            target = None if is_outside else self.project.names.member(module, first)
            known[first] = target is not None and ":" in target.name
        return known[first]

    def _targets(self, caller: str, owner: str, spelled: str) -> list[str]:
        """The project function that a name may run, if any. A class runs its `__init__`."""
        project = self.project
        if spelled.startswith("super."):
            found = project.classes.find_method(owner, spelled.partition(".")[2], skip_own=True)
        else:
            module, scope = split_name(caller)
            target = project.names.lookup(module, spelled, scope)
            found = target.name if target else None
            if found and found in project.classes:
                found = project.classes.find_method(found, "__init__")
        return [found] if found in self.functions and not found.endswith(":") else []

    def _members(self, owner: str, module: str, member: str) -> list[str]:
        """What `self.member` may run: a method, or the `forward` of a child."""
        classes = self.project.classes
        found, summary = sorted(classes.overrides(owner, member)), classes.get(owner)
        for clue in summary.attributes.get(member, ()) if summary else ():
            if (module, clue) not in self._run_by_child:
                self._run_by_child[module, clue] = self._run_by(module, called_in(clue))
            found += self._run_by_child[module, clue]
        return found

    def _run_by(self, module: str, spelled: str) -> list[str]:
        """What calling an instance runs, if `spelled` is one of the project's classes."""
        classes = self.project.classes
        if not (spelled and self._may_be_own(module, spelled.partition(".")[0])):
            return []
        target = self.project.names.lookup(module, spelled)
        if not (target and target.name in classes):
            return []
        methods = (classes.find_method(target.name, name) for name in (self._forward, "__call__"))
        return list(filter(None, methods))

    @cached_property
    def _used_as_values(self) -> set[str]:
        return set().union(*self.mentioned.values())

    @cached_property
    def _called_on_others(self) -> set[str]:
        return set().union(*(function.methods for function in self.functions.values()))

    def only_builds(self, name: str, steps: int = 4) -> bool:
        """Whether the function is a constructor, or one that the project calls only from those."""
        if name.endswith(".__init__"):
            return True
        callers = [call.caller for call in self.callers.get(name, ())]
        is_loose = name in self._used_as_values or name.rpartition(".")[2] in self._called_on_others
        if is_loose or self.project.is_library or not (steps and callers):
            return False
        return all(self.only_builds(caller, steps - 1) for caller in callers)

    def has_unseen_callers(self, name: str) -> bool:
        """Whether the function may be called in a way that `callers` does not list."""
        around, _, method = name.rpartition(".")
        if (self.project.is_library or is_in_library(name)) and around not in self.functions:
            return True
        is_method = self.functions[name].owner is not None and method != "__init__"
        is_reachable = method in self.project.usage.attributes_used or method.startswith(
            ("__", self._forward)
        )
        return name in self._used_as_values or (is_method and is_reachable)

    @cached_property
    def mutated(self) -> dict[str, set[str]]:
        """The parameters that each function, or one that it calls, changes in place."""
        found = {name: set(f.mutated) for name, f in self.functions.items() if f.mutated}
        pending = list(found)
        while pending:
            callee = pending.pop()
            for call in self.callers.get(callee, ()):
                for key, own in call.summary.handed_on.items():
                    changes = call.parameter(key, self.functions[callee]) in found[callee]
                    if changes and own not in found.setdefault(call.caller, set()):
                        found[call.caller].add(own)
                        pending.append(call.caller)
        return found

    @cached_property
    def in_models(self) -> set[str]:
        """Each module's `forward`, and all the functions that it calls."""
        pending = []
        for cls in self.project.classes.cells:
            pending += [f"{cls}.{self._forward}", f"{cls}.__call__"]
            # A function that the constructor stores, as in `self.act = swish`
            pending += [
                name
                for name in self.mentioned.get(f"{cls}.__init__", ())
                if self.functions[name].returns
            ]
        found: set[str] = set()
        while pending:
            name = pending.pop()
            if name in found or name not in self.functions or name.endswith(".__init__"):
                continue
            found.add(name)
            pending += [*self.callees.get(name, ()), *self.mentioned.get(name, ())]
            for method in self.functions[name].methods:
                pending += self._methods.get(method, ())
        return found

    @cached_property
    def wrapping(self) -> set[str]:
        """The functions that call `functools.wraps`, and those that they are defined in."""
        found = set()
        for name, function in self.functions.items():
            if any(call.callee.endswith("wraps") for call in function.calls):
                while name in self.functions:
                    found.add(name)
                    name = name.rpartition(".")[0]
        return found

    @cached_property
    def _methods(self) -> dict[str, list[str]]:
        """Those that a model may call on an unknown object. A trainer's are not among them."""
        found = defaultdict(list)
        names, trainers = self.project.book.names, self._trainers()
        common = {*_BUILTIN_METHODS, *names.tensor_members, *names.common_methods}
        for name, function in self.functions.items():
            method = name.rpartition(".")[2]
            if function.owner is not None and method not in common and name not in trainers:
                found[method].append(name)
        return found

    def _trainers(self) -> set[str]:
        """The functions that run a backward pass, by themselves or through others."""
        passes = self.project.book.members(Trait.DIFFERENTIATES)
        pending = [name for name, f in self.functions.items() if not passes.isdisjoint(f.methods)]
        found = set(pending)
        while pending:
            callers = {call.caller for call in self.callers.get(pending.pop(), ())} - found
            found |= callers
            pending += callers
        return found

"""Turns the hints in other files' summaries into types."""

from __future__ import annotations

from collections.abc import Container, Iterator

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.types.externals import external_result, instance_type
from ms_port.transpiler.index.call_graph import CallGraph
from ms_port.transpiler.index.project import Project
from ms_port.transpiler.index.resolver import split_name
from ms_port.transpiler.index.summary import Hint
from ms_port.transpiler.kinds import IN_PLACE, Kind, Type
from ms_port.transpiler.rulebook.model import MODULE, TENSOR

_SIMPLE = {
    "int": kinds.INT,
    "float": kinds.FLOAT,
    "bool": kinds.BOOL,
    "str": kinds.STR,
    "none": kinds.NONE,
    "state": kinds.STATE,
    "tensor": kinds.TENSOR,
    "tuple": Type(Kind.TUPLE, item=kinds.UNKNOWN),
    "list": Type(Kind.LIST, item=kinds.UNKNOWN),
    "dict": Type(Kind.DICT, item=kinds.UNKNOWN),
    "?": kinds.UNKNOWN,
}
_MAX_CLUES = 400

_Clue = tuple[str, str]  # a module, and a clue in its spelling


class Hints:
    def __init__(self, project: Project, calls: CallGraph) -> None:
        self.project, self.calls, self.names = project, calls, project.book.names
        self._found: dict[_Clue, list[Type]] = {}
        self._in_place: set[_Clue] = set()

    def parameter(self, function: str, name: str, *, is_compiled: bool, gets_tensor: bool) -> Type:
        """`gets_tensor`: the function's own file is seen to pass one."""
        module, inner = split_name(function)
        clue = (module, f"param:{inner}:{name}")
        found = self._resolve(clue)
        if found.kind in kinds.UNDECIDED and is_compiled:
            # What a model hands to its helpers is data, unless some caller shows otherwise.
            known = [t for t in self._evidence(clue) if t.kind not in (Kind.UNKNOWN, Kind.NONE)]
            gets_tensor = gets_tensor or any(t.kind is Kind.TENSOR for t in known)
            is_forward = function.endswith(f".{self.names.forward}")  # which anyone may call
            if gets_tensor and not is_forward and all(t.kind in kinds.TENSOR_LIKE for t in known):
                return kinds.TENSOR
            if kinds.join_all([kinds.DATA, *known]).kind is Kind.DATA:
                return kinds.DATA
        return found

    def attribute(self, cls: str, name: str) -> Type:
        module, inner = split_name(cls)
        clue = (module, f"attr:{inner}:{name}")
        # Whatever is assigned to a parameter or buffer later, it stays one.
        evidence = self._evidence(clue)
        if any(known.state for known in evidence) and self._is_registered(cls, name):
            is_optional = kinds.NONE in evidence or name in self.names.often_none
            return kinds.STATE._replace(optional=is_optional)
        return self._resolve(clue)

    def may_be_child(self, cls: str, name: str) -> bool:
        module, inner = split_name(cls)
        return any(t.kind is Kind.MODULE for t in self._evidence((module, f"attr:{inner}:{name}")))

    def _is_registered(self, cls: str, name: str) -> bool:
        summaries = filter(None, map(self.project.classes.get, self.project.classes.ancestors(cls)))
        clues = (clue for summary in summaries for clue in summary.attributes.get(name, ()))
        parameter = self.names.parameter_class.rpartition(".")[2]
        return any(clue == "state" or clue.endswith(parameter) for clue in clues)

    def result(self, function: str) -> Type:
        module, inner = split_name(function)
        return self._resolve((module, f"returns:{inner}"))

    def variable(self, name: str) -> Type:
        module, inner = split_name(name)
        return self._resolve((module, f"variable:{inner}"))

    def may_get(self, function: str, name: str, wanted: Container[Kind]) -> bool:
        """Whether some caller is known to pass such a value for the parameter."""
        module, inner = split_name(function)
        return any(t.kind in wanted for t in self._evidence((module, f"param:{inner}:{name}")))

    def _resolve(self, start: _Clue) -> Type:
        found = kinds.join_all(self._evidence(start))
        found = kinds.suspecting(found, IN_PLACE, start in self._in_place)
        return kinds.UNKNOWN if found.kind is Kind.NONE else found  # it may be set later

    def _evidence(self, start: _Clue) -> list[Type]:
        """Every type that the clue leads to."""
        if start not in self._found:
            seen, level, found = {start}, [start], dict[Type, None]()
            while level and len(seen) < _MAX_CLUES:
                steps = [step for clue in level for step in self._expand(*clue)]
                found.update((step, None) for step in steps if isinstance(step, Type))
                level = [
                    s for s in dict.fromkeys(steps) if not isinstance(s, Type) and s not in seen
                ]
                seen.update(level)
            if any(clue == IN_PLACE for _, clue in seen):
                self._in_place.add(start)
            self._found[start] = [*found, *[kinds.UNKNOWN] * bool(level)]
        return self._found[start]

    def _expand(self, module: str, clue: str) -> Iterator[Type | _Clue]:
        sort, _, subject = clue.partition(":")
        if sort == "is":
            yield self._called(module, subject)
        elif sort == "moved":
            yield (built := self._called(module, subject) if subject else kinds.UNKNOWN)
            if not (isinstance(built, Type) and built.kind is Kind.MODULE):
                yield kinds.UNKNOWN
        elif sort == "method":
            yield self._method_result(subject)
        elif sort == "param":
            yield from self._arguments(module, *subject.split(":"))
        elif sort == "attr":
            yield from self._assignments(module, *subject.split(":"))
        elif sort == "returns":
            function = self.project.function(f"{module}:{subject}")
            yield from _clues(module, function.returns if function else None)
        elif sort == "variable":
            yield from _clues(module, self.project.summaries[module].variables.get(subject))
        elif clue != IN_PLACE:
            yield _SIMPLE[clue]

    def _called(self, module: str, spelled: str) -> Type | _Clue:
        target = self.project.names.lookup(module, spelled)
        name = target.name if target else spelled
        if ":" not in name:
            return external_result(self.project.book, name)
        if self.project.classes.get(name):
            return instance_type(self.project, name)
        home, inner = split_name(name)
        if self.project.function(name):
            return home, f"returns:{inner}"
        is_child = f"{home}:{inner.rpartition('.')[0]}" in self.project.classes.cells
        return kinds.DATA if is_child else kinds.UNKNOWN

    def _method_result(self, method: str) -> Type:
        book, names = self.project.book, self.project.book.names
        if method in names.array_methods:
            return kinds.ARRAY
        if method == "parse_args":
            return external_result(self.project.book, "argparse.Namespace")
        rule = book.find(TENSOR + method)
        if rule and rule.returns == "array":
            return kinds.ARRAY
        is_shared = method in names.foreign_members or method in names.container_members
        if rule is None or is_shared or MODULE + method in book.rules:
            return kinds.UNKNOWN
        if (
            method in self.project.classes.other_members
            or method in self.project.classes.cell_members
        ):
            return kinds.UNKNOWN
        is_tensor = kinds.RESULTS[rule.returns or "tensor"].kind is Kind.TENSOR
        return kinds.TENSOR if is_tensor and not rule.fields else kinds.UNKNOWN

    def _arguments(self, module: str, inner: str, parameter: str) -> Iterator[Type | _Clue]:
        name = f"{module}:{inner}"
        function, calls = self.calls.functions[name], self.calls.callers.get(name)
        if (
            inner.endswith((f".{self.names.forward}", ".__call__"))
            and f"{module}:{function.owner}" in self.project.classes.cells
        ):
            yield kinds.DATA
        elif not calls or self.calls.has_unseen_callers(name):
            yield kinds.UNKNOWN
        else:
            if parameter in function.defaults:
                yield from _clues(module, function.defaults[parameter])
            for call in calls:
                for key, hint in call.summary.arguments.items():
                    if key == "*":
                        yield kinds.UNKNOWN
                    elif call.parameter(key, function) == parameter:
                        yield from _clues(split_name(call.caller)[0], hint)

    def _assignments(self, module: str, inner: str, attribute: str) -> Iterator[Type | _Clue]:
        project, cls = self.project, f"{module}:{inner}"
        for relative in (
            *project.classes.ancestors(cls),
            *project.classes.descendants.get(cls, ()),
        ):
            summary = project.classes.get(relative)
            if summary and attribute in summary.attributes:
                yield from _clues(split_name(relative)[0], summary.attributes[attribute])


def _clues(module: str, hint: Hint | None) -> Iterator[_Clue]:
    for clue in sorted(hint or "?"):
        yield module, clue

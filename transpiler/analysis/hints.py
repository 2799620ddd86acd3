"""Turns the hints in other files' summaries into types."""

from __future__ import annotations

from collections.abc import Iterator

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.externals import external_result, instance_type
from ms_port.transpiler.kinds import Kind, Type
from ms_port.transpiler.project.call_graph import CallGraph
from ms_port.transpiler.project.index import Project, split_name
from ms_port.transpiler.project.summary import Hint

_SIMPLE = {
    "int": kinds.INT,
    "float": kinds.FLOAT,
    "bool": kinds.BOOL,
    "str": kinds.STR,
    "none": kinds.NONE,
    "state": kinds.STATE,
    "tuple": Type(Kind.TUPLE, item=kinds.UNKNOWN),
    "list": Type(Kind.LIST, item=kinds.UNKNOWN),
    "dict": Type(Kind.DICT, item=kinds.UNKNOWN),
    "?": kinds.UNKNOWN,
}
_MAX_DEPTH = 12

_Clue = tuple[str, str]  # a module, and a clue in its spelling


class Hints:
    def __init__(self, project: Project, calls: CallGraph) -> None:
        self.project, self.calls = project, calls
        self._types: dict[_Clue, Type] = {}

    def parameter(self, function: str, name: str) -> Type:
        module, inner = split_name(function)
        return self._resolve((module, f"param:{inner}:{name}"))

    def attribute(self, cls: str, name: str) -> Type:
        module, inner = split_name(cls)
        return self._resolve((module, f"attr:{inner}:{name}"))

    def result(self, function: str) -> Type:
        module, inner = split_name(function)
        return self._resolve((module, f"returns:{inner}"))

    def variable(self, name: str) -> Type:
        module, inner = split_name(name)
        return self._resolve((module, f"variable:{inner}"))

    def _resolve(self, start: _Clue) -> Type:
        """Join every type that the clue leads to. Only None is no evidence: it may be set later."""
        if start not in self._types:
            seen, level, found = {start}, [start], kinds.NONE._replace(name="nothing")
            for _ in range(_MAX_DEPTH):
                following = []
                for step in (step for clue in level for step in self._expand(*clue)):
                    if isinstance(step, Type):
                        found = step if found.name == "nothing" else kinds.join(found, step)
                    elif step not in seen:
                        seen.add(step)
                        following.append(step)
                    if found.kind is Kind.UNKNOWN:
                        break
                level = following
                if not level or found.kind is Kind.UNKNOWN:
                    break
            self._types[start] = kinds.UNKNOWN if level or found.kind is Kind.NONE else found
        return self._types[start]

    def _expand(self, module: str, clue: str) -> Iterator[Type | _Clue]:
        sort, _, subject = clue.partition(":")
        if sort == "is":
            yield self._called(module, subject)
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
        else:
            yield _SIMPLE[clue]

    def _called(self, module: str, spelled: str) -> Type | _Clue:
        target = self.project.lookup(module, spelled)
        name = target.name if target else spelled
        if ":" not in name:
            return external_result(self.project, name)
        if self.project.cls(name):
            return instance_type(self.project, name)
        home, inner = split_name(name)
        if self.project.function(name):
            return home, f"returns:{inner}"
        is_child = f"{home}:{inner.rpartition('.')[0]}" in self.project.cell_classes
        return kinds.DATA if is_child else kinds.UNKNOWN

    def _method_result(self, method: str) -> Type:
        book, names = self.project.book, self.project.book.names
        if method in ("numpy", "astype"):
            return kinds.ARRAY
        if method == "parse_args":
            return external_result(self.project, "argparse.Namespace")
        rule = book.find(f"Tensor.{method}")
        is_shared = method in names.foreign_members or method in names.container_members
        if rule is None or is_shared or f"Module.{method}" in book.rules:
            return kinds.UNKNOWN
        if method in self.project.other_members or method in self.project.cell_members:
            return kinds.UNKNOWN
        is_tensor = kinds.RESULTS[rule.returns or "tensor"].kind is Kind.TENSOR
        return kinds.TENSOR if is_tensor and not rule.fields else kinds.UNKNOWN

    def _arguments(self, module: str, inner: str, parameter: str) -> Iterator[Type | _Clue]:
        name = f"{module}:{inner}"
        function, calls = self.calls.functions[name], self.calls.callers.get(name)
        if inner.endswith(".forward") and f"{module}:{function.owner}" in self.project.cell_classes:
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
        for relative in (*project.ancestors(cls), *project.descendants.get(cls, ())):
            summary = project.cls(relative)
            if summary and attribute in summary.attributes:
                yield from _clues(split_name(relative)[0], summary.attributes[attribute])


def _clues(module: str, hint: Hint | None) -> Iterator[_Clue]:
    for clue in sorted(hint or "?"):
        yield module, clue

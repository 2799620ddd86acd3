"""What others see of a library: its types, without its inner workings.

A project gets only the modules that its own words lead to, since a library may have thousands.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from ms_port.transpiler.index.cache import dump_summary, load_summaries
from ms_port.transpiler.index.call_graph import CallGraph
from ms_port.transpiler.index.libraries import LIBRARY_FOLDER, names_spelled, names_taken
from ms_port.transpiler.index.project import Project
from ms_port.transpiler.index.resolver import split_name
from ms_port.transpiler.index.summary import ClassSummary, FunctionSummary, Hint, Summary, called_in
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.source.files import folders_above, join_path, module_key

_AS_A_WHOLE = "<whole>.py"


@dataclass(frozen=True)
class Interface:
    name: str
    stored: dict[str, bytes]  # summaries, by path
    imported: list[str]  # the dotted names that it takes from outside
    places_tensors: bool


def interface_of(name: str, project: Project, ready_for_graphs: Collection[str]) -> Interface:
    """`project` is the library's source."""
    calls, bound_by_stars = CallGraph(project), _StarExpander(project).bound
    stored = {}
    ready = _by_module(calls.in_models | {_resolved(project, name, n) for n in ready_for_graphs})
    differentiating = _by_module(_differentiating(calls))
    for module, summary in project.summaries.items():
        functions = {
            inner: _outline(function, calls.mutated.get(f"{module}:{inner}", set()))
            for inner, function in summary.functions.items()
        }
        outline = Summary(
            imports=bound_by_stars(module) | summary.imports,
            aliases=summary.aliases,
            variables=summary.variables,
            exported=summary.exported,
            classes=summary.classes,
            functions=functions,
            signs=summary.signs,
            places_tensors=summary.places_tensors,
            ready_for_graphs=frozenset(ready[module]),
            differentiating=frozenset(differentiating[module]),
        )
        stored[project.paths[module]] = dump_summary(outline)
    stored[f"{name}/{_AS_A_WHOLE}"] = dump_summary(_as_a_whole(project))
    summaries = project.summaries.values()
    imported = {n for s in summaries for n in names_taken(s) if n.split(".")[0] not in ("", name)}
    return Interface(name, stored, sorted(imported), any(s.places_tensors for s in summaries))


def _resolved(project: Project, library: str, name: str) -> str:
    return project.names.resolve_import(next(iter(project.summaries), library), name).name


def _by_module(names: set[str]) -> defaultdict[str, list[str]]:
    found = defaultdict(list)
    for module, inner in map(split_name, names):
        found[module].append(inner)
    return found


def _differentiating(calls: CallGraph) -> set[str]:
    members = calls.project.book.members(Trait.DIFFERENTIATES)
    pending = [name for name, function in calls.functions.items() if members & function.methods]
    found = set(pending)
    for name in pending:
        callers = {call.caller for call in calls.callers.get(name, ())} - found
        found |= callers
        pending += callers
    return found | {name.rpartition(".")[0] for name in found if calls.functions[name].owner}


def _outline(function: FunctionSummary, mutated: set[str]) -> FunctionSummary:
    return replace(function, calls=[], mentions=set(), methods=set(), mutated=mutated)


def _as_a_whole(project: Project) -> Summary:
    """What any part of the library may do to the objects that it is given, or gives."""
    names, usage = project.book.names, project.usage
    renamed = ClassSummary([names.module_class], set(names.reserved & project.classes.cell_members))
    return Summary(
        imports={root: root for root in names.assumed_imports},
        imported_modules=set(names.assumed_imports),
        classes={"<any model>": renamed},
        functions={"": FunctionSummary()},
        attributes_read=usage.attributes_used,
        attributes_written=usage.attributes_written,
    )


class _StarExpander:
    """Makes plain imports of `import *`, so that following one need not read every module."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self._bound: dict[str, dict[str, str]] = {}

    def bound(self, module: str) -> dict[str, str]:
        if module not in self._bound:
            found = self._bound[module] = {}
            for star in self.project.summaries[module].stars:
                source = self.project.names.star_source(module, star).removesuffix(":")
                found |= self._offered(source) if source in self.project.summaries else {}
        return self._bound[module]

    def _offered(self, module: str) -> dict[str, str]:
        s, dotted = self.project.summaries[module], module.replace("/", ".")
        own = (*s.imports, *s.aliases, *s.variables, *s.classes, *s.functions, *(s.exported or ()))
        names = {name: f"{dotted}.{name}" for name in own if name.isidentifier()}
        public = s.exported is None
        return {
            name: target
            for name, target in (self.bound(module) | names).items()
            if (not name.startswith("_") if public else name in (s.exported or ()))
        }


def words_of(summaries: Collection[Summary]) -> set[str]:
    texts = (
        text
        for s in summaries
        for text in (*s.imported_modules, *s.attributes_read, *names_spelled(s))
    )
    return set(re.findall(r"\w+", " ".join(set(texts))))


def visible_summaries(interfaces: Collection[Interface], words: set[str]) -> dict[str, Summary]:
    """The part of the libraries that code with these words can name, by path in a project."""
    stored = {path: data for each in interfaces for path, data in each.stored.items()}
    reach = _Reach(stored)
    for each in interfaces:
        reach.follow(each.name, words)
        reach.load(module_key(f"{each.name}/{_AS_A_WHOLE}"))
    return {join_path(LIBRARY_FOLDER, path): summary for path, summary in reach.summaries()}


class _Reach:
    def __init__(self, stored: Mapping[str, bytes]) -> None:
        self.stored, self.paths = stored, {module_key(path): path for path in stored}
        self.folders = folders_above(stored)
        self.load = cache(self._load)
        self.loaded: dict[str, Summary] = {}
        self.wanted: defaultdict[str, dict[str, str | None]] = defaultdict(dict)

    def _load(self, module: str) -> Summary:
        if module not in self.paths:
            return Summary()
        summary: Summary = load_summaries(self.stored[self.paths[module]])
        self.loaded[module] = summary
        return summary

    def follow(self, library: str, words: set[str]) -> None:
        """Every word is tried on each module that the words themselves lead to."""
        pending, seen = [library], {library}
        for module in pending:
            summary = self.load(module)
            own = (summary.imports, summary.aliases, summary.variables, summary.classes)
            names = words.intersection(name for each in (*own, summary.functions) for name in each)
            names |= {word for word in words if self._exists(f"{module}/{word}")}
            found = {inner for name in names if (inner := self._want(module, [name]))} - seen
            seen |= found
            pending += found

    def _exists(self, module: str) -> bool:
        return module in self.paths or module in self.folders

    def _want(self, module: str, parts: Sequence[str]) -> str | None:
        """Takes in what a dotted name needs. Returns the module that it names, if any."""
        self.load(module)
        if not parts:
            return module
        inner = self._member(module, parts[0])
        return self._want(inner, parts[1:]) if inner else None

    def _member(self, module: str, name: str) -> str | None:
        members, summary = self.wanted[module], self.load(module)
        if name not in members:
            inner = join_path(module, name)
            members[name] = inner if self._exists(inner) else None
            if target := summary.imports.get(name):
                level = len(target) - len(target.lstrip("."))
                start = self.paths[module].split("/")[:-level] if level else []
                found = self._want("", [*start, *filter(None, target.split("."))])
                members[name] = found or members[name]
            for spelled in _mentioned_by(summary, name):
                self._want(module, spelled.split("."))
        return members[name]

    def summaries(self) -> Iterator[tuple[str, Summary]]:
        for module, summary in sorted(self.loaded.items()):
            if not self.paths[module].endswith(_AS_A_WHOLE):
                wanted = {*self.wanted[module], ""}
                summary.classes = {n: c for n, c in summary.classes.items() if _top(n) in wanted}
                summary.functions = {
                    n: f for n, f in summary.functions.items() if _top(n) in wanted
                }
                if not (summary.classes or summary.functions.keys() - {""}):
                    summary.signs, summary.places_tensors = set(), False  # only a way to others
            yield self.paths[module], summary


def _top(name: str) -> str:
    return name.partition(".")[0]


def _mentioned_by(summary: Summary, name: str) -> Iterator[str]:
    """The names that the type of a top-level definition depends on."""
    yield from filter(None, [summary.aliases.get(name)])
    hints: list[Hint] = [summary.variables.get(name, frozenset())]
    hints += [f.returns for inner, f in summary.functions.items() if _top(inner) == name]
    for inner, cls in summary.classes.items():
        if _top(inner) == name:
            yield from cls.bases
            hints += cls.attributes.values()
    yield from filter(None, (called_in(clue) for hint in hints for clue in hint))

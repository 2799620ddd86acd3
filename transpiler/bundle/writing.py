"""Writes one file of a bundle: its imports, then its definitions as they stand in the source."""

from __future__ import annotations

import ast
import sys
import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from ms_port.transpiler.bundle.definitions import Definition, Dotted, Extra, Library, Module, Symbol
from ms_port.transpiler.bundle.placement import Placement
from ms_port.transpiler.bundle.sources import Namespace, Target
from ms_port.transpiler.bundle.spelling import Spelling
from ms_port.transpiler.source.file_kinds import SUPPORT_MARK

_HEADER = f"MindSpore code for what this project needs and MindSpore lacks. {SUPPORT_MARK}"
_FORWARDING = "Where code that was written for an earlier layout of this package finds these names."
_WIDTH = 100
_RELEASE_CHECK = """\
from mindspore import __version__ as _release

if tuple(map(int, _release.split(".")[:2])) < ({numbers}):
    raise ImportError(f"this port needs MindSpore {oldest} or later, and this is {{_release}}")
"""


class Bundle:
    def __init__(self, placement: Placement) -> None:
        self.placement, self.sources = placement, placement.sources
        self.contents = placement.files()
        self.members = placement.selection.namespaces
        self.spellings = {
            path: Spelling(self.sources, definitions, self.members.get(path, {}))
            for path, definitions in self.contents.items()
        }
        self.packages = {(), *(path[:-1] for path in self.contents)}

    def files(self) -> dict[str, bytes]:
        return dict(sorted((self._name(path), self._text(path).encode()) for path in self.contents))

    def _name(self, path: Dotted) -> str:
        return "/".join((*path, "__init__") if path in self.packages else path) + ".py"

    def _text(self, path: Dotted) -> str:
        body = "".join(self._body(path))  # first, since it settles which names are needed
        names = self.spellings[path].meanings
        inner = {n for n, target in names.items() if path and target == Namespace((*path, n))}
        imported = {name: target for name, target in names.items() if name not in inner}
        head = [f'"""{self._docstring(path)}"""\n', *self._imports(path, imported)]
        if not path and (oldest := self.placement.selection.oldest_mindspore):
            head.insert(1, _RELEASE_CHECK.format(oldest=oldest, numbers=oldest.replace(".", ", ")))
        if listed := sorted(self.members.get(path, ())):
            head.append(_listing(listed))
        text = "\n".join(head) + body
        if inner:  # they build on what is above
            text += f"\n\nfrom . import {', '.join(sorted(inner))}  # noqa: E402\n"
        return text

    def _docstring(self, path: Dotted) -> str:
        if not path:
            return _HEADER
        text = self.sources.module(path).docstring if self.sources.exists(path) else _FORWARDING
        return f"{text}\n" if "\n" in text else text

    def _body(self, path: Dotted) -> Iterator[str]:
        definitions, spelling = self.contents[path], self.spellings[path]
        texts = [self._respelled(definition, spelling) for definition in definitions]
        other_names = defaultdict(list)
        for name, target in spelling.meanings.items():
            if spelling.defined.get(target, name) != name:
                other_names[target].append(f"\n\n{name} = {spelling.defined[target]}\n")
        last = None
        for definition, text in zip(definitions, texts):
            module = definition.module
            if module is not (last and last.module) and module.path != path:
                yield f"\n\n{_heading(module)}"
                last = None
            yield f"{_gap(last, definition)}{text}"
            for name in definition.names:
                yield from other_names.pop(Symbol(module.path, name), ())
            last = definition

    def _respelled(self, definition: Definition, spelling: Spelling) -> str:
        changes = list(_removals(definition, self.sources.left_out(definition)))
        for use in self.sources.uses(definition):
            reference, name = use.reference, spelling.of(use)
            if (name,) != reference.parts[: use.length]:
                end = reference.ends[use.length - 1]
                changes.append((reference.start, end, reference.form.format(name)))
        data, position, text = definition.module.code.data, definition.start, ""
        for start, end, new in sorted(changes, key=lambda change: (change[0], -change[1])):
            if start >= position:  # else it lies in what was removed
                text, position = text + data[position:start].decode() + new, end
        return text + data[position : definition.end].decode()

    def _imports(self, path: Dotted, names: dict[str, Target]) -> Iterator[str]:
        """Grouped and sorted as isort would."""
        libraries = {name: t for name, t in names.items() if isinstance(t, Library)}
        origins: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
        for name, target in names.items():
            if isinstance(target, Namespace):
                origins[self._relative(path, target.path[:-1])].append((target.path[-1], name))
            elif isinstance(target, Symbol) and (home := self.placement.file_of(target)) != path:
                there = self.spellings[home].defined[target]
                origins[self._relative(path, home)].append((there, name))
        if self.contents[path]:
            yield "from __future__ import annotations\n"
        yield from _library_imports(libraries, self._submodules(path))
        furthest_first = sorted(origins, key=lambda each: (len(each.lstrip(".")) - len(each), each))
        if origins:
            yield "".join(_from_import(origin, origins[origin]) for origin in furthest_first)

    def _submodules(self, path: Dotted) -> set[str]:
        """Such as `urllib.parse`, which `import urllib` would not load."""
        return {
            name
            for definition in self.contents[path]
            for name in definition.module.submodule_imports
            for reference in definition.references
            if reference.parts[:2] == tuple(name.split(".")[:2])
        }

    def _relative(self, path: Dotted, to: Dotted) -> str:
        folder, dots = path if path in self.packages else path[:-1], "."
        while to[: len(folder)] != folder:
            folder, dots = folder[:-1], f"{dots}."
        return dots + ".".join(to[len(folder) :])


def _heading(module: Module) -> str:
    first, *others = (module.docstring or ".".join(module.path)).splitlines()
    lines = [f"# --- {first}", *(f"# {line}".rstrip() for line in others)]
    return "".join(f"{line}\n" for line in lines)


def _gap(above: Definition | None, below: Definition) -> str:
    nodes = (above and above.node, below.node)
    if any(isinstance(node, ast.FunctionDef | ast.ClassDef) for node in nodes):
        return "\n\n"
    return "" if above and below.follows_closely else "\n"


def _removals(definition: Definition, left_out: list[Extra]) -> Iterator[tuple[int, int, str]]:
    """Of extras or their marks, and of imports that move to the top. No block is left empty."""
    code = definition.module.code
    gone = [*(extra.node for extra in left_out), *(node for _, node in definition.inner_imports)]
    for extra in definition.extras:
        is_last = extra.node is extra.block[-1] and all(node in gone for node in extra.block)
        filler = f"{' ' * extra.node.col_offset}pass\n" if is_last else ""
        yield (*extra.span, filler) if extra in left_out else (*extra.mark, "")
    for block, node in definition.inner_imports:
        if node is block[-1]:
            yield code.start(node), code.end(node), "pass"
        else:
            end = code.line_start((node.end_lineno or 0) + 1)
            yield code.line_start(node.lineno), end + (code.data[end : end + 1] == b"\n"), ""


def _library_imports(names: dict[str, Library], submodules: Collection[str]) -> Iterator[str]:
    origins = defaultdict(list)
    for name, library in names.items():
        if (library.origin, library.name) != ("builtins", name):
            origins[library.origin].append((library.name, name))
    loaded = {(top, top) for top in (name.partition(".")[0] for name in submodules)}
    modules = {*origins.pop("", ()), *((name, name) for name in submodules)} - loaded
    lines = [(pair[0], f"import {_renamed(*pair)}\n") for pair in sorted(modules)]
    for origin in sorted(origins, key=str.lower):
        lines.append((origin, _from_import(origin, origins[origin])))
    standard = [line for name, line in lines if name.partition(".")[0] in sys.stdlib_module_names]
    others = [line for _, line in lines if line not in standard]
    yield from filter(None, map("".join, (standard, others)))


def _from_import(origin: str, pairs: Iterable[tuple[str, str]]) -> str:
    def constants_then_classes(pair: tuple[str, str]) -> tuple[bool, bool, str, str]:
        name = pair[0]
        return not (name.isupper() and len(name) > 1), not name[0].isupper(), name.lower(), pair[1]

    names = [_renamed(*pair) for pair in sorted(pairs, key=constants_then_classes)]
    line = f"from {origin} import {', '.join(names)}\n"
    return line if len(line) <= _WIDTH else _one_to_a_line(f"from {origin} import (", names, ")")


def _renamed(name: str, alias: str) -> str:
    return name if name == alias else f"{name} as {alias}"


def _listing(names: Sequence[str]) -> str:
    items = ", ".join(f'"{name}"' for name in names)
    if len(line := f"__all__ = [{items}]") <= _WIDTH:
        return f"{line}\n"
    return f"__all__ = [\n{textwrap.indent(textwrap.fill(f'{items},', _WIDTH - 4), '    ')}\n]\n"


def _one_to_a_line(opening: str, items: Sequence[str], closing: str) -> str:
    return "".join([f"{opening}\n", *(f"    {item},\n" for item in items), f"{closing}\n"])

"""One library as it is converted: the files that are kept, with its patches applied."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from ms_port.transpiler.findings import Finding
from ms_port.transpiler.libraries.contents import files_of, is_built_on_torch, metadata_of
from ms_port.transpiler.libraries.installed import Library
from ms_port.transpiler.libraries.knowledge import knowledge_of
from ms_port.transpiler.libraries.patching import PatchedFile, apply_patches
from ms_port.transpiler.libraries.store import key_of
from ms_port.transpiler.pipeline.one_file import read_file
from ms_port.transpiler.source.files import Tree


class LibrarySource:
    def __init__(self, library: Library, rule_files: Sequence[Path]) -> None:
        self.library = library
        self.knowledge = knowledge_of(library.name, library.version, rule_files)
        self._files = files_of(library)
        self._kept = [path for path in self._files if not self.knowledge.leaves_out(path)]
        sources = tuple(path for path in self._kept if path.endswith(".py"))
        self.installed = Tree(library.path.parent, sources, (), import_roots=("",), is_library=True)

    @cached_property
    def key(self) -> str:
        """Changes with anything of the library's that its conversion depends on."""
        contents = (read_file(self.installed, path) for path in self.installed.sources)
        return key_of([self.knowledge, self.installed.sources, key_of(contents)])

    @property
    def data(self) -> dict[str, Path]:
        others = {path: self._files[path] for path in self._kept if not path.endswith(".py")}
        usable = {path: file for path, file in others.items() if not is_built_on_torch(file)}
        return usable | metadata_of(self.library)

    @cached_property
    def tree(self) -> Tree:
        files = self._patched[0]
        return replace(self.installed, patched={path: files[path].content for path in files})

    @property
    def harmless(self) -> dict[str, list[tuple[range, list[str]]]]:
        return {path: file.harmless for path, file in self._patched[0].items()}

    @property
    def unapplied_patches(self) -> list[str]:
        return self._patched[1]

    def as_installed(self, finding: Finding) -> Finding:
        """On the line that it has without the patches."""
        file = self._patched[0].get(finding.path)
        return replace(finding, line=file.origin(finding.line)) if file else finding

    @cached_property
    def _patched(self) -> tuple[dict[str, PatchedFile], list[str]]:
        return apply_patches(self.knowledge, self._files, partial(read_file, self.installed))

"""What the project as a whole does: which frameworks it imports and which attributes it uses."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import cached_property

from ms_port.transpiler.index import signs
from ms_port.transpiler.index.classes import Classes
from ms_port.transpiler.index.libraries import names_spelled
from ms_port.transpiler.index.resolver import Resolver, split_name
from ms_port.transpiler.rulebook.model import TENSOR
from ms_port.transpiler.rulebook.traits import Trait

_HANDED_ON = {signs.EMPTY, signs.NUMPY_INDICES, signs.COMPLEX, "double", "half"}


class Usage:
    def __init__(
        self, names: Resolver, classes: Classes, uses_torch: bool, is_library: bool
    ) -> None:
        self.uses_torch, self._is_library = uses_torch, is_library
        self._names, self._classes, self._book = names, classes, names.book
        self._summaries = names.summaries

    def is_ported(self, module: str) -> bool:
        """Whether a file that names no torch works on MindSpore's tensors already."""
        if self._is_library:  # only a patch names MindSpore there
            return False
        return module in self._mindspore_users or bool(
            self._mindspore_users and not self.uses_torch
        )

    def is_mindspore_class(self, name: str) -> bool:
        """Whether the class is MindSpore code already, in a file that also uses torch."""
        return split_name(name)[0] in self._mindspore_users and any(
            not self._book.names.ported_roots.isdisjoint(re.split(r"[./:]", base))
            for base in self._classes.ancestors(name)[1:]
        )

    @cached_property
    def _mindspore_users(self) -> set[str]:
        return {
            module
            for module, summary in self._summaries.items()
            if any(
                self._book.names.ported_roots & {*n.split(".")} for n in summary.imported_modules
            )
        }

    def may_have_sparse_tensors(self, module: str) -> bool:
        """In a project they may go anywhere. A library keeps them to the files that name them."""
        return module in self._sparse_users or (not self._is_library and self._passes_sparse)

    @cached_property
    def _passes_sparse(self) -> bool:
        """An optimizer that is ready for sparse gradients hands none to a model."""
        package = self._book.names.optimizer_package
        optimizers = (
            name
            for name in self._classes
            if any(base.startswith(package) for base in self._classes.ancestors(name))
        )
        return bool(
            self._sparse_users and self._sparse_users - {split_name(n)[0] for n in optimizers}
        )

    @cached_property
    def _sparse_users(self) -> set[str]:
        """The files that make a sparse tensor, or call what only works on one."""
        words, found = self._book.members(Trait.SPARSE), set()
        for module, summary in self._summaries.items():
            spelled = (n for n in names_spelled(summary) if n.rpartition(".")[2] in words)
            targets = filter(None, (self._names.lookup(module, name) for name in spelled))
            names = [self._book.public_name(target.name) for target in targets]
            names += [TENSOR + m for f in summary.functions.values() for m in f.methods & words]
            if any(self._book.has(name, Trait.SPARSE) for name in names):
                found.add(module)
        return found

    @cached_property
    def imported_names(self) -> set[str]:
        """The last part of everything that some file imports."""
        imported = (name for s in self._summaries.values() for name in s.imported_modules)
        return {name.rpartition(".")[2] for name in imported if not self._book.covers(name)}

    @cached_property
    def compared_classes(self) -> set[str]:
        """The torch names that are stored as values, if the project may compare classes to them."""
        if self._is_library:  # its users may do anything with its layers
            return set(self._book.rules.entries)
        if not any(summary.compares_classes for summary in self._summaries.values()):
            return set()
        spelled = {
            (module, name)
            for module, summary in self._summaries.items()
            for function in summary.functions.values()
            for name in function.mentions
            if name.rpartition(".")[2][0].isupper()
        }
        return {target.name for place in spelled if (target := self._names.lookup(*place))}

    @cached_property
    def seeds(self) -> bool:
        """Whether some file may set a seed: torch's, or by the same word NumPy's."""
        imported = (name for s in self._summaries.values() for name in s.imported_modules)
        spelled = self.attributes_used | {name.rpartition(".")[2] for name in imported}
        return self._is_library or not spelled.isdisjoint(self._book.members(Trait.SEEDS))

    @cached_property
    def may_have_numpy_values(self) -> bool:
        libraries = (*self._book.names.array_libraries, *self._book.names.table_libraries)
        return self._is_library or not self.imported_names.isdisjoint(libraries)

    @cached_property
    def may_fork(self) -> bool:
        imported = {name for s in self._summaries.values() for name in s.imported_modules}
        words = self.attributes_used.union(*(name.split(".") for name in imported))
        return not (self._is_library or words.isdisjoint(self._book.names.forkers))

    @cached_property
    def changers(self) -> dict[str, set[str]]:
        """For each attribute, the functions that change it in place, without their modules."""
        found = defaultdict(set)
        for sign in self.signs:
            if sign.startswith(signs.CHANGES):
                attribute, _, function = sign.removeprefix(signs.CHANGES).partition(" ")
                found[attribute].add(function)
        return found

    @cached_property
    def attributes_written(self) -> set[str]:
        """Attributes that some file sets on an object other than `self`."""
        return set().union(*(summary.attributes_written for summary in self._summaries.values()))

    @cached_property
    def attributes_used(self) -> set[str]:
        """Attributes that some file reads or sets on an object other than `self`."""
        return self.attributes_written.union(*(s.attributes_read for s in self._summaries.values()))

    @cached_property
    def signs(self) -> set[str]:
        return set().union(*(summary.signs for summary in self._summaries.values()))

    @cached_property
    def may_have_empty_tensors(self) -> bool:
        is_told = any(signs.TOLD_ANYTHING + name in self.signs for name in self._counting)
        is_shown = not self.signs.isdisjoint({signs.EMPTY, signs.ANY_LENGTH})
        return self._is_library or is_shown or is_told

    @cached_property
    def _counting(self) -> set[str]:
        return signs.counting_functions(self.signs)

    def signs_near(self, module: str) -> set[str]:
        """Those of a file, and of the files that import from it and so may hand it their data."""
        return (
            self._handed_on(module)
            | self._summaries[module].signs
            | self._signs_of_importers.get(module, set())
        )

    def _handed_on(self, module: str) -> set[str]:
        own = self._summaries[module].signs
        told_zero = {s.removeprefix(signs.TOLD_ZERO) for s in own if s.startswith(signs.TOLD_ZERO)}
        counts_zero = told_zero & self._counting or (
            signs.ZERO in own and self.may_have_empty_tensors
        )
        return own & _HANDED_ON | ({signs.EMPTY} if counts_zero else set())

    @cached_property
    def _signs_of_importers(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for module, summary in self._summaries.items():
            handed_on = self._handed_on(module)
            for name in summary.imports if handed_on else ():
                if target := self._names.lookup(module, name):
                    found.setdefault(split_name(target.name)[0], set()).update(handed_on)
        return found

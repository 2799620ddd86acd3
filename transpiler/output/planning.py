"""Decides which files of a port are written, removed or kept. It changes nothing."""

from __future__ import annotations

import filecmp
import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from ms_port.transpiler.bundle.package import files_written
from ms_port.transpiler.errors import PortError
from ms_port.transpiler.options import as_flags
from ms_port.transpiler.output.contents import (
    BulkCopy,
    Content,
    Link,
    Text,
    digest_of,
    is_executable,
    is_plain_file,
)
from ms_port.transpiler.output.data_files import CHECKPOINTS
from ms_port.transpiler.output.library_files import LibraryFile, library_files
from ms_port.transpiler.output.manifest import Entry, libraries_in, origin_of
from ms_port.transpiler.output.merging import Bases, conflicts_in, merge, mergeable_text
from ms_port.transpiler.output.plan import NEEDS_MERGING, Kept, Plan, Policy
from ms_port.transpiler.output.port_folder import PortFolder
from ms_port.transpiler.output.support_files import package_of, plan_support
from ms_port.transpiler.pipeline.conversion import Conversion
from ms_port.transpiler.source.files import Tree, absolute, folders_above, name_in, under


def is_covered(tree: Tree, paths: Sequence[Path], name: str) -> bool:
    """Whether a run on `paths` would have found this file, were it still part of the source."""
    path = tree.root / name
    unreadable = (finding.path for finding in tree.findings)
    return any(map(path.is_relative_to, map(absolute, paths))) and not under([name], [*unreadable])


def plan_update(
    conversion: Conversion, data: Mapping[str, Content], port: PortFolder, policy: Policy
) -> Plan:
    root = conversion.tree.root
    wanted = dict(data)
    for file in conversion.files:
        wanted[file.path] = Text(file.content, root / file.path, file.original)
    return _Planner(conversion, port, policy).plan(wanted)


class _Planner:
    def __init__(self, conversion: Conversion, port: PortFolder, policy: Policy) -> None:
        self.conversion, self.port, self.policy = conversion, port, policy
        self.origin = origin_of(conversion.tree.root, port.entries)
        self.result = Plan(dict(port.entries))
        self.bases = Bases(port.path)
        self.clashes: dict[str, str] = {}
        self.frozen: set[str | None] = set()  # support packages that stay as they are
        self.libraries: dict[str, LibraryFile] = {}

    def plan(self, wanted: dict[str, Content]) -> Plan:
        self.libraries = library_files(self.conversion, wanted)
        self._refuse_to_drop_libraries()
        wanted = wanted | {name: file.content for name, file in self.libraries.items()}
        for name in self._stale(wanted):
            self._retire(name)
        self._refuse_mixed_variants(wanted)
        support = self._support(wanted)
        # The package comes first, so that no file lands before the names that it uses.
        others = (name for name in sorted(wanted) if package_of(name) not in self.frozen)
        for name in dict.fromkeys([*support, *others]):
            content = support.get(name) or wanted[name]
            self._place(name, content)
            if name not in self.libraries:  # bases are committed, and libraries need not be
                self._note_base(name, content)
        if self.clashes:
            lines = (f"\n  {self.port.path / name}: {why}" for name, why in self.clashes.items())
            raise PortError(f"nothing was written, because these are in the way:{''.join(lines)}")
        return self.result

    def _refuse_mixed_variants(self, wanted: Collection[str]) -> None:
        """Files share one support package, which a variant changes under them."""
        chosen = self.conversion.options.variants
        for name, entry in self.result.entries.items():
            stays = entry.source and name not in wanted and self.port.has_file(name)
            if stays and entry.variants != chosen and not self.policy.force:
                raise PortError(
                    f"nothing was written, because {self.port.path / name} was converted with "
                    f"{as_flags(entry.variants)} and would stay; convert with the same options, "
                    "or convert all of the port's sources at once"
                )

    def _refuse_to_drop_libraries(self) -> None:
        """A part of the source is converted as the rest was, since the rest needs them."""
        converted = {library.name for library in self.conversion.libraries}
        if self.policy.part and (others := libraries_in(self.port.entries).keys() - converted):
            flags = " ".join(f"--with {name}" for name in sorted(others))
            raise PortError(
                f"nothing was written, because {self.port.path} was converted with {flags}; "
                "convert with the same options, or convert all of the port's sources at once"
            )

    def _stale(self, wanted: Collection[str]) -> list[str]:
        folders = folders_above(wanted)
        converted = {library.name for library in self.conversion.libraries}
        is_alone = all(map(self._is_ours, self.port.entries.values()))

        def is_gone(name: str, entry: Entry) -> bool:
            """Another source of this port may still need a library that this one does not."""
            if entry.library:
                return is_alone or entry.library in converted
            return self.policy.is_gone(name)

        return [
            name
            for name, entry in self.port.entries.items()
            if name not in wanted and not _is_generated(name, entry) and self._is_ours(entry)
            if name in folders or is_gone(name, entry) or _is_below(name, wanted)
        ]

    def _support(self, wanted: Collection[str]) -> dict[str, Text]:
        port, entries = self.port, self.port.entries
        generated = [name for name, entry in entries.items() if _is_generated(name, entry)]
        written = files_written(port.path / self.conversion.support_path)
        generated += sorted({name_in(port.path, path) for path in written}.difference(entries))
        edited = {
            package_of(name) or ""
            for name in generated
            if port.has_file(name) and not self._may_replace(name)
        }

        def stays(name: str) -> bool:
            is_replaced = name in wanted and self._may_replace(name)
            return not is_replaced and name not in self.result.removals

        files = plan_support(self.conversion, port.path, entries, stays, edited)
        for name in dict.fromkeys([*generated, *files]):
            if reason := self._holds_back(name, files.get(name), files):
                self.result.kept[name] = reason
                self.frozen.add(package_of(name))
        for name in [name for name in self.result.merges if package_of(name) in self.frozen]:
            del self.result.merges[name]
            self.result.conflicts.pop(name, None)
            self.result.kept[name] = Kept.SUPPORT_OUTDATED
        for name in generated:
            if name not in files and name not in wanted and package_of(name) not in self.frozen:
                # Left there, an earlier `optim/` would hide a new `optim.py`.
                is_in_use = f"{package_of(name)}/__init__.py" in files
                self._retire(name, even_if_edited=is_in_use and self.policy.force)
        return {name: text for name, text in files.items() if package_of(name) not in self.frozen}

    def _holds_back(self, name: str, new: Text | None, files: Collection[str]) -> Kept | None:
        """A package's files import each other, so one that cannot be renewed stops them all."""
        port, old = self.port, self.port.entries.get(name)
        if not port.has_file(name) or self._may_replace(name) or self.policy.backups:
            return None
        if new is None:
            reason = Kept.SUPPORT_OUTDATED if old and old.digest else Kept.UNRECORDED
            if f"{package_of(name)}/__init__.py" not in files:
                return None
            self.result.without_base += [name] * (reason in NEEDS_MERGING)
            return reason
        if new.is_at(port.path / name) or (old and old.digest == new.digest):
            return None
        reason = self._reason(old, self._entry_for(new))
        return None if self._merged(name, new, reason) else reason

    def _retire(self, name: str, even_if_edited: bool = False) -> None:
        if self.port.has_file(name):
            if not (self.port.is_unedited(name) or self.policy.backups or even_if_edited):
                self.result.kept[name] = Kept.SOURCE_GONE
                return
            self.result.removals.add(name)
        self.result.entries.pop(name, None)

    def _place(self, name: str, content: Content) -> None:
        if not self._make_way(name, content):
            return
        path, old = self.port.path / name, self.port.entries.get(name)
        new = self.libraries[name].entry if name in self.libraries else self._entry_for(content)
        if self.port.has_file(name):
            has_other_mode = not new.link and is_executable(path) != new.executable
            is_own_mode = has_other_mode and (not old or old.executable == new.executable)
            if is_own_mode and not self.policy.force:
                self.result.own_modes.add(name)
                has_other_mode = False
            if content.is_at(path):
                if not has_other_mode:
                    self.result.entries[name] = new
                    return
            elif isinstance(content, Link) and self._serves_for(name, content):
                return
            elif self._is_own_data(name, content):
                self.result.kept[name] = Kept.OWN_DATA
                return
            elif not self._may_replace(name):
                reason = self._reason(old, new)
                if self._merged(name, content, reason):
                    self.result.entries[name] = new
                else:
                    self.result.kept[name] = reason
                return
        self.result.writes[name] = content
        self.result.entries[name] = new

    def _merged(self, name: str, content: Content, reason: Kept) -> bool:
        """Merges an edited file if that is wanted and can be done, and notes what stops it."""
        path, result = self.port.path / name, self.result
        if name in result.merges or reason not in (*NEEDS_MERGING, Kept.EDITED):
            return name in result.merges
        new = mergeable_text(name, content) if is_plain_file(path) else None
        edited = b"" if new is None else path.read_bytes()
        if lines := conflicts_in(edited):
            result.conflicts[name] = lines
        elif reason in NEEDS_MERGING:
            base = self.bases.get(self.port.entries[name].digest)
            if new is None or base is None or b"\0" in edited:
                result.without_base.append(name)
            elif self.policy.merge:
                merged = merge(edited, base, new)
                result.merges[name] = Text(merged.content)
                result.conflicts |= {name: merged.conflicts} if merged.conflicts else {}
        return name in result.merges

    def _note_base(self, name: str, content: Content) -> None:
        entry = self.result.entries.get(name)
        if entry and (text := mergeable_text(name, content)) is not None:
            if entry.digest == content.digest:
                self.result.bases.append(content if isinstance(content, Text) else Text(text))

    def _make_way(self, name: str, content: Content) -> bool:
        port, result = self.port, self.result
        obstacle = port.obstacle_to(name)
        if obstacle and obstacle not in result.removals:
            if self.policy.force:
                result.removals.add(obstacle)
                result.kept.pop(obstacle, None)
                result.entries.pop(obstacle, None)
                return True
            if (port.path / obstacle).is_symlink():
                result.kept[obstacle] = Kept.LINK_IN_THE_WAY
            else:
                why = "a file, where the port needs a folder; move it, or use --force"
                self.clashes[obstacle] = why
            return False
        if port.has_folder(name) and not port.is_emptied(name, result.removals):
            if isinstance(content, Link) and os.path.isdir(content.source):
                self._keep_folder(name)
            else:
                self.clashes[name] = "a folder, where the port needs a file; move it"
            return False
        return True

    def _keep_folder(self, folder: str) -> None:
        """The port reads its data from this folder, so the copies in it stay."""
        for name, entry in self.port.entries.items():
            if name.startswith(f"{folder}/"):
                self.result.removals.discard(name)
                self.result.kept.pop(name, None)
                self.result.entries[name] = entry
        self.result.kept[folder] = Kept.FOLDER_IN_THE_WAY

    def _serves_for(self, name: str, link: Link) -> bool:
        """A true copy is better than a link, and another's link to the same place is as good."""
        path = self.port.path / name
        if path.is_symlink():
            is_same = os.path.realpath(path) == os.path.realpath(path.parent / link.target)
            return is_same and not self._may_replace(name)
        is_comparable = link.is_shared and os.access(link.source, os.R_OK)
        return is_comparable and filecmp.cmp(link.source, path)

    def _is_own_data(self, name: str, content: Content) -> bool:
        """Forcing new code into a port must not cost the weights that it has trained."""
        if self.policy.backups or (self.port.path / name).is_symlink():
            return False
        is_large = content.is_shared if isinstance(content, Link) else type(content) is BulkCopy
        return (is_large or name.endswith(CHECKPOINTS)) and not self.port.is_unedited(name)

    def _may_replace(self, name: str) -> bool:
        if self.policy.force:
            return True
        return self.port.is_unedited(name) and self._is_ours(self.port.entries[name])

    def _is_ours(self, entry: Entry) -> bool:
        return entry.origin in ("", self.origin) or self.policy.is_only_source

    def _entry_for(self, content: Content) -> Entry:
        if isinstance(content, Link):
            return Entry(self.origin, content.digest, link=True, allowed=content.is_allowed)
        if content.source is None:
            assert isinstance(content, Text)
            return Entry(digest=content.digest, exports=content.exports)
        original = content.original if isinstance(content, Text) else None
        source = content.digest if original is None else digest_of(original)
        source = "" if source == content.digest else source
        variants = self.conversion.options.variants if source else ()
        executable = is_executable(content.source)
        return Entry(self.origin, content.digest, source, executable=executable, variants=variants)

    def _reason(self, old: Entry | None, new: Entry) -> Kept:
        if not (old and old.digest):
            return Kept.UNRECORDED
        if not self._is_ours(old):
            return Kept.OTHER_SOURCE
        if old.digest == new.digest:
            return Kept.EDITED
        if new.library:
            return Kept.LIBRARY_CHANGED
        if not new.origin:
            return Kept.SUPPORT_OUTDATED
        is_same_source = (old.source or old.digest) == (new.source or new.digest)
        return Kept.PORT_CHANGED if is_same_source else Kept.SOURCE_CHANGED


def _is_generated(name: str, entry: Entry) -> bool:
    return not entry.origin and package_of(name) is not None


def _is_below(name: str, files: Collection[str]) -> bool:
    return any(folder in files for folder in folders_above([name]))

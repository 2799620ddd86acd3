"""Writes a port into its folder, or brings the one that is there up to date."""

from __future__ import annotations

import errno
import os
import shutil
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from ms_port.transpiler.atomic import discard, explained, locked, put, scratch_of
from ms_port.transpiler.bundle.package import files_written
from ms_port.transpiler.errors import PortError
from ms_port.transpiler.output.contents import Content, Text, digest_at
from ms_port.transpiler.output.data_files import plan_data, without_links
from ms_port.transpiler.output.manifest import Entry, read_manifest, write_manifest
from ms_port.transpiler.output.merging import BASES, EDITS, Bases
from ms_port.transpiler.output.originals import is_link_allowed, refusal, with_copies
from ms_port.transpiler.output.plan import Kept, Plan, Policy
from ms_port.transpiler.output.planning import plan_update
from ms_port.transpiler.output.port_folder import PortFolder, remove_files
from ms_port.transpiler.output.support_files import refuse_own_package
from ms_port.transpiler.output.unrecorded import unedited_support, with_recognised
from ms_port.transpiler.pipeline.conversion import Conversion, StrPath
from ms_port.transpiler.source.file_kinds import MANIFEST, holds_port
from ms_port.transpiler.source.files import Tree, common_root, name_in, shown
from ms_port.transpiler.source.other_files import torch_code_under


@dataclass
class Outcome:
    """What a run did to a port. Files go by their paths inside it."""

    changes: dict[str, str] = field(default_factory=dict)  # added, updated, merged or removed
    kept: dict[str, Kept] = field(default_factory=dict)
    linked: list[str] = field(default_factory=list)  # links that can change an original
    ignored_sources: list[str] = field(default_factory=list)  # left out, as git ignores them
    saved: dict[str, Path] = field(default_factory=dict)  # the edits, as they were before this run
    conflicts: dict[str, list[int]] = field(default_factory=dict)  # the lines of their markers
    without_base: list[str] = field(default_factory=list)  # kept files that cannot be merged
    is_new: bool = False  # no earlier run had left a manifest or a file
    can_link: bool = True
    lost_links: list[str] = field(default_factory=list)  # if it cannot: those with no copy
    support_not_copied: str = ""  # the source's own support package, if it may hold edits


def default_output(paths: Sequence[Path]) -> Path:
    """`src_ms` for the folder `src`, and `model_ms` for the lone file `model.py`."""
    if len(paths) == 1 and paths[0].is_file():
        return paths[0].with_name(f"{paths[0].stem}_ms")
    root = common_root(paths)
    return root.parent / f"{root.name}_ms"


def write_tree(
    conversion: Conversion,
    folder: StrPath,
    force: bool = False,
    *,
    merge: bool = False,
    link: Sequence[StrPath] = (),
) -> Outcome:
    """Write the port into `folder`, with the files that are not Python.

    Unless forced or merged, a file that was edited or that ms-port did not write is kept, with a
    warning. Large data under the `link` paths is linked, so the port can change the original.
    """
    root, linkable = conversion.tree.root, [Path(path) for path in link]
    policy = Policy(
        lambda name: not os.path.lexists(root / name), force, linkable=linkable, merge=merge
    )
    outcome = update_port(conversion, Path(folder), policy)
    if outcome.kept:
        names = ", ".join(outcome.kept)
        warnings.warn(f"{folder}: kept {names}; force=True overwrites edits", stacklevel=2)
    return outcome


def update_port(conversion: Conversion, folder: Path, policy: Policy) -> Outcome:
    tree, out = conversion.tree, Path(os.path.realpath(folder))
    if out == tree.root:
        raise PortError(f"{folder} is the input itself; use --in-place to overwrite it")
    _refuse_to_touch_input(tree, out, [*tree.sources, *tree.others])
    refuse_own_package(conversion)
    if not policy.force:
        _refuse_to_hide_source(tree, out)
    with explained("write", folder):
        is_made = not out.exists()
        out.mkdir(parents=True, exist_ok=True)
    with locked(out), explained("update", folder):
        try:
            return _update(conversion, out, policy)
        except PortError:
            if is_made and not os.listdir(out):
                out.rmdir()
            raise


def _update(conversion: Conversion, out: Path, policy: Policy) -> Outcome:
    entries = read_manifest(out, even_if_damaged=policy.force and not policy.backups)
    port = PortFolder(out, with_recognised(conversion, out, entries))
    root, is_new = conversion.tree.root, not os.listdir(out)
    data = plan_data(conversion.tree, out, policy.part, policy.link_large)
    if data.links and not _can_link(out):
        data = without_links(conversion.tree, out, policy.part)
    unsafe: dict[str, str] = {}
    if policy.link_large:
        data, unsafe = with_copies(data, out, partial(is_link_allowed, root, port, policy.linkable))
    superseded = _superseded(conversion)
    contents = {name: item for name, item in data.contents.items() if name not in superseded}
    plan = plan_update(conversion, contents, port, policy)
    in_use = (name for name in unsafe if name in plan.writes or port.is_unedited(name))
    if refused := {name: unsafe[name] for name in in_use}:
        raise refusal(root, refused)
    _refuse_to_touch_input(conversion.tree, out, [*plan.writes, *plan.merges, *plan.removals])
    if policy.backups:  # edits are never merged there, so nothing is stored for that
        saved, changes = _save_edits(plan, port, policy.backups), _carry_out(plan, port)
    else:
        saved, bases = _prepare_merges(plan, port), Bases(out)
        for text in plan.bases:
            bases.add(text)
        changes = _carry_out(plan, port)
        bases.keep_only({entry.digest for entry in plan.entries.values()})
    _make_folders(out, data.empty_folders)
    shared = {name: link for name, link in data.links.items() if link.is_allowed}
    may_hold_edits = superseded and superseded.difference(unedited_support(conversion, root))
    return Outcome(
        changes=changes,
        kept=dict(sorted(plan.kept.items())),
        linked=sorted(name for name, link in shared.items() if link.is_at(out / name)),
        ignored_sources=data.ignored_sources,
        saved=saved,
        conflicts=dict(sorted(plan.conflicts.items())),
        without_base=sorted(set(plan.without_base)),
        is_new=is_new,
        can_link=data.can_link,
        lost_links=data.lost_links,
        support_not_copied=conversion.support_path if may_hold_edits else "",
    )


def _superseded(conversion: Conversion) -> set[str]:
    """A source that is partly ported has a support package, and the port gets a new one."""
    root = conversion.tree.root
    if not conversion.support_names:
        return set()
    return {name_in(root, path) for path in files_written(root / conversion.support_path)}


def _refuse_to_hide_source(tree: Tree, out: Path) -> None:
    """Once a folder of the source held a manifest, every later run would pass over it."""
    if not out.is_relative_to(tree.root) or holds_port(out):
        return
    for file in torch_code_under(out):
        if not os.path.lexists(tree.root / file.relative_to(out)):  # else a port that failed
            raise PortError(
                f"{shown(out)} is a part of the source, with torch code such as {shown(file)};"
                " choose another folder for the port, or add --force"
            )


def _refuse_to_touch_input(tree: Tree, out: Path, names: Sequence[str]) -> None:
    """A port around its source, as with `convert src --out .`, must leave that source alone."""
    if tree.root.is_relative_to(out):
        inside = f"{tree.root.relative_to(out).as_posix()}/"
        clashes = {name for name in names if name.startswith(inside)}
    elif out.is_relative_to(tree.root):
        inside, inputs = out.relative_to(tree.root).as_posix(), {*tree.sources, *tree.others}
        clashes = {name for name in names if f"{inside}/{name}" in inputs}
    else:
        return
    if existing := sorted(name for name in clashes if os.path.lexists(out / name)):
        raise PortError(f"writing to {out} would overwrite the input file {out / existing[0]}")


def _can_link(out: Path) -> bool:
    probe = scratch_of(out / MANIFEST)
    try:
        probe.symlink_to(MANIFEST)
    except OSError as error:
        # A full or read-only folder is reported when something must be written to it.
        return error.errno in (errno.EACCES, errno.EROFS, errno.ENOSPC, errno.EDQUOT)
    discard(probe)
    return True


def _save_edits(plan: Plan, port: PortFolder, backups: Path) -> dict[str, Path]:
    saved = {}
    for name in sorted([*plan.writes, *plan.removals]):
        path, content = port.path / name, plan.writes.get(name)
        if port.has_file(name) and not port.is_unedited(name):
            if (digest := digest_at(path)) != (content and content.digest):
                saved[name] = backups / (digest or "")[:8] / name
                put(saved[name], partial(_copy_as_it_is, path))
    return saved


def _prepare_merges(plan: Plan, port: PortFolder) -> dict[str, Path]:
    """Saves each file as it is before it is merged."""
    if obstacle := port.obstacle_to(f"{BASES}/") or port.obstacle_to(f"{EDITS}/"):
        raise PortError(f"{port.path / obstacle} is in the way of a folder of ms-port's; move it")
    saved, folder = {}, port.path / EDITS
    for name in sorted(plan.merges):
        saved[name] = folder / (digest_at(port.path / name) or "")[:8] / f"{name}.orig"
        put(saved[name], partial(_copy_as_it_is, port.path / name))
    if saved:
        put(folder / ".gitignore", Text(b"*\n").create)
    return saved


def _copy_as_it_is(source: Path, target: Path) -> None:
    shutil.copy2(source, target, follow_symlinks=False)


def _carry_out(plan: Plan, port: PortFolder) -> dict[str, str]:
    out, changes = port.path, dict.fromkeys(sorted(plan.removals), "removed")
    changes |= {name: "updated" if port.has_file(name) else "added" for name in plan.writes}
    manifest_before = digest_at(out / MANIFEST)
    if plan.writes:
        # Announced first, so that after an interruption both old and new count as unedited.
        announced = dict(port.entries)
        for name in plan.writes:
            old = announced.get(name) or Entry(plan.entries[name].origin)
            announced[name] = replace(old, pending=plan.entries[name].digest)
        write_manifest(out, announced)
    replaced_folders = [name for name in plan.writes if port.has_folder(name)]
    remove_files(out, sorted(plan.removals), replaced_folders)
    for name, content in plan.writes.items():
        like = out / name if name in plan.own_modes else None
        put(out / name, partial(_create, content, like))
    # Not announced: a merged file holds edits, and must never count as one that ms-port wrote.
    for name, text in plan.merges.items():
        put(out / name, partial(_create, text, out / name))
        changes[name] = "merged"
    write_manifest(out, plan.entries)
    if digest_at(out / MANIFEST) != manifest_before:
        changes[MANIFEST] = "updated" if manifest_before else "added"
    return changes


def _make_folders(out: Path, names: Sequence[str]) -> None:
    port = PortFolder(out, {})
    for name in names:
        if not (port.obstacle_to(name) or port.has_file(name)):
            (out / name).mkdir(parents=True, exist_ok=True)


def _create(content: Content, like: Path | None, path: Path) -> None:
    content.create(path)
    if like:
        shutil.copymode(like, path)

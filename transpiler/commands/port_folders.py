"""Finds the port that the user means. Missing it would pass a fresh conversion in its place."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ms_port.transpiler.output import default_output
from ms_port.transpiler.settings import Settings, folders_up_to_repository
from ms_port.transpiler.source.file_kinds import holds_port
from ms_port.transpiler.source.files import absolute, common_root

SYNC_FOLDER = "mindspore_port"  # for a source that is the whole repository


@dataclass(frozen=True)
class Folders:
    paths: Sequence[Path]  # what the port was converted from; a replay may have none
    port: Path | None  # on disk

    @property
    def source(self) -> Path:
        return common_root(self.paths)


def find_folders(
    paths: Sequence[Path], files: Sequence[Path], named: Path | None, settings: Settings
) -> Folders:
    """The port may be of more or less than `paths`, as long as it holds the models' `files`."""
    if not paths:
        port = named or settings.output
        return Folders(paths, port.resolve() if port and port.is_dir() else None)
    sources = [paths, *([settings.source] if settings.source else [])]
    if files:
        sources += [files[:1], *([f] for f in folders_up_to_repository(common_root(files)))]
    for source in sources:
        root = common_root(source)
        for port in [named] if named else _usual_ports(source, settings):
            if port.is_dir() and all(
                file.is_relative_to(root) and (port / file.relative_to(root)).is_file()
                for file in files
            ):
                return Folders(source, port.resolve())
    # A port that lacks the file is reported as such.
    ports = [named] if named else _usual_ports(paths, settings)
    return Folders(paths, next((port.resolve() for port in ports if port.is_dir()), None))


def existing_port(root: Path, paths: Sequence[Path], settings: Settings) -> Path | None:
    """The port that `convert` or `sync` wrote for the project at `root`, in a usual place."""
    sources = (each for each in (paths, settings.source, [root]) if each)
    ports = (port for s in sources if common_root(s) == root for port in _usual_ports(s, settings))
    return next(filter(holds_port, ports), None)


def configured_output(paths: Sequence[Path], settings: Settings) -> Path | None:
    """The port of a part of the source must not overwrite the support package of the whole."""
    is_whole = not settings.source or set(map(absolute, paths)) == set(settings.source)
    return settings.output if is_whole else None


def _usual_ports(paths: Sequence[Path], settings: Settings) -> Iterator[Path]:
    if configured := configured_output(paths, settings):
        yield configured
    yield default_output(paths)
    if paths[0].is_dir():
        yield common_root(paths) / SYNC_FOLDER

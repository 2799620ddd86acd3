"""What a run is asked to do to a port, and what it then decides to do."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from ms_port.transpiler.output.contents import Content, Text
from ms_port.transpiler.output.manifest import Entry


class Kept(Enum):
    """Why a file was left as it is. The most pressing come first."""

    SUPPORT_OUTDATED = auto()
    SOURCE_CHANGED = auto()
    PORT_CHANGED = auto()
    LIBRARY_CHANGED = auto()
    UNRECORDED = auto()
    OTHER_SOURCE = auto()
    LINK_IN_THE_WAY = auto()
    FOLDER_IN_THE_WAY = auto()
    SOURCE_GONE = auto()
    OWN_DATA = auto()
    EDITED = auto()


NEEDS_MERGING = {Kept.SUPPORT_OUTDATED, Kept.SOURCE_CHANGED, Kept.PORT_CHANGED}


@dataclass(frozen=True)
class Policy:
    # Whether a file that this run does not produce has lost its source, and was not just left out.
    is_gone: Callable[[str], bool]
    force: bool = False
    link_large: bool = True
    # Where edits are saved before they are lost. With it, a deleted source's edited port goes too.
    backups: Path | None = None
    # Whether `is_gone` also speaks for what was converted from other source folders.
    is_only_source: bool = False
    # The paths whose data files are brought over, if not all.
    part: Sequence[str] = ()
    # The files and folders of the source whose large data may be linked, though it can be written.
    linkable: Sequence[Path] = ()
    merge: bool = False


@dataclass
class Plan:
    entries: dict[str, Entry]  # the manifest once it is carried out
    writes: dict[str, Content] = field(default_factory=dict)
    removals: set[str] = field(default_factory=set)
    kept: dict[str, Kept] = field(default_factory=dict)
    own_modes: set[str] = field(default_factory=set)  # files whose mode the user changed
    merges: dict[str, Text] = field(default_factory=dict)
    conflicts: dict[str, list[int]] = field(default_factory=dict)  # their lines, new or left over
    without_base: list[str] = field(default_factory=list)  # need merging, and cannot be merged
    bases: list[Text] = field(default_factory=list)  # what later merges start from

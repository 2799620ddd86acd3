"""What the user chose for a conversion."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from ms_port.transpiler.errors import PortError

MODES = ("graph", "pynative")
DEVICES = ("cpu", "gpu", "ascend")


@dataclass(frozen=True)
class Options:
    """`mode="graph"` makes the port valid in both modes. `devices` choose the limitations."""

    mode: str = "graph"
    devices: tuple[str, ...] = DEVICES
    rule_files: tuple[Path, ...] = ()  # the user's own, which extend or override ours

    def __post_init__(self) -> None:
        if self.mode not in MODES:
            raise PortError(f"unknown mode {self.mode!r}; choose from {', '.join(MODES)}")
        for device in self.devices:
            if device not in DEVICES:
                raise PortError(f"unknown device {device!r}; choose from {', '.join(DEVICES)}")

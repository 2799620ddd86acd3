"""What the user chose for a conversion."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from ms_port.transpiler.errors import PortError

MODES = ("graph", "pynative")
DEVICES = ("cpu", "gpu", "ascend")
LIBRARY_OPTIONS = ("libraries", "python", "library_path")
ALL_LIBRARIES = "all"
# Options that choose a variant of the rules, in the order that variants apply. The first value
# is the default, and any other has the folder rules/variants/OPTION-VALUE.
VARIANT_OPTIONS = {"target": ("portable", "ascend"), "random": ("mindspore", "pytorch")}


@dataclass(frozen=True)
class Options:
    """`mode="graph"` makes the port valid in both modes. `devices` choose the limitations."""

    mode: str = "graph"
    devices: tuple[str, ...] = DEVICES
    rule_files: tuple[Path, ...] = ()  # the user's own, which extend or override ours
    random: str = "mindspore"  # whose random numbers a port draws
    libraries: tuple[str, ...] = ()  # converted along with the project; "all" for every one
    python: str | None = None  # whose libraries those are; by default the active environment's
    library_path: tuple[Path, ...] = ()  # folders that are searched before that
    target: str = "portable"  # or the one device that the port is written for

    def __post_init__(self) -> None:
        if self.mode not in MODES:
            raise PortError(f"unknown mode {self.mode!r}; choose from {', '.join(MODES)}")
        if isinstance(self.libraries, str):
            raise PortError(f"`libraries` must be a list of names, such as [{self.libraries!r}]")
        for device in self.devices:
            if device not in DEVICES:
                raise PortError(f"unknown device {device!r}; choose from {', '.join(DEVICES)}")
        for option, choices in VARIANT_OPTIONS.items():
            if (value := getattr(self, option)) not in choices:
                raise PortError(f"unknown {option} {value!r}; choose from {', '.join(choices)}")
        if self.target in DEVICES:
            if self.target not in self.devices:
                raise PortError(
                    f"a port for the target {self.target} runs only there, so its devices cannot "
                    f"be {', '.join(self.devices)}"
                )
            object.__setattr__(self, "devices", (self.target,))

    @property
    def variants(self) -> tuple[str, ...]:
        return tuple(
            f"{option}-{getattr(self, option)}"
            for option, (default, *_) in {"mode": MODES, **VARIANT_OPTIONS}.items()
            if getattr(self, option) != default
        )


def options_behind(variants: Collection[str]) -> dict[str, str]:
    """The value of each option that chooses these variants."""
    return {
        option: next((value for value in values if f"{option}-{value}" in variants), values[0])
        for option, values in VARIANT_OPTIONS.items()
    }


def as_flags(variants: Collection[str]) -> str:
    flags = (f"--{variant.replace('-', ' ', 1)}" for variant in variants)
    return " ".join(flags) or "the default options"

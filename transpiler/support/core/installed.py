"""Which of the installed packages a port can use."""

from __future__ import annotations

import functools
import importlib.metadata
import importlib.util
import re
import sys
from pathlib import Path

from .package import PACKAGE

__all__ = ["needs_pytorch"]


@functools.cache
def needs_pytorch(name: str) -> bool:
    """Whether importing this package would give a copy that is built on PyTorch, and not ported."""
    name = name.partition(".")[0]
    spec = importlib.util.find_spec(name)
    port = Path(sys.modules[PACKAGE].__path__[0]).parent
    if spec is None or port in list(Path(spec.origin or "").parents)[:2]:
        return False
    try:
        required = importlib.metadata.requires(name) or ()
    except importlib.metadata.PackageNotFoundError:
        required = ()
    always = (text for text in required if "extra" not in text.partition(";")[2])
    return name.startswith("torch") or any(re.match(r"torch(?![\w-])", text) for text in always)

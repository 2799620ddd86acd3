"""Has Linux refuse the writes that get past the mirror, from native code or from a subprocess."""

from __future__ import annotations

import ctypes
import os
import struct
import sys

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_NO_NEW_PRIVILEGES = 38
_WRITE, _REMOVE, _MAKE, _MOVE, _TRUNCATE = 0x2, 0x30, 0x1FC0, 0x2000, 0x4000
_FIRST_WITH_TRUNCATE = 3  # Linux 6.2


def is_available() -> bool:
    return sys.platform == "linux" and _call(_CREATE_RULESET, None, 0, 1) >= _FIRST_WITH_TRUNCATE


def confine(writable: list[str], allows_new_files: bool) -> None:
    if not is_available():
        return
    rights = _REMOVE | _MOVE | _TRUNCATE | (0 if allows_new_files else _WRITE | _MAKE)
    rules = _call(_CREATE_RULESET, struct.pack("Q", rights), 8, 0)
    for folder in writable:
        opened = os.open(folder, os.O_PATH)
        _call(_ADD_RULE, rules, 1, struct.pack("=Qi", rights, opened), 0)
        os.close(opened)
    ctypes.CDLL(None).prctl(_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    _call(_RESTRICT_SELF, rules, 0)
    os.close(rules)


def _call(*args: int | bytes | None) -> int:
    words = (ctypes.c_long(x) if isinstance(x, int) else x for x in args)
    return int(ctypes.CDLL(None).syscall(*words))

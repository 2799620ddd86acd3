"""Has a Parameter print its values. MindSpore's shows only its name, shape and dtype."""

from __future__ import annotations

import sys

from mindspore import Parameter

from ..core.package import is_support_module

__all__ = ["PRINTING_HOOK"]

_describe = Parameter.__str__


def _with_values(parameter: Parameter) -> str:
    caller = sys._getframe(1).f_globals.get("__name__", "")
    # MindSpore makes keys of this text, for which values would be slow and would keep changing.
    if caller.partition(".")[0] == "mindspore" or is_support_module(caller) or parameter.is_meta:
        return _describe(parameter)  # type: ignore[no-any-return]
    heading = "" if hasattr(parameter, "_is_buffer") else "Parameter containing:\n"
    return heading + str(parameter.data)


PRINTING_HOOK = Parameter.__str__ = Parameter.__repr__ = _with_values

"""What follows a seed when MindSpore's operators draw."""

from __future__ import annotations

import warnings

import mindspore as ms


def after_seeding() -> None:
    if ms.get_context("device_target") == "Ascend":
        warnings.warn("on Ascend a seed repeats dropout only with --target ascend", stacklevel=1)
    if ms.get_context("mode") == ms.GRAPH_MODE:
        warnings.warn(
            "once a seed is set, a function or cell that one graph calls twice with the same "
            "shapes draws the same random numbers both times; leave the seed unset, or use "
            "PyNative mode, if those draws must be independent",
            stacklevel=1,
        )

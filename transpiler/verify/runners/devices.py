"""Prepares the device that the port runs on."""

from __future__ import annotations

import mindspore as ms

from .nested_values import Refusal

STAND_INS = "a CPU with stand-ins for Ascend's kernels"  # as in verification.py


def use_device(device: str) -> None:
    if device == STAND_INS:
        from ...ascend.stand_ins.installing import install

        install()
        device = "CPU"
    try:
        if hasattr(ms, "set_device"):
            ms.set_device(device)
        else:
            ms.set_context(device_target=device)
    except (RuntimeError, ValueError, TypeError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise Refusal(f"this MindSpore cannot use {device}: {cause}") from None
    if device == "Ascend":
        # By default its convolutions round float32 to a shorter format.
        precision = ms.device_context.ascend.op_precision
        for name in ("conv_allow_hf32", "matmul_allow_hf32"):
            getattr(precision, name)(False)
            setattr(precision, name, lambda value: None)  # a second setting would raise
    # Otherwise an operator's error surfaces at some later line.
    if hasattr(getattr(ms, "runtime", None), "launch_blocking"):
        ms.runtime.launch_blocking()
    else:
        ms.set_context(pynative_synchronize=True)


def check_stand_ins(device: str) -> None:
    """Once a job is over: would Ascend's own operators have taken what the stand-ins were given?"""
    if device == STAND_INS:
        from ...ascend.stand_ins.installing import refused_calls

        if problems := refused_calls():
            raise TypeError("\n".join(problems))

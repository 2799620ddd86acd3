"""Reference implementations of the kernels that only Ascend has, so that a port runs on a CPU.

Each asserts its kernel's documented limits, and computes with the portable support package. The
Python around a kernel stays MindSpore's own. They show nothing of an NPU's numbers or speed.
This folder imports only the support package, so that the interpreter of a port can run a copy.
"""

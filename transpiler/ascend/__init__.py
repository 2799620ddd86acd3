"""Checks of `--target ascend`: on a CPU with stand-ins, and on an NPU against PyTorch."""

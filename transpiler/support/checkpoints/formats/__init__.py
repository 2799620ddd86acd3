"""Checkpoint file formats. Nothing here imports MindSpore: tensors are made through `Builders`."""

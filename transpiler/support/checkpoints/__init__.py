"""Saving and loading checkpoints, PyTorch's included."""

"""Rewrites PyTorch checkpoints as files that MindSpore's own loaders read."""

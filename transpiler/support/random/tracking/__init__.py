"""Follows the memory layout that a tensor would have in PyTorch, which draws in memory order."""

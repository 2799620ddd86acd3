"""Connects an observer to a PyTorch program."""

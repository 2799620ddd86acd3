"""Runs PyTorch programs and their ports on the real frameworks, and compares the results."""

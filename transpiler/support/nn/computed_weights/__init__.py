"""Weights that are computed from other parameters."""

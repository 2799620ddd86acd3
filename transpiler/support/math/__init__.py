"""Arithmetic, reductions and statistics."""

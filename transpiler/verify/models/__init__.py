"""Verifying one model: its expression and inputs, and what its results mean."""

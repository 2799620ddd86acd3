"""Layers, and the functions that they are built from."""

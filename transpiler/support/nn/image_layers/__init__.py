"""Layers over spatial axes."""

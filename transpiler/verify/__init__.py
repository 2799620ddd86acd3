"""Runs a model and its port, and finds where they differ."""

"""Passes over the code that GRAPH mode compiles."""

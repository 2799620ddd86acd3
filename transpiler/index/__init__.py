"""Summaries of files, and what they tell across a project: imports, classes and calls."""

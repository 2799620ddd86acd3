"""Runs the stages on one file or notebook, and turns whatever goes wrong into a finding."""

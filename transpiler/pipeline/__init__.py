"""Runs the stages on a file and on a project, and turns a failure into a finding."""

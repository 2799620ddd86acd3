"""Finds the libraries that a project stands on, and reads them as files."""

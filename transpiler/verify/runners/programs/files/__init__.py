"""Keeps a running program from changing any file of the user's."""

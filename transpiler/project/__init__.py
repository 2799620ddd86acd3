"""Finds files and resolves names across them, without importing or running any."""

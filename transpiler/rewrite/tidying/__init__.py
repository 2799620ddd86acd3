"""Passes that take out what the others made pointless."""

"""Runs a whole program on either side, and watches it from outside."""

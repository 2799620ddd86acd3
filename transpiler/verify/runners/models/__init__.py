"""Runs one model on given inputs, on either side."""

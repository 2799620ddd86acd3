"""Losses and distances, as layers."""

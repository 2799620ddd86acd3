"""Connects an observer to a port."""

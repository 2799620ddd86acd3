"""Passes over code that reaches torch through text, or takes its methods as values."""

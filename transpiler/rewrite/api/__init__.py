"""Passes that respell torch's names, members and operators."""

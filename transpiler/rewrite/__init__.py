"""Turns facts and rules into edits, and edits into source."""

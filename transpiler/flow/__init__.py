"""Python's scopes and control flow. Every analysis builds on these, and they know no torch."""

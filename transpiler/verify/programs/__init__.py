"""Verifying a whole program: its command, its runs, and what their differences mean."""

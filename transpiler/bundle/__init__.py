"""Picks from the support package what one port needs."""

"""Shows a conversion to people."""

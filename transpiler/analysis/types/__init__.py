"""What each name refers to, and the type of each value."""

"""For programs that hold torch's names as values or as text."""

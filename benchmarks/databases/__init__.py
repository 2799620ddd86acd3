"""The parts of the measurements on torch's own test databases."""

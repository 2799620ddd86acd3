"""Facts about one file. Nothing here edits source."""

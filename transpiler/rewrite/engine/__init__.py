"""Records edits and prints them. It knows nothing of what the passes change."""

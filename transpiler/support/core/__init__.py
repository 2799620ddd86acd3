"""The base cell, and what every other subject builds on."""

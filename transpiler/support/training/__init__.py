"""Gradients: recording, computing, storing and clipping them."""

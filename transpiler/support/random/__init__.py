"""Seeds and random tensors."""

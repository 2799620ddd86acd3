"""What layers compute, as functions."""

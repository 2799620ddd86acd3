"""Runs the rules' examples on a device, against what PyTorch gave for them."""

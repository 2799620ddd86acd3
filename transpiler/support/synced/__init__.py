"""Layers that exchange values between processes."""

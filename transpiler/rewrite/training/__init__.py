"""The pass that rewrites how a program takes gradients."""

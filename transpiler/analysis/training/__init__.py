"""Decides how a port computes its gradients: with `value_and_grad`, or on the tape."""

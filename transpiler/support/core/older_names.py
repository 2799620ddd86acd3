"""What older PyTorch passed on from Python's own library."""

import collections.abc

__all__ = ["container_classes"]

container_classes = collections.abc

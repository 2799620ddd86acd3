"""Sparse tensors, as graph networks and recommenders use them."""

from .creation import (
    coo_tensor,
    copied,
    csr_tensor,
    detached,
    is_coo,
    is_csr,
    layout_of,
    masked,
    to_dense,
    to_sparse,
    typed_tensor,
)
from .products import add, matmul, multiply, softmax
from .storing import Saved, load, register_buffer
from .tensor import COO, CSR, SparseTensor

__all__ = [
    "COO",
    "CSR",
    "Saved",
    "SparseTensor",
    "add",
    "coo_tensor",
    "copied",
    "csr_tensor",
    "detached",
    "is_coo",
    "is_csr",
    "layout_of",
    "load",
    "masked",
    "matmul",
    "multiply",
    "register_buffer",
    "softmax",
    "to_dense",
    "to_sparse",
    "typed_tensor",
]

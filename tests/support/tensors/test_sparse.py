"""Sparse tensors against PyTorch's, with repeated positions and with none."""

import io

import mindspore as ms
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from ms_port.transpiler.support import sparse
from ms_port.transpiler.support.checkpoints.saving import save
from ms_port.transpiler.support.core.cell import Cell
from parity.in_process import assert_same, assert_same_with_gradients, normal, quick

entries = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 3)), min_size=1, max_size=8)


def dense(value):
    return value.to_dense() if hasattr(value, "to_dense") else value


def operations(a, x, matmul, add, softmax):
    """`a` is 3 by 4, and `x` is 4 by 2."""
    found = [matmul(a, x), matmul(a, x[:, 0]), matmul(x[:3].T, a), matmul(a, a.t()), a.coalesce()]
    found += [a * 2, -a / 3, a + a * 0.5, a * a.coalesce(), a * x[:, 1], a * x[:3, :1], a**2]
    return [dense(value) for value in (*found, add(x[:, 0].tile((3, 1)), a), softmax(a, 1))]


@quick
@given(entries)
def test_values_and_gradients(positions):
    indices = np.array(positions).T

    def reference(values, x):
        """On the dense matrix, since PyTorch's sparse kernels lack some of these gradients."""
        a = torch.sparse_coo_tensor(indices, values, (3, 4)).to_dense()
        is_stored = torch.sparse_coo_tensor(indices, torch.ones(len(values)), (3, 4)).to_dense() > 0
        a.coalesce = lambda: a

        def softmax(a, dim):
            return a.masked_fill(~is_stored, -1e9).softmax(dim) * is_stored

        return operations(a, x, torch.matmul, torch.add, softmax)

    def ported(values, x):
        a = sparse.coo_tensor(indices, values, (3, 4))
        return operations(a, x, sparse.matmul, sparse.add, sparse.softmax)

    assert_same_with_gradients(reference, ported, [normal(len(positions)), normal(4, 2)])


@quick
@given(entries)
def test_entries_come_in_pytorchs_order(positions):
    """Dropout on a graph's edges draws its mask in this order."""

    def parts(a):
        merged = a.coalesce()
        kinds = (a, merged, a.t(), a * 2, merged + merged.t().t().coalesce(), a**2)
        return [(b._indices(), b._values()) for b in kinds]

    indices, values = np.array(positions).T, normal(len(positions))
    ours = sparse.coo_tensor(indices, values, (3, 4))
    assert_same(parts(ours), parts(torch.sparse_coo_tensor(indices, values, (3, 4))))


def test_a_matrix_with_no_entries():
    a, x = sparse.typed_tensor(ms.float32, 3, 4), ms.Tensor(normal(4, 2))
    for result in operations(a, x, sparse.matmul, lambda _, a: a, sparse.softmax):
        assert not result.asnumpy().any()
    assert (a.sum().item(), a.sum(0).to_dense().tolist()) == (0, [0] * 4)


def test_batches_and_dense_axes():
    values = normal(2, 3, 4) * (normal(2, 3, 4, seed=1) > 0)
    a, b = sparse.to_sparse(ms.Tensor(values)), torch.tensor(values).to_sparse()
    x = normal(2, 4, 5)
    assert_same(sparse.matmul(a, ms.Tensor(x)), torch.bmm(b, torch.tensor(x)))
    one = sparse.to_sparse(ms.Tensor(values[0]))
    assert_same(one @ ms.Tensor(x), torch.tensor(values[0] @ x))
    a, b = sparse.to_sparse(ms.Tensor(values), 2), torch.tensor(values).to_sparse(2)
    for dim in (1, [0, 1], [1, 2]):
        assert_same(dense(a.sum(dim)), dense(torch.sparse.sum(b, dim)))


def test_a_buffer_goes_through_both_kinds_of_checkpoint():
    def holder(scale):
        cell = Cell()
        cell.inner = Cell()
        sparse.register_buffer(cell.inner, "graph", sparse.to_sparse(ms.ops.eye(2) * scale))
        return cell

    for writer, state in [
        (save, holder(3).state_dict()),
        (torch.save, {"inner.graph": (torch.eye(2) * 3).to_sparse()}),
        (torch.save, {"inner.graph": (torch.eye(2) * 3).to_sparse_csr()}),
    ]:
        stream, cell = io.BytesIO(), holder(1)
        writer(state, stream)
        cell.load_state_dict(sparse.load(io.BytesIO(stream.getvalue())))
        assert cell.inner.graph.to_dense().tolist() == [[3, 0], [0, 3]]
    with pytest.raises(RuntimeError, match=r"inner\.graph"):
        holder(1).load_state_dict({})


def test_shapes_that_do_not_fit():
    with pytest.raises(ValueError, match=r"entries up to \(3, 1\) do not fit in \(2, 2\)"):
        sparse.coo_tensor([[2], [0]], [1.0], (2, 2))
    with pytest.raises(ValueError, match="cannot be multiplied"):
        sparse.coo_tensor([[1], [0]], [1.0], (2, 2)) @ ms.ops.ones((3, 1))

"""NumPy's scalars and indices work beside tensors where the source does not show their type."""

import pytest

from parity.checks import check_script

HEADER = """\
import pickle
import numpy as np
import torch

given = np.float64(0.5), np.int64(2), np.array([1, 0]), np.array([True, False])
rate, two, order, mask = pickle.loads(pickle.dumps(given))
w = torch.nn.Parameter(torch.tensor([[0.5, -1.0, 2.0], [1.5, 0.25, -0.75]]))
x = eval("w * 2")
"""


@pytest.mark.parametrize(
    "code",
    [
        "y = [(1 - rate) * x, rate - x, rate / x, rate**x, x * (rate < x), x * (two == x * 2)]",
        "y = [x[:, :two], x[order], x[mask], x[mask, two], x[-order, order], x[[two - 1]]]",
        "x[mask] *= 2; x[order, order] = rate; x[two - 1][two] = 9; x[order][0] = 0; y = [x]",
    ],
)
def test_values_and_gradients(code, tmp_path):
    last = "sum((part * part).sum() for part in y).backward()\nresult = y, w.grad"
    check_script(f"{HEADER}{code}\n{last}", tmp_path)


def test_numpys_functions_still_take_tensors(tmp_path):
    code = "x = x.detach(); result = np.maximum(x, 0), np.add.reduce(x), np.allclose(x, x)"
    check_script(HEADER + code, tmp_path)


def test_a_slice_that_ends_before_it_starts(tmp_path):
    code = """
import numpy as np
import torch

shift, weight = int(np.zeros(())), torch.ones(2, 3, requires_grad=True)
mask = torch.zeros(1, 8, 8, 1)
for rows in (slice(0, -4), slice(-4, -shift)):
    for columns in (slice(0, -8), slice(-8, -shift), slice(-shift, None)):
        mask[:, rows, columns, :] = 1
(weight.sum() + weight[:, -2:-shift].sum() + weight[1:shift].sum()).backward()
result = mask, weight.grad
"""
    check_script(code, tmp_path)

"""Operators and functions on complex, integer, empty and NumPy operands."""

import pytest

from parity.checks import check_code, check_script
from parity.models import check_model


@pytest.mark.parametrize(
    "code",
    [
        "table = x * 1; table[:, 0::2] = np.sin(table[:, 0::2]); table, np.sqrt(index)",
        "abs(torch.fft.fft(x) - torch.fft.fft(y)).mean()",
    ],
)
def test_foreign_functions_of_a_tensor_give_a_tensor(code, tmp_path):
    check_code(code, tmp_path, eager=True)


@pytest.mark.parametrize(
    "code",
    [
        "std = np.array([1.0, 2.0, 4.0]); x * std[None] + std, x ** std, x / np.array(2.0)",
        "x @ np.eye(3, dtype=np.float32)[::-1]",
        "z = x * 1; z -= np.ones(3, np.float32); z",
        "count = torch.tensor(2); [0] * (5 - count), count * (1,), 'ab' * count",
        "z = x * 1; z[range(2), [1, 1]] += 1; z[np.arange(2), np.array([0, 2])] *= 2; z",
    ],
)
def test_arrays_lists_and_ranges_meet_tensors(code, tmp_path):
    check_code(code, tmp_path, eager=True)


def test_a_numpy_scalar_beside_a_tensor_stays_as_written(tmp_path):
    assert "x / np.sqrt(3)" in check_code("x / np.sqrt(3)", tmp_path, eager=True)


@pytest.mark.parametrize(
    "code",
    [
        "(2j * x).imag, (x + 1j * y).abs(), (-1j * math.pi * n).imag, (x / 2j).imag",
        "def turn(value): return value * 1j\nturn(eval('x')).imag, turn(eval('2')).imag",
    ],
)
def test_a_complex_number_beside_a_real_tensor(code, tmp_path):
    check_code(f"import math\n{code}", tmp_path, eager=True)


def test_operators_on_complex_and_integer_tensors(tmp_path):
    code = "z = torch.fft.fft(x); (z * z + y).real, (x * z).imag, n / 2 + n * x"
    check_code(f"{code}, (z / (z + 9) / p + z**2).real", tmp_path)


def test_sum_of_a_variable_that_a_mask_left_empty_is_zero(tmp_path):
    code = "picked = x[x > 9]; loss = (picked * 2).abs(); loss.sum(), (picked > 0).any()"
    check_code(code, tmp_path, eager=True)


def test_a_numpy_scalar_from_a_helper_and_options_updated_by_keyword(tmp_path):
    text = """
def weight_and_scale(shape, gain, equalised):
    scale = gain / np.sqrt(np.prod(shape[1:])) if equalised else gain
    return nn.Parameter(torch.ones(*shape)), scale

class Net(nn.Module):
    def __init__(self, *options, gain=2):
        super().__init__()
        self.weight, self.scale = weight_and_scale([2, 4], gain, not options)

    def forward(self, x, **kwargs):
        kwargs.update(dim=1)
        return torch.cumsum(x.matmul((self.scale * self.weight).t()), **kwargs)
"""
    check_model(text, tmp_path)


def test_an_array_and_a_scalar_from_one_follow_a_tensor_in_a_graph(tmp_path):
    text = """
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.std = np.array([1, 2, 3, 4], np.float32)
        self.scale = np.sqrt(np.array([2.0, 3.0]).prod())

    def forward(self, x):
        return (x + 1) * self.std + (x + 2) / self.scale
"""
    check_model(text, tmp_path)


def test_an_imaginary_multiple_of_an_unknown_value_makes_a_sum_complex(tmp_path):
    code = """
import torch

parts = globals().setdefault("kept", [torch.ones(2)])
roots = torch.ones(2) + 1j * parts[0]
result = torch.view_as_real(roots * torch.arange(2.0))
"""
    check_script(code, tmp_path)

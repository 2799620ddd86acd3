"""Operators and functions on complex, integer, empty and NumPy operands."""

import pytest

from parity.checks import check_code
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

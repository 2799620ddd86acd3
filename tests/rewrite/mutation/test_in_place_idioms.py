"""In-place idioms from published models."""

from parity.checks import check_code, check_script
from parity.models import IMPORTS


def test_filling_data_is_spelled_with_init(tmp_path):
    text = """
layer, norm = nn.Linear(400, 300), nn.BatchNorm1d(2)
layer.weight.data.normal_(1.0, std=0.02)
layer.bias.data.uniform_(2, 2.001)
norm.weight.data.fill_(3)
with torch.no_grad():
    norm.running_var.zero_()
result = layer.weight.mean(), layer.bias.mean(), norm.weight * 1, norm.running_var * 1
"""
    # The two sides may draw other numbers, so the means agree only within sampling error.
    port = check_script(IMPORTS + text, tmp_path, tolerance=1e-3)
    assert "ms_support.init.normal_(layer.weight, 1.0, std=0.02)" in port
    assert "ms_support.init.zeros_(norm.running_var)" in port


def test_shifts_in_place(tmp_path):
    check_code("bits = index.long() + 1; bits <<= 2; bits >>= index; bits", tmp_path)

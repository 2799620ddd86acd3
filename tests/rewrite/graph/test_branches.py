"""Variables and types that differ between a graph's branches."""

from parity.models import check_model, model_codes


def test_graph_compiles_variables_that_only_some_paths_set(tmp_path):
    text = """
import enum

class Sign(enum.Enum):
    PLUS = 1
    MINUS = 2

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.kind, self.steps, self.sign = "double", 1, Sign.MINUS

    def forward(self, x, mask=None):
        if self.kind == "double":
            scaled = x * 2
        if self.steps:
            shift = 1 if self.sign is Sign.PLUS else -1
        if mask is not None:
            kept = mask.float()
        for step in range(2):
            last = scaled + step * shift
        return last * kept if mask is not None else last + step
"""
    port = check_model(text, tmp_path, ["graph"])
    assert "last = step = None" in port
    assert "scaled = None" not in port


def test_branches_on_the_type_of_a_sequence(tmp_path):
    text = """
from typing import Dict, List

def total(x):
    if type(x) == tuple:
        return x[0] + x[1], x[0]
    if isinstance(x, (Dict, List)) and len(x) > 1:
        return None
    return x.sum() if type(x) not in (list, tuple) else x[0]

class Net(nn.Module):
    def forward(self, x):
        return total(x), total((x, x)), total([x * 2])
"""
    check_model(text, tmp_path)


def test_a_variable_that_only_training_sets_and_reads(tmp_path):
    text = """
class Net(nn.Module):
    def forward(self, x):
        if self.training:
            extra = [x * 2]
        out = x / x.data.size(1) + (x.type() == "torch.FloatTensor")
        return [out] + extra if self.training else out
"""
    assert "x / x.shape[1]" in check_model(text, tmp_path)


def test_a_number_that_becomes_a_tensor_either_way_needs_no_warning(tmp_path):
    text = """
class Net(nn.Module):
    def forward(self, x):
        loss = 0
        if x.sum() == 0:
            loss = loss - x.mean()
        else:
            loss = loss - x.sum()
        return loss
"""
    assert model_codes(text, tmp_path) == []

"""Attributes that a model sets while its graph runs."""

import pytest

from parity.models import check_model, model_codes


def test_graph_assigns_data_and_keeps_attributes_within_a_call(tmp_path):
    text = """
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 2)
        self.scale = torch.ones(2)

    def forward(self, x):
        self.scale = self.scale.to(x.device)
        for name in ("weight", "bias"):
            p = getattr(self.fc, name)
            p.data = p.data.clamp(-0.5, 0.5)
        if x.dim() > 2:
            self.low, self.high = self.fc(x) * self.scale, x
        else:
            self.low, self.high = x, x
        return self.low, self.high, self.fc.weight * 1
"""
    assert "get_data" not in check_model(text, tmp_path)


def test_attribute_that_another_method_reads_is_flagged(tmp_path):
    text = """
class Net(nn.Module):
    def forward(self, x):
        self.scores = x.softmax(-1)
        return self.scores * x

    def last_scores(self):
        return self.scores
"""
    assert model_codes(text, tmp_path) == ["MP402"]


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("return x * self.weight.fast", "MP402"),
        ("if self.table.shape != x.shape: self.table = x", "MP402"),
        ("setattr(self, options['name'], x * 2); return x", "MP402"),
        ("if len(x[x > 0]) > 0: return x.sum()\n        return 0", "MP401"),
        ("loss = 0\n        if x.sum() > 0: loss += x.mean()\n        return loss", "MP401"),
        ("taken = [options.pop(key) for key in 'ab']; return x, taken, options", "MP403"),
    ],
)
def test_what_a_graph_would_get_wrong_is_flagged(line, code, tmp_path):
    text = f"""
class Net(nn.Linear):
    def adapt(self):
        self.weight.fast = self.weight * 2
        self.register_buffer("table", torch.ones(1))

    def forward(self, x, **options):
        {line}
"""
    assert model_codes(text, tmp_path) == [code]

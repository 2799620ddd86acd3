"""Builtins, inherited methods and decorators in a graph."""

import pytest

from parity.checks import check_code
from parity.models import check_model, model_codes


def test_graph_compiles_static_forward_and_tests_for_module_lists(tmp_path):
    text = """
class Square(nn.Module):
    @staticmethod
    def forward(x):
        return x * x

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.parts = nn.ModuleList([nn.ModuleList([Square(), nn.Tanh()]), Square()])
        self.backbone = type("Backbone", (nn.Module,), {})()
        self.backbone.relu = nn.Sigmoid()

    def forward(self, x):
        for part in self.parts:
            x = part[1](part[0](x)) if isinstance(part, nn.ModuleList) else part(x)
        return self.backbone.relu(x)[:, ::2, 1:]
"""
    assert "np.s_[:, ::2, 1:]" in check_model(text, tmp_path)


@pytest.mark.parametrize(
    "code",
    [
        "rows = [x * 2]; rows.extend([y]); rows.insert(0, x * y); rows.insert(-1, p); "
        "rows.reverse(); rows.copy(), [row * 2 for row in reversed(rows)]",
        "[row * 2 for row in reversed({'a': x, 'b': x + 1}.values())]",
        "parts = dict(a=x * 2, b=y * 3); taken = parts.pop('a', None); "
        "taken, {**parts, 'c': x * y}, dict(zip(['d'], [p * 2])), parts.copy()",
        "x / max(1, (x > 0).sum()), x[:, : round(x.size(1) * 0.5)] * 2",
        "count = mask.sum().item(); x / max(count, 1), x / max(count, 1e-6), x * min(count, 0.5)",
        "top = n.float().max().item(); x * max(1, top), x * min(top, 1), x * max(top, 1000)",
        "rows, rest = divmod(x.size(1), 2); x * (rows + rest)",
        "lowest = np.finfo(torch.tensor(0, dtype=x.dtype).numpy().dtype).min; "
        "x.masked_fill(mask, float(lowest)).softmax(-1)",
        "x * 2 if isinstance(x.data, torch.cuda.FloatTensor) else y, "
        "x * 2 if isinstance(x, torch.FloatTensor) else y",
        "a, b = map(lambda row: row.mul(v), [x, y]); a * b",
        "x * 3 if type(x) is torch.Tensor else x, F.avg_pool2d(input=image, kernel_size=2)",
    ],
)
def test_graph_keeps_gradients_through_builtins(code, tmp_path):
    check_code(code, tmp_path)


@pytest.mark.parametrize(
    "code",
    [
        "count = mask.sum().item(); x / max(count, 1, 2)",
        "x * math.sqrt(p.detach().sum())",
        "sorted([x, y * 2], key=len)",
    ],
)
def test_interpreted_builtins_are_flagged(code, tmp_path):
    check_code(code, tmp_path, warns="MP403")


def test_graph_compiles_inherited_super_calls_and_functools(tmp_path):
    text = """
from functools import partial, reduce

class Doubled(nn.Linear):
    def forward(self, x):
        return super().forward(x) * 2

class Shifted(Doubled):
    def forward(self, x):
        return super().forward(x) + 1

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = Shifted(4, 2)
        self.normalise = partial(F.softmax, dim=1)

    def forward(self, x):
        x = self.__getattr__("fc")(x)
        return reduce(lambda a, b: a * b, [x, self.normalise(x), self.normalise(x, dim=0)])
"""
    check_model(text, tmp_path)


def test_graph_compiles_map_and_callable(tmp_path):
    text = """
from functools import partial

def default(value, other):
    if value is not None:
        return value
    return other() if callable(other) else other

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.squash, self.absent = nn.Tanh(), None

    def forward(self, x):
        y = default(None, lambda: x * 2) * default(None, x) + default(None, 3)
        k, v = map(partial(torch.cat, dim=-1), ((x, y), (y, x)))
        k, v = map(self.squash, (k, v))
        k, v = map(lambda a, b: a * b * x.sum(), (k, v), (v, v))
        rows, *_ = map(int, x.shape)
        return k * rows + v * (2 if callable(self.squash) and not callable(self.absent) else 3)
"""
    check_model(text, tmp_path)


def test_decorator_that_a_graph_skips_is_flagged(tmp_path):
    text = """
import functools

def doubled(function):
    @functools.wraps(function)
    def wrapper(*args):
        return function(*args) * 2
    return wrapper

class Net(nn.Module):
    @doubled
    def forward(self, x):
        return x.tanh()
"""
    assert model_codes(text, tmp_path) == ["MP403"]

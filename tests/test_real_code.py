"""Idioms from published models, each of which once broke a port."""

import pytest

from parity.checks import check_code, check_script
from parity.ports import port_text

IMPORTS = """\
import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

"""
# A model's weights become fixed numbers, so that both frameworks compute the same.
RUN = """
net = Net().eval()
net.load_state_dict({
    name: torch.from_numpy(np.linspace(-1, 1, value.numel(), dtype="float32")).reshape(value.shape)
    for name, value in net.state_dict().items()
})
result = net(torch.arange(24.0).reshape(2, 3, 4) / 10)
"""


def check_model(text, folder, modes=("pynative", "graph")):
    return check_script(IMPORTS + text + RUN, folder, modes)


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


def test_layers_take_sizes_that_may_come_from_numpy_or_a_list(tmp_path):
    text = """
def block(width, kernel):
    return nn.Sequential(nn.Conv2d(2, width, kernel), nn.Flatten(0))

class Net(nn.Module):
    def __init__(self, **options):
        super().__init__()
        self.blocks = nn.ModuleList([block(1, 3), block(1, [3, 3])])
        self.out = nn.Linear(options.get("width", 1) * np.prod((1, 2)), 3)
        self.start = nn.Parameter(torch.randn((3,), requires_grad=True))

    def forward(self, x):
        return [self.out(part(x[None])) + self.start for part in self.blocks]
"""
    assert "requires_grad_" not in check_model(text, tmp_path, ["pynative"])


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
    assert [finding.code for finding in port_text(IMPORTS + text, tmp_path)[2]] == ["MP402"]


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


@pytest.mark.parametrize(
    "code",
    [
        "rows = [x * 2]; rows.extend([y]); rows.insert(0, x * y); rows.insert(-1, p); "
        "rows.reverse(); rows.copy(), [row * 2 for row in reversed(rows)]",
        "parts = dict(a=x * 2, b=y * 3); taken = parts.pop('a', None); "
        "taken, {**parts, 'c': x * y}, dict(zip(['d'], [p * 2])), parts.copy()",
        "x / max(1, (x > 0).sum()), x[:, : round(x.size(1) * 0.5)] * 2",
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
        "count = mask.sum().item(); x / max(count, 1)",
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


@pytest.mark.parametrize("subclass", ["nn.Module", "nn.Linear"])
def test_exact_class_of_a_layer(subclass, tmp_path):
    text = f"""
class Own({subclass}):
    def __init__(self):
        nn.Module.__init__(self)

layers = [nn.Linear(1, 1), nn.Linear(1, 1, bias=None), nn.Conv2d(1, 1, 1), nn.ReLU(), Own()]
result = [(type(m) == nn.Linear, m.__class__ not in [nn.ReLU, nn.Conv2d]) for m in layers]
"""
    check_script(IMPORTS + text, tmp_path)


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
    port = check_script(IMPORTS + text, tmp_path, tolerance=1e-3)
    assert "ms_support.init.normal_(layer.weight, 1.0, std=0.02)" in port
    assert "ms_support.init.zeros_(norm.running_var)" in port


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
    assert [finding.code for finding in port_text(IMPORTS + text, tmp_path)[2]] == ["MP403"]


def test_tape_survives_a_parameter_made_from_a_view(tmp_path):
    text = """
layer = nn.utils.weight_norm(nn.Linear(2, 1, bias=False), dim=None)
layer.load_state_dict({"weight_g": torch.tensor(2.0), "weight_v": torch.tensor([[3.0, 4.0]])})
layer(torch.ones(1, 2)).sum().backward()
result = layer.weight_g.grad, layer.weight_v.grad
"""
    check_script(IMPORTS + text, tmp_path)


def test_native_layers_give_way_for_a_width_of_zero_or_an_int_as_bias(tmp_path):
    text = """
class Gate(nn.Module):
    def __init__(self, channels, bias: bool, reduction=16):
        super().__init__()
        hidden = channels // reduction
        self.squeeze = nn.Sequential(nn.Linear(channels, hidden), nn.Linear(hidden, channels))
        self.out = nn.Linear(channels, channels, bias=bias)
        self.wide = nn.Linear(channels, max(hidden, 2))

    def forward(self, x):
        return self.wide(self.out(self.squeeze(x.mean(1))))

def Net():
    return Gate(4, bias=1)
"""
    assert "self.wide = nn.Linear(" in check_model(text, tmp_path)


def test_sum_of_a_variable_that_a_mask_left_empty_is_zero(tmp_path):
    code = "picked = x[x > 9]; loss = (picked * 2).abs(); loss.sum(), (picked > 0).any()"
    check_code(code, tmp_path, eager=True)


def test_shifts_in_place(tmp_path):
    check_code("bits = index.long() + 1; bits <<= 2; bits >>= index; bits", tmp_path)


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
    assert [finding.code for finding in port_text(IMPORTS + text, tmp_path)[2]] == [code]


def test_a_layer_takes_its_input_by_keyword(tmp_path):
    text = """
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc, self.act = nn.Linear(4, 2), nn.ReLU()

    def forward(self, x):
        return self.act(input=self.fc(input=x))
"""
    check_model(text, tmp_path, ["pynative"])


def test_generic_annotations_with_no_rule_still_import(tmp_path):
    text = """
from typing import Optional
from torch.functional import Sequence
from torch.futures import Future

def first(items: Optional[Sequence[int]], later: Future[torch.Tensor] = None):
    return items[0]

result = first([3])
"""
    check_script(IMPORTS + text, tmp_path)


def test_an_optimizer_that_groups_its_tensors(tmp_path):
    text = """
class Descent(torch.optim.Optimizer):
    @torch.no_grad()
    def step(self):
        weights = self.param_groups[0]["params"]
        lists = [weights, [w * 2 for w in weights], []]
        for (some, steps, _), _ in self._group_tensors_by_device_and_dtype(lists).values():
            torch._foreach_sub_(some, steps, alpha=0.25)

result = [nn.Parameter(torch.ones(2, dtype=dtype)) for dtype in (torch.float32, torch.float64)]
Descent(result, {}).step()
"""
    check_script(IMPORTS + text, tmp_path)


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
    assert not port_text(IMPORTS + text, tmp_path)[2]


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

"""In-place code: the form that each change takes, and that it computes what PyTorch does."""

import sys

import pytest
import torch

from ms_port.transpiler.ascend.examples.inputs import INPUTS
from ms_port.transpiler.rulebook.loading import load_rulebook
from ms_port.transpiler.rulebook.model import Example
from parity import ports, reference
from parity.checks import check_code, check_examples, check_script
from parity.mutation_trials import run_trial
from parity.places import FIXTURES
from parity.snippets import HEAD, codes, convert_files, in_forward, ported_body, ported_forward
from parity.values import difference

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_LISTED = tomllib.loads(FIXTURES.joinpath("in_place_methods.toml").read_text())
EXAMPLES = {
    name: Example(entry) if isinstance(entry, str) else Example(**entry)
    for name, entry in _LISTED["examples"].items()
}
BATCHES = [sorted(EXAMPLES)[start : start + 8] for start in range(0, len(EXAMPLES), 8)]


def test_every_in_place_method_has_an_example_or_a_reason():
    methods = {name for name in dir(torch.Tensor) if name.endswith("_") and name[0] != "_"}
    catalogued = {
        row.api.removeprefix("Tensor.") for row in load_rulebook().catalogue if row.lifted_by
    }
    assert methods - catalogued == {*EXAMPLES, *_LISTED["reasons"]}
    for name, example in EXAMPLES.items():
        assert f".{name}(" in example.code


@pytest.mark.parametrize("names", BATCHES, ids="-".join)
def test_in_place_methods(names, tmp_path):
    check_examples([EXAMPLES[name] for name in names], tmp_path)


@pytest.mark.parametrize("name", _LISTED["reasons"])
def test_a_method_with_only_a_reason_is_flagged(name):
    assert codes(f"torch.ones(2).{name}()")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("y.mul_(0.5).clamp_(min=0)", "y = ms_support.clip(y * 0.5, min=0)"),
        ("y += x", "y = y + x"),
        ("y *= x + 1", "y = y * (x + 1)"),
        ("y[:, 0].neg_()", "y[:, 0] = -y[:, 0]"),
        ("w = y\ny += 1\ny = y * w", "w = y\ny = w = y + 1\ny = y * w"),
        ("seen = [y]\ny += 1\ny = seen", "seen = [y]\ny = seen[0] = y + 1\ny = seen"),
        ("row = y[0]\nrow += 1", "row = y[0]\nrow = row + 1\ny[0] = row"),
        ("if x is None: y.neg_()", "if x is None: y = -y"),
    ],
)
def test_the_form_is_what_a_person_would_write(body, expected):
    port = ported_forward(f"y = torch.sin(x)\n{body}\nreturn y")
    assert port == f"y = ops.sin(x)\n{expected}\nreturn y"


def test_a_helper_returns_what_it_changed():
    text = "def halve(t):\n    t.div_(2)\n" + in_forward("y = torch.sin(x)\nhalve(y[0])\nreturn y")
    port = ported_body(text)
    assert "def halve(t):\n    t = t / 2\n    return t\n" in port
    assert "y[0] = halve(y[0])" in port


@pytest.mark.parametrize(
    "code",
    [
        "z = x * 1; z * 2 + z.add_(y), z",  # the first operand is computed before the change
        "z = x * 1; z + z.mul_(2)",  # a bare operand sees it
        "z = x * 1; z.add_(1).mul_(z * 2 - z.detach()).detach()",
        "z = x * 1; w = z.add_(1) if x.dim() == 3 else y; z, w",
        "z = x * 1; w = z.permute(1, 0); w[0] = 5; z",
        "z = x * 1; z.select(1, 2).mul_(3); z.diagonal().zero_(); z",
        "z = x.detach() * 1; a, b = z.chunk(2); a.mul_(2); a + b",
        "z = x * 1; z[0][1] = 4; z[mask] *= 2; z",
        "z = x * 1; w = z; z[0, 0], z[1, 1] = y[0, 0], y[0, 1]; w",
        "z = x * 1; w = z; z.unsqueeze_(0); w",
        "z = x * 1; z.data.clamp_(-1, 1); z * y",
        "z = x * 1; torch.neg_(z); F.leaky_relu_(z.sub_(1)); z",
        "z = x.half(); z += y; k = n.int(); k *= index; z.detach(), k",
    ],
)
def test_order_views_and_dtypes(code, tmp_path):
    check_code(code, tmp_path)


def test_a_layer_at_the_head_of_a_sequence_changes_the_shortcut(tmp_path):
    text = """\
class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.LeakyReLU(0.5, inplace=True), nn.Tanh(), nn.ReLU(True))

    def forward(self, x):
        x = x * 2
        return self.body(x) + x


result = Block()(torch.tensor([1.0, -2.0]))
"""
    port = check_script(HEAD + text, tmp_path, ports.MODES)
    assert port.count("in_place(") == 1


def test_a_cast_after_a_write_sees_it_in_a_graph(tmp_path):
    text = """\
class Inner(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.ReLU(inplace=True))

    def forward(self, four):
        a, b, c, d = four
        a.relu_()
        b.relu_()
        self.body(c)
        return a, b.type_as(b), c.type_as(c), self.body(d)

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.inner = Inner()

    def forward(self, x):
        return [t.type_as(x) for t in self.inner((x * 2, x * 3, x * 4, x * 5))]
"""
    source, port, _ = ports.port_text(HEAD + text, tmp_path)
    job, want = reference.run_module(source, [INPUTS["x"]], True, None)
    assert port.read_text().count("write(") == 2
    assert difference(want, ports.run_module(port, job, "graph")) is None


def test_features_that_a_later_layer_changes(tmp_path):
    text = """\
class Features(nn.Module):
    def __init__(self, act_layer=nn.LeakyReLU):
        super().__init__()
        self.act = act_layer(inplace=True)
        self.layers = nn.Sequential(nn.Tanh(), nn.ReLU(True), nn.Sigmoid())

    def forward(self, x):
        kept = [self.act(x) + x]
        for layer in self.layers:
            x = layer(x)
            kept.append(x)
        return kept


result = Features()(torch.tensor([1.0, -2.0]))
"""
    check_script(HEAD + text, tmp_path)


def test_changes_outside_models(tmp_path):
    text = """\
def scale(t):
    t *= 3


def counted(t):
    calls.append(1)
    return t


calls, state = [], {"sum": torch.zeros(2)}
a, b, out = torch.ones(2), torch.ones(2), torch.empty(2)
for t in (a, b):
    t.add_(1)
[t.mul_(2) for t in [a]]
(lambda t: t.sub_(1))(b)
len(calls) > 5 and a.zero_()
scale(b)
state["sum"].add_(a)
state["sum"] += b
a[counted(0)] += 1
torch.add(a, b, out=out)
nn.init.constant_(out[:1], 9)
result = [a, b, out, state, calls]
"""
    check_script(HEAD + text, tmp_path)


@pytest.mark.parametrize(
    ("body", "alias"),
    [
        ("y = torch.sin(x)\na, b = y.chunk(2)\na.add_(1)\nreturn y", "`y`"),
        ("x.unsqueeze_(0)\nreturn x", "the caller"),
        ("y = torch.sin(x)\nrows = [y[0]]\ny.add_(1)\nreturn rows", "`rows`"),
    ],
)
def test_what_cannot_be_kept_names_the_alias(body, alias):
    (finding,) = convert_files({"main.py": HEAD + in_forward(body)}).findings
    assert finding.code == "MP301"
    assert alias in finding.message


@pytest.mark.parametrize("seed", range(40))
def test_generated_programs_match_or_warn(seed, tmp_path):
    trials = (
        run_trial(seed + offset, tmp_path / str(offset), ports.MODES[: 1 + (seed < 12)])
        for offset in range(0, 10_000, 1000)
    )
    trial = next(filter(None, trials))  # the first that PyTorch itself accepts
    assert trial.is_warned or trial.problem is None, trial.problem


def test_slices_of_a_buffer_are_written_in_a_graph(tmp_path):
    text = """\
class Queue(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("rows", torch.zeros(4, 2))
        self.register_buffer("last", torch.zeros(2))
        self.register_buffer("calls", torch.zeros(1))

    def forward(self, x):
        with torch.no_grad():
            self.rows[1 : 1 + x.size(0)] = x + self.rows[:2]
        self.rows[:1] += 1
        self.last[...] = x[0]
        self.last[:1].mul_(3)
        start = int(self.calls)
        self.rows[start : start + 1] = x[:1] * 7
        self.calls[0] = self.calls[0] + 1
        return x

net = Queue()
for step in range(2):
    net(torch.ones(2, 2) + step)
result = net.state_dict()
"""
    assert "self.rows[start : start + 1, ...] = " in check_script(
        HEAD + text, tmp_path, ports.MODES
    )

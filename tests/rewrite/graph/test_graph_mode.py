"""Python that the graph compiler rejects or misreads is rewritten or flagged, and only there."""

import pytest

from ms_port.transpiler.rulebook.model import Example
from parity import ports
from parity.checks import check_examples, check_script
from parity.snippets import HEAD, codes, convert_files, in_forward, ported_body

REWRITTEN = {
    "no_grad": "with torch.no_grad():\n    s = x * 2\n    s += y\ns * x",
    "no_grad with a list": "kept = []\nwith torch.no_grad():\n    kept.append(x * 2)\nkept[0] * x",
    "walrus": "z = x * (k := x.size(1))\nz + k",
    "del": "z = x * 2\ndel x\nz",
    "two for clauses": "torch.cat([x * i * j for i in (1, 2) for j in range(3) if j])",
    "two in a generator": "sum(x * i + j for i in (1, 2) for j in (3, 4))",
    "pop": "items = [x, y, x * y, x - y]\nitems.pop()\nitems.pop() * items.pop(0), items",
    "set": "x * 2 if x.dim() in {2, 3} else x",
    "negative power": "k = x.size(1)\nx * 2**-1 * k**-2",
    "float product": "x * int(x.size(0) * 50 * 0.29)",
    "counts": "k, r = x.size(0) * 50, 0.9\nx * int(k * (1 - r)), x * math.ceil(k * 0.3)",
    "count in NumPy": "k = x.size(0) * 50\nx * int(np.ceil(k * 0.3)), x * int(0.7 / 0.1)",
    "count from data": "k = (x > 0).sum().item()\nx * int(k * (1 - 0.3))",
    "count by variables": "kept = 1 - 0.9\nk = 100 * 0.29\nx * int(100 * kept), x * int(k)",
    "cube root": "x * int(1000 ** (1 / 3))",
    "scale": "F.interpolate(x[None].repeat(1, 1, 10), scale_factor=7 / 10)",
    "pow": "x * pow(x.size(1), -1)",
    "flags": "a, b = x.dim() == 2, y is None\nassert not (a ^ a)\nx * (a ^ b)",
    "named result": "top = x.max(1)\ntop.values * 2, x.sort().indices",
    "device": "x.to(y.device) * y",
    "NumPy scalar": "np.sqrt(2) * x",
}
FLAGGED = {
    "try:\n    x = x * 2\nexcept ValueError:\n    pass": "MP401",
    "with open(x): pass": "MP401",
    "import math": "MP401",
    "for i in x: pass\nelse: pass": "MP401",
    "match x:\n    case 1: pass": "MP401",
    "yield x": "MP401",
    "del x[0]": "MP401",
    "return x * max(self.sizes, key=abs)": "MP401",
    "while (x := x * 2): pass": "MP401",
    "def inner():\n    nonlocal x": "MP401",
    "self.calls += 1": "MP402",
    "self.kept = x\nreturn x": "MP402",
    "if self.cache is None:\n    self.cache = x\nreturn self.cache": "MP402",
    "self.history.append(x)": "MP402",
    "a = [x]\nb = a\nb.append(x)\nreturn a": "MP402",
    "return x * random.random()": "MP403",
    "return x * x.tolist()[0]": "MP403",
    "return Pair(x, x).a": "MP403",
    "return len(f'{self.k:.3f}')": "MP403",
    "return x / max(len(x[x > 0]), 1)": "MP403",
    "return x * STEP": "MP403",
}
CONTEXT = """\
import collections, random
Pair = collections.namedtuple("Pair", "a b")
print(net.kept)
for STEP in range(3): pass
"""


@pytest.mark.parametrize("idiom", REWRITTEN)
def test_rewritten(idiom, tmp_path):
    check_examples([Example(REWRITTEN[idiom])], tmp_path)


@pytest.mark.parametrize("body", FLAGGED)
def test_flagged_for_graphs_only(body):
    text = CONTEXT + in_forward(body)
    assert codes(text) == [FLAGGED[body]]
    assert codes(text, mode="pynative") == []
    assert codes(text.replace("def forward", "def describe")) == []


def test_pynative_mode_skips_the_rewrites():
    text = in_forward("if (k := len(x)) > 1:\n    del x\nreturn [a for b in k for a in b]")
    assert ported_body(text, mode="pynative").split("\n")[2:] == text.rstrip().split("\n")[2:]


def test_what_forward_calls_in_other_files_is_compiled():
    files = {
        "helpers.py": "def used(x):\n    del x\ndef unused(x):\n    del x\n",
        "net.py": f"{HEAD}from helpers import used\n{in_forward('return used(x)')}",
    }
    port = convert_files(files).files[0].content
    assert port == b"def used(x):\n    pass\ndef unused(x):\n    del x\n"


def test_attributes_containers_and_decorators(tmp_path):
    text = """\
class Stack(nn.Module):
    def __init__(self):
        super().__init__()
        self.steps = nn.Sequential(nn.Tanh(), nn.ReLU())
        self.layers = nn.ModuleList([nn.Sigmoid(), nn.Tanh()])
        self.shortcut = nn.Sequential()
        self.gain = nn.Parameter(torch.ones(2))

    @torch.no_grad()
    def peak(self, x):
        return x.max()

    def forward(this, x):
        this.attention = x * this.peak(x)
        for step, k in zip(this.steps, (2, 3)):
            x = step(x) * k
        for layer in reversed(this.layers):
            x = layer(x)
        if this.shortcut:
            x = x * 100
        return x + this.attention + next(this.parameters())


net = Stack()
result = [net(torch.tensor([1.0, -2.0]) * k) for k in (1, 2)]
"""
    check_script(HEAD + text, tmp_path, ports.MODES)


def test_a_program_that_needs_the_tape_still_runs_its_model_as_a_graph(tmp_path):
    text = in_forward("return x * 2") + "def learn(loss):\n    loss.backward()\n"
    _, port, findings = ports.port_text(f"{HEAD}{text}result = Net()(torch.ones(1))\n", tmp_path)
    assert not findings
    assert ports.run_script(port, "graph") == 2


def test_a_plain_tensor_that_forward_casts_to_its_input(tmp_path):
    text = """\
class Centred(nn.Module):
    def __init__(self):
        super().__init__()
        self.mean = torch.tensor([0.5, 2.0])

    def forward(self, x):
        self.mean = self.mean.type_as(x)
        return (x - self.mean) * 2 + self.mean


net = Centred()
result = [net(torch.ones(2)), net(torch.ones(2).double()), net(torch.ones(2) * 3)]
"""
    check_script(HEAD + text, tmp_path, ports.MODES)

"""Models that run as graphs on the tape, in GRAPH mode or through `torch.compile`."""

import pytest

from parity import ports, reference
from parity.checks import check_script
from parity.snippets import HEAD, codes, in_forward
from parity.values import difference

NET = """
import warnings

warnings.filterwarnings("error", ".*runs uncompiled: (?!it holds)")
torch.manual_seed(0)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body, self.norm = nn.Linear(3, 3), nn.BatchNorm1d(3)
        self.head, self.extra = nn.Linear(3, 1), nn.Linear(3, 1)
        nn.init.zeros_(self.head.weight)  # At first the body is used, with a gradient of zeros.
        self.shift = 0.0

    def forward(self, batch, scale=1.0):
        hidden = self.body(self.norm(batch["x"])) + self.shift
        return {"score": self.head(hidden) * scale, "extra": [self.extra(hidden)]}


net, maker = Net(), nn.Linear(3, 3)
optimizer = torch.optim.SGD([*net.parameters(), *maker.parameters()], 0.1, 0.9, weight_decay=0.5)
x = torch.linspace(-1, 2, 12).view(4, 3).sin()
result = []
"""
TAPE = """
def learn(loss):
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    result.append([loss, [p.grad is None for p in optimizer.param_groups[0]["params"]]])


for _ in range(2):
    learn((net({"x": x})["score"] - 1).pow(2).mean())
out = net({"x": x})
learn((out["score"] + out["extra"][0]).pow(2).mean())
net.eval()
net.body.weight.requires_grad = False
learn(net({"x": maker(x)}, scale=2.0)["score"].pow(2).mean())
net.shift = maker(x)
learn(net({"x": x})["score"].pow(2).mean())
result += [net.state_dict(), maker.state_dict()]
"""
COUNT = """
import sys
if "mindspore" in sys.modules and "ms_support" in globals():
    graphs = sys.modules["mindspore"].graph.api.ms_compile_cache
    assert sum(".run." in name for name in graphs) == {}, graphs
"""


def test_a_program_on_the_tape_compiles_its_models_in_graph_mode(tmp_path):
    check_script(HEAD + NET + TAPE + COUNT.format(2), tmp_path, ("graph",), 1e-3)


def test_compile_compiles_one_model_in_pynative_mode(tmp_path):
    loop = """
net = torch.compile(net)
for _ in range(3):
    optimizer.zero_grad()
    (net({"x": maker(x)})["score"] - 1).pow(2).mean().backward()
    optimizer.step()
result = [list(net.parameters())[:6], list(net.buffers()), maker.weight]
"""
    source, port, findings = ports.port_text(HEAD + NET + loop + COUNT.format(1), tmp_path)
    source.write_text(source.read_text().replace("torch.compile(net)", "net"))  # no C++ needed
    assert not findings
    assert difference(reference.run_script(source), ports.run_script(port), 1e-3) is None


def test_value_and_grad_leaves_idle_weights_alone(tmp_path):
    loop = """
for _ in range(3):
    optimizer.zero_grad()
    out = net({"x": x})
    loss, extra = (out["score"] - 1).pow(2).mean(), out["extra"][0]
    loss.backward()
    optimizer.step()
    result.append(extra)
result += [net.state_dict(), maker.state_dict()]
"""
    assert "value_and_grad" in check_script(HEAD + NET + loop, tmp_path, ports.MODES, 1e-3)


def test_a_branch_on_the_data_leaves_its_weights_alone_when_it_is_not_taken(tmp_path):
    text = """
class Gated(nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.down = nn.Parameter(torch.ones(2)), nn.Parameter(torch.ones(2))

    def forward(self, x):
        return x * self.up if x.sum() > 0 else x * self.down

net = Gated()
optimizer = torch.optim.SGD(net.parameters(), 0.1, momentum=0.9, weight_decay=0.1)
for x in torch.tensor([[1.0, 2.0], [-1.0, -3.0], [2.0, 1.0]]):
    optimizer.zero_grad()
    net(x).sum().backward()
    optimizer.step()
result = net.state_dict()
"""
    assert "value_and_grad" in check_script(HEAD + text, tmp_path, ports.MODES)


def test_compiling_again_and_again_is_announced_at_the_line_of_the_call(tmp_path):
    text = """import warnings
net = torch.compile(Net())
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("ignore")
    result = [len(net(torch.ones(n))) * 2 for n in range(1, 7)]  # here
result += [w.lineno for w in caught if "compiled again" in str(w.message)]
"""
    port = ports.port_text(HEAD + in_forward("return x * 2") + text, tmp_path)[1]
    line = next(n for n, code in enumerate(port.read_text().splitlines(), 1) if "# here" in code)
    assert ports.run_script(port) == [2, 4, 6, 8, 10, 12, line]


def test_a_model_that_needs_the_tape_inside_is_flagged():
    model = in_forward("y = x * 2\ny.retain_grad()\nreturn y")
    assert codes(model + "Net()(torch.ones(1, requires_grad=True)).backward()\n") == ["MP501"]


def test_a_trainer_is_not_taken_for_what_a_model_calls_by_the_same_name():
    trainer = """
class Trainer:
    def fit(self, loss):
        self.learn(loss)

    def learn(self, loss):
        loss.sum().backward()
"""
    assert codes(in_forward("return self.regressor.fit(x)") + trainer) == []


def test_a_cell_without_weights_takes_any_object_without_a_word(tmp_path):
    text = """import warnings
warnings.simplefilter("error", RuntimeWarning)
result = torch.compile(Net())(range(3))
"""
    port = ports.port_text(HEAD + in_forward("return len(x)") + text, tmp_path)[1]
    assert ports.run_script(port) == 3


def test_results_keep_their_classes_and_gradients(tmp_path):
    text = """
from collections import OrderedDict, namedtuple

Pair = namedtuple("Pair", "first second")

class Net(nn.Module):
    def forward(self, x, kind):
        if kind == 0:
            return x * 2, None, x.shape[0], "text"
        return Pair(x * 2, x) if kind == 1 else OrderedDict(first=x * 2)

net, x, result = torch.compile(Net(), backend="eager"), torch.ones(2, requires_grad=True), []
for kind in range(3):
    out = net(x, kind)
    out["first" if kind == 2 else 0].sum().backward()
    result.append([isinstance(out, Pair), out, x.grad.clone()])
"""
    source, port, _ = ports.port_text(HEAD + text, tmp_path)
    source.write_text(source.read_text().replace('torch.compile(Net(), backend="eager")', "Net()"))
    assert difference(reference.run_script(source), ports.run_script(port)) is None


def test_a_graph_knows_whether_its_caller_wants_gradients(tmp_path):
    text = (
        in_forward("return x * 2 if torch.is_grad_enabled() else x")
        + """
net, x = Net(), torch.ones(1)
with torch.no_grad():
    first = net(x)
result = [first, net(x)]
"""
    )
    check_script(HEAD + text, tmp_path, ("graph",))


def test_a_compiled_update_follows_a_program_that_differentiates_twice(tmp_path):
    text = """
w = nn.Parameter(torch.tensor([1.0, 2.0]))
optimizer = torch.optim.RMSprop([w], 0.001)
for _ in range(103):
    optimizer.zero_grad()
    torch.autograd.grad(w.sin().sum(), w, create_graph=True)[0].sum().backward()
    optimizer.step()
result = w
"""
    check_script(HEAD + text, tmp_path)


STACKED_ATTENTION = """
import warnings

warnings.filterwarnings("error", ".*runs uncompiled")
torch.manual_seed(0)


class Stack(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList([nn.Linear(4, 12) for _ in range(3)])

    def forward(self, x):
        for layer in self.layers:
            q, k, v = layer(x).split(4, 2)
            x = x + nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        return x.softmax(-1)


net, x = Stack(), torch.arange(40.0).view(2, 5, 4).sin() * 2
optimizer = torch.optim.SGD(net.parameters(), 1.0)
for _ in range(2):
    optimizer.zero_grad()
    loss = (net(x) * x).sum()
    loss.backward({})
    optimizer.step()
result = net.state_dict()
"""


@pytest.mark.parametrize("arguments", ["", "torch.ones(())"], ids=["value_and_grad", "tape"])
def test_each_softmax_of_a_graph_has_its_own_gradient(arguments, tmp_path):
    port = check_script(HEAD + STACKED_ATTENTION.format(arguments), tmp_path, ("graph",), 1e-3)
    assert ("tape=True" in port) == bool(arguments)


def test_a_weight_that_one_pass_leaves_idle_gets_its_gradient_in_another(tmp_path):
    text = """
class Step(nn.Module):
    def __init__(self):
        super().__init__()
        self.mix, self.head = nn.Linear(2, 2), nn.Linear(2, 2)

    def forward(self, x, hidden):
        hidden = torch.tanh(self.mix(x) + hidden)
        return self.head(hidden), hidden

torch.manual_seed(0)
net, x, seen = Step(), torch.ones(1, 2), []
first, hidden = net(x, torch.zeros(1, 2))
hidden = hidden * 2
hidden.register_hook(lambda gradient: seen.append(gradient.clone()))
second, last = net(x, hidden)
last.sum().backward(retain_graph=True)
result = [net.head.bias.grad is None]
(first.sum() + 10 * second.sum()).backward()
result += [seen, [p.grad for p in net.parameters()]]
"""
    check_script(HEAD + text + COUNT.format(2), tmp_path, ("graph",))


def test_a_function_may_give_none_in_one_pass_and_a_gradient_in_the_next(tmp_path):
    text = """
class Gate(torch.autograd.Function):
    is_open = False

    @staticmethod
    def forward(ctx, a, b):
        return a * b

    @staticmethod
    def backward(ctx, gradient):
        return gradient, gradient * 3 if Gate.is_open else None

a, b = torch.ones(2, requires_grad=True), torch.ones(2, requires_grad=True)
total = Gate.apply(a, b).sum()
total.backward(retain_graph=True)
Gate.is_open = True
total.backward()
result = [a.grad, b.grad]
"""
    check_script(HEAD + text, tmp_path)


@pytest.mark.parametrize(
    "line", ["features.retain_grad()", "torch.autograd.grad(score + features.sum(), features)"]
)
def test_the_gradient_of_a_result_that_its_graph_may_use_again_is_doubted(line, tmp_path):
    text = f"""import warnings
warnings.simplefilter("error", RuntimeWarning)
score, features = Net()(torch.ones(2, requires_grad=True))
{line}
score.backward()
"""
    model = in_forward("y = x * 2\nreturn y.sum(), y")
    port = ports.port_text(HEAD + model + text, tmp_path)[1]
    with pytest.raises(ports.PortFailure, match="one of several results"):
        ports.run_script(port, "graph")


def test_a_mask_that_a_compiled_model_uses_twice_has_no_gradient_to_add_up(tmp_path):
    text = """
class Net(nn.Module):
    def forward(self, x, mask):
        filled = x.masked_fill(mask, 2.0) * mask + torch.where(mask, x, -x) * mask.float()
        return filled + torch.cat([mask[:1], mask[1:]]) * x

x = torch.tensor([-1.0, 3.0], requires_grad=True)
result = [torch.autograd.grad(Net()(x, x > 0).sum(), x)[0]]
"""
    check_script(HEAD + text + COUNT.format(1), tmp_path, ("graph",))


def test_a_compiled_model_follows_a_new_forward_of_its_layer(tmp_path):
    code = """
import torch
from torch import nn

net = torch.compile(nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2)), backend="eager")
inner = list(net.modules())[-1]
before = net(torch.ones(2)).detach()
inner.forward = lambda x: x * 0
result = bool(before.any()), net(torch.ones(2)).detach()
"""
    check_script(code, tmp_path)


def test_data_that_an_uncompiled_wrapper_swaps_reaches_the_graph_inside_it(tmp_path):
    code = """
import torch
from torch import nn

class Adapting(nn.Module):
    def __init__(self):
        super().__init__()
        self.inner = nn.Sequential(nn.Linear(2, 2), nn.Tanh())
        self.optimizer = torch.optim.SGD(self.inner.parameters(), 0.1)

    def forward(self, x):
        loss = self.inner(x).sum()
        loss.backward()
        for p in self.optimizer.param_groups[0]["params"]:
            p.data = p.detach() * 0.5
        return loss.item()

torch.manual_seed(0)
net = Adapting()
result = [net(torch.ones(2)) for _ in range(3)]
"""
    source, port, _ = ports.port_text(code, tmp_path)
    assert difference(reference.run_script(source), ports.run_script(port, "graph")) is None


def test_a_checkpoint_around_a_model_in_graph_mode(tmp_path):
    code = """
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

torch.manual_seed(0)
net, x = nn.Sequential(nn.Linear(2, 2), nn.Tanh()), torch.ones(2, requires_grad=True)
checkpoint(net, x, use_reentrant=False).sum().backward()
result = x.grad
"""
    source, port, _ = ports.port_text(code, tmp_path)
    assert difference(reference.run_script(source), ports.run_script(port, "graph")) is None


def test_a_call_with_a_device_and_keywords_that_are_none_compiles(tmp_path):
    text = """
class Masked(Net):
    def forward(self, x, device, mask=None, cache=None):
        return self.body(x) * (2 if device.type == "cpu" else 3)


class Flip(nn.Module):
    def forward(self, x):
        return x.flip(0)


masked = Masked()
loss = masked(Flip()(x), torch.device("cpu"), mask=None, cache=None).sum()
result = torch.autograd.grad(loss, masked.body.weight)[0] / x.sum(0)
"""
    check_script(HEAD + NET + text + COUNT.format(1), tmp_path, ("graph",))

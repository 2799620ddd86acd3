"""What is a copy in PyTorch is one in the port, and what is the same object stays so."""

import pytest

from parity import ports, reference
from parity.checks import check_script
from parity.snippets import codes
from parity.values import difference

HEADER = """\
import copy
import numpy as np
import torch
from torch import nn

x = torch.tensor([[0.5, -1.0, 2.0], [1.5, 0.25, -0.75]])
"""
STEPS = """
optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)
for _ in range(3):
    optimizer.zero_grad()
    loss = model(x)
    loss.backward()
    optimizer.step()
"""


def model_with(member):
    return f"""
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(x.clone())
        self.other = {member}

    def forward(self, data):
        return (data * self.weight * self.other).sum()

model = Net()
{STEPS}"""


@pytest.mark.parametrize("key", ["x[:, 0] > 0", "[1, 0]", "torch.tensor([1]), :"])
def test_an_assignment_to_a_selection_leaves_its_source_alone(key, tmp_path):
    check_script(f"{HEADER}y = x[{key}]\ny[0] = 7\nresult = x, y", tmp_path)


def test_only_a_view_passes_on_what_a_function_assigns_to_it(tmp_path):
    code = """
def clear(rows):
    rows[0][1:] = 0

layer, order = nn.Linear(3, 2), torch.tensor([1, 0])
clear(x[order])
clear(x[1:])
result = x
"""
    check_script(HEADER + code, tmp_path)


def test_a_deep_copy_has_memory_and_a_gradient_of_its_own(tmp_path):
    code = """
w = x.clone().requires_grad_()
w.sum().backward()
twins = copy.deepcopy({"data": [x], "weight": w})
twins["data"][0][0] = 7
(twins["weight"] * twins["weight"]).sum().backward()
result = x, twins, twins["weight"].grad, w.grad
"""
    check_script(HEADER + code, tmp_path)


def test_a_kernel_reads_an_array_before_the_program_changes_it(tmp_path):
    code = """
buffer = np.ones((2, 3), np.float32)
doubled = torch.from_numpy(buffer[:]) * 2
buffer[:] = 7
result = doubled
"""
    check_script(HEADER + code, tmp_path)


@pytest.mark.parametrize("cast", ["float()", "type(torch.FloatTensor)", "to('cpu', torch.float32)"])
def test_a_parameter_that_is_cast_to_its_own_dtype_is_trained(cast, tmp_path):
    code = model_with(f"nn.Parameter(x.clone()).{cast}")
    check_script(f"{HEADER}{code}result = model.state_dict()", tmp_path)


def test_a_change_in_place_reaches_a_value_whose_key_is_a_weight(tmp_path):
    code = """
for weight in model.parameters():
    optimizer.state[weight]["momentum_buffer"].mul_(0.5)
result = optimizer.state[model.weight]
"""
    check_script(HEADER + model_with("2") + code, tmp_path)


@pytest.mark.parametrize(
    ("member", "expected"),
    [("self.weight[0]", True), ("self.weight.t().t()", True), ("self.weight.data[0]", False)],
)
def test_a_view_of_a_weight_that_is_taken_only_once_gets_a_warning(member, expected):
    assert ("MP301" in codes(HEADER + model_with(member))) is expected


@pytest.mark.parametrize("labels", ["torch.tensor([1, 1, 0])", "np.array([1, 1, 0])"])
def test_an_index_with_no_axes_gives_a_view(labels, tmp_path):
    code = f"labels = {labels}\nfor k in labels:\n    x[k].mul_(2)\nx[labels[0]].add_(1)\n"
    check_script(f"{HEADER}{code}result = x", tmp_path)


def test_a_change_that_depends_on_the_axes_of_its_index_gets_a_warning():
    assert codes(f"{HEADER}x[x[:, 0].argmax()].mul_(2)") == ["MP301"]


def test_a_change_to_each_row_reaches_the_tensor(tmp_path):
    code = """
def restore(image, scales):
    for channel, scale in zip(image, scales):
        channel.mul_(scale).add_(1)

y, line = x * 2, x[0].clone()
for row in y:
    row /= row.norm()
for number in line:
    number *= 2
restore(x, [2, 3])
result = x, y, line
"""
    check_script(HEADER + code, tmp_path)


def test_an_assignment_under_a_mask_reaches_all_that_share_the_memory(tmp_path):
    code = """
layer = nn.LayerNorm(3)
flat, data = eval("lambda *given: given")(x.view(-1), layer.weight.data)
x[x < 0] = 0
flat[flat > 1] = 1
data[torch.tensor([0, 2])] = 5
result = x, flat, layer.weight
"""
    check_script(HEADER + code, tmp_path)


@pytest.mark.parametrize("change", ["self.bank.add_({})", "self.bank[:] = {}"])
def test_a_buffer_that_drops_a_gradient_says_so(change, tmp_path):
    code = """
import warnings
warnings.filterwarnings("error", "this buffer")

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(x.clone())
        self.register_buffer("bank", torch.zeros(2, 3))

    def forward(self, data):
        features = data * self.weight
        CHANGE
        return (self.bank * features).sum()

model = Net()
"""
    program = f"{HEADER}{code}{STEPS}result = model.state_dict()"
    detached = program.replace("CHANGE", change.format("features.detach()"))
    check_script(detached, tmp_path / "detached", modes=ports.MODES)
    _, port, _ = ports.port_text(program.replace("CHANGE", change.format("features")), tmp_path)
    with pytest.raises(ports.PortFailure, match="this buffer drops the gradient"):
        ports.run_script(port)


def test_random_subscripts_that_the_source_does_not_show(tmp_path):
    code = """
import random

take, put = eval("lambda t, key: t[key]"), eval("lambda t, *given: t.__setitem__(*given)")
spare = {}
spare[0] = nn.Linear(1, 1)

def entry(rng, length):
    some, mask = rng.sample(range(length), 1 + length // 2), np.arange(length) % 2 == 0
    number, start = rng.randrange(length), rng.randrange(length)
    basic = [number, np.int64(number), slice(start, None), slice(None, np.int64(start + 1))]
    return rng.choice([*basic, some, np.array(some), torch.tensor(some), mask, torch.tensor(mask)])

result = []
for seed in range(25):
    rng, tensors = random.Random(seed), [torch.arange(24.0).reshape(2, 3, 4)]
    for step in range(8):
        tensor = rng.choice([t for t in tensors if t.dim()])
        axis = rng.randrange(tensor.dim())
        key = (*[slice(None)] * axis, entry(rng, tensor.shape[axis]))
        key = key if axis else key[0]
        if step % 2:
            put(tensor, key, -1.0 - step)
        else:
            tensors.append(take(tensor, key))
    result.append(tensors)
"""
    source, port, _ = ports.port_text(HEADER + code, tmp_path, "pynative")
    assert difference(reference.run_script(source), ports.run_script(port)) is None


def test_a_dict_whose_keys_are_tuples_with_text_is_no_tensor(tmp_path):
    code = """
class Net(nn.Module):
    def fill(self, outputs):
        outputs["depth", 0] = outputs["disparity", 0] * 2
        return outputs["depth", 0] + 1

    def forward(self, outputs):
        return self.fill(outputs)

held = {("disparity", 0): x}
result = Net()(held), held["depth", 0]
"""
    check_script(HEADER + code, tmp_path)


def test_the_largest_of_some_rows_is_that_row(tmp_path):
    code = "first, second = x.clone(), x * 2\nbest = max(first, second, key=torch.sum)\nbest += 1\n"
    check_script(f"{HEADER}{code}result = first, second", tmp_path)


@pytest.mark.parametrize(
    ("after", "is_warned"),
    [
        ("net.register_buffer('average', start)\nnet.codes.add_(1)", True),
        ("start += 1", True),
        ("net.codes[0] = 1\nprint(start)", True),
        ("net.register_buffer('average', start.clone())\nnet.codes.add_(1)", False),
        ("net.register_buffer('average', start)\nnet.codes = net.codes + 1", False),
    ],
)
def test_a_buffer_that_shares_a_tensor_which_changes(after, is_warned):
    code = "net, start = nn.Module(), torch.zeros(3)\nstart[0] = 1\n"
    found = codes(f"{code}net.register_buffer('codes', start)\n{after}")
    assert ("MP301" in found) == is_warned

"""Training idioms from published programs."""

from parity import ports, reference
from parity.checks import check_script
from parity.models import IMPORTS
from parity.values import difference


def test_tape_survives_a_parameter_made_from_a_view(tmp_path):
    text = """
layer = nn.utils.weight_norm(nn.Linear(2, 1, bias=False), dim=None)
layer.load_state_dict({"weight_g": torch.tensor(2.0), "weight_v": torch.tensor([[3.0, 4.0]])})
layer(torch.ones(1, 2)).sum().backward()
result = layer.weight_g.grad, layer.weight_v.grad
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


def test_a_step_asserts_that_its_input_has_no_gradient_and_deletes_its_variables(tmp_path):
    text = """
def squared(weight, data):
    assert not (data * 2).requires_grad
    return (weight * data) ** 2

result = nn.Parameter(torch.ones(2))
optimizer = torch.optim.SGD([result], 0.1)
for data in torch.ones(3, 2):
    terms = squared(result, data)
    loss = terms.sum()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    del terms, loss
"""
    assert "value_and_grad" in check_script(IMPORTS + text, tmp_path)


def test_an_optimizer_steps_on_what_an_earlier_loop_left_it(tmp_path):
    text = """
result = first, second = nn.Parameter(torch.ones(2)), nn.Parameter(torch.ones(2))
inner, outer = torch.optim.SGD([first], 0.1), torch.optim.SGD([second], 0.1)
for _ in range(2):
    inner.zero_grad()
    (first * second).sum().backward()
    inner.step()
outer.step()
"""
    check_script(IMPORTS + text, tmp_path)


def test_sparse_adam_moves_only_the_rows_that_were_looked_up(tmp_path):
    text = """
table = nn.Embedding.from_pretrained(torch.arange(1.0, 9).view(4, 2), freeze=False, sparse=True)
optimizer = torch.optim.SparseAdam(table.parameters(), 0.1)
for rows in torch.tensor([[0, 1], [2, 2], [0, 2]]):
    optimizer.zero_grad()
    table(rows).pow(2).sum().backward()
    optimizer.step()
result = table.weight
"""
    source, port, findings = ports.port_text(IMPORTS + text, tmp_path)
    assert [finding.code for finding in findings] == ["MP201"]
    assert difference(reference.run_script(source), ports.run_script(port)) is None


def test_a_step_writes_to_a_view_and_to_a_number_that_others_hold(tmp_path):
    text = """
def clear(data, count):
    data[data < 0] = 0
    data.mul_(2)
    count.add_(1)
    return data

weight, count = nn.Parameter(torch.ones(2)), torch.tensor(0)
rows = torch.tensor([[1.0, -1], [-2, 3]])
optimizer = torch.optim.SGD([weight], 0.1)
for row in rows:
    loss = (clear(row, count) * weight * count).sum()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
result = weight, rows, count
"""
    assert "value_and_grad" in check_script(IMPORTS + text, tmp_path)


def test_each_branch_of_a_compiled_model_has_a_backward_pass_of_its_own(tmp_path):
    text = """
class Twins(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Parameter(torch.ones(2)), nn.Parameter(torch.ones(2))

    def forward(self, x):
        return (self.first * x) ** 2, (self.second * x) ** 3

model = Twins()
optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)
for x in torch.tensor([[1.0, 2], [3, 1]]):
    one, other = model(x)
    optimizer.zero_grad()
    one.sum().backward()
    optimizer.step()
    optimizer.zero_grad()
    other.sum().backward()
    optimizer.step()
result = model.state_dict()
"""
    check_script(IMPORTS + text, tmp_path, modes=ports.MODES)


def test_a_slice_with_steps_in_a_stored_lambda_has_a_gradient(tmp_path):
    text = """
class Call(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)

class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.shortcut = Call(lambda x: x[:, :, ::2, ::2])

weight = nn.Parameter(torch.ones(2, 2, 4, 4))
Block().shortcut(weight * 2).sum().backward()
result = weight.grad
"""
    check_script(IMPORTS + text, tmp_path)

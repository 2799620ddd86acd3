"""Methods that other libraries' objects share with Tensor are not taken for a tensor's."""

import pytest

from parity.checks import check_script
from parity.snippets import HEAD, codes, ported_body


@pytest.mark.parametrize(
    "call", ["thing.select(rows)", "thing.gather(rows)", "thing.scatter(rows, rows, c='red')"]
)
def test_a_call_that_no_tensor_takes_is_left_alone(call):
    source = f"def use(thing, rows):\n    return {call}"
    assert ported_body(source) == source
    assert not codes(source)


def test_a_call_that_a_tensor_might_take_is_decided_at_run_time():
    port = ported_body("def plot(axes, x, y):\n    axes.scatter(x, y, 4)")
    assert "ms_support.call_scatter(axes, x, y, 4)" in port


def test_a_child_named_like_a_method_does_not_hide_it(tmp_path):
    code = """
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.parameters = []
        self.parameters.append(nn.Parameter(torch.ones(2)))
        self.parameters = nn.ParameterList(self.parameters)
        self.modules = nn.ModuleList([nn.ReLU()])

result = [p.detach() for p in Net().parameters()], len(list(Net().modules()))
"""
    check_script(HEAD + code, tmp_path)


def test_a_tensor_beside_a_branch_for_another_type(tmp_path):
    code = """
def number(var, backend):
    return var.value if backend == "jax" else var.detach().item()

result = eval("number")(torch.ones(1, requires_grad=True), "torch")
"""
    check_script(HEAD + code, tmp_path)

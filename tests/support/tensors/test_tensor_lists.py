"""`torch._foreach_*` as optimizers and weight averages use it: the writes must reach the model."""

import pytest

from parity.checks import check_script
from parity.snippets import codes, in_forward

SETUP = """
import copy
import torch
from torch import nn

def build():
    model = nn.Sequential(nn.Linear(3, 2), nn.BatchNorm1d(2))
    with torch.no_grad():
        for place, p in enumerate(model.parameters()):
            p.copy_(torch.arange(p.numel()).reshape(p.shape) * 0.3 - 0.2 * place + 0.1)
    return model

model, average = build(), build()
x = torch.arange(12.0).reshape(4, 3).sin()
"""


@pytest.mark.parametrize(
    "tensors",
    [
        "list({}.parameters())",
        "[p.data for p in {}.parameters()]",
        "[p.detach() for p in {}.parameters()]",
        "[t for t in {}.state_dict().values() if t.is_floating_point()]",
    ],
)
def test_a_weight_average_changes_the_model(tensors, tmp_path):
    script = f"""
with torch.no_grad():
    torch._foreach_mul_({tensors.format("model")}, 3.0)
    torch._foreach_lerp_({tensors.format("average")}, {tensors.format("model")}, weight=0.25)
result = list(average.state_dict().values())
"""
    check_script(SETUP + script, tmp_path)


def test_an_optimizer_keeps_its_state_between_steps(tmp_path):
    script = """
class Scaled(torch.optim.Optimizer):
    def __init__(self, params):
        super().__init__(params, dict(lr=0.1))

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            params, grads, squares = [], [], []
            for p in group["params"]:
                state = self.state[p]
                if not state:
                    state["square"] = torch.ones_like(p)
                params.append(p)
                grads.append(p.grad)
                squares.append(state["square"])
            torch._foreach_add_(grads, params, alpha=0.01)
            torch._foreach_mul_(squares, 0.9)
            torch._foreach_addcmul_(squares, grads, grads, 0.1)
            roots = torch._foreach_sqrt(squares)
            torch._foreach_add_(roots, 1e-3)
            torch._foreach_addcdiv_(params, grads, roots, [-group["lr"]] * len(params))

optimizer = Scaled(model.parameters())
for _ in range(3):
    optimizer.zero_grad()
    (model(x) - x[:, :2]).pow(2).mean().backward()
    optimizer.step()
result = [(p, p.grad) for p in model.parameters()]
"""
    check_script(SETUP + script, tmp_path)


def test_a_write_to_a_list_is_flagged_in_a_graph_alone():
    text = in_forward("parts = [x * 2]\ntorch._foreach_add_(parts, 1)\nreturn parts[0]")
    assert "MP203" in codes(text, mode="graph")
    assert codes(text, mode="pynative") == []

"""Training idioms from published programs."""

from parity.checks import check_script
from parity.models import IMPORTS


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

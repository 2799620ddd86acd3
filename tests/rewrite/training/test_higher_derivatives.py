"""Programs that differentiate gradients. test_rules.py has each operator's second derivative."""

import pytest

from ms_port.transpiler.options import Options
from ms_port.transpiler.output import write_tree
from ms_port.transpiler.pipeline.conversion import convert
from parity import ports, reference
from parity.checks import check_script
from parity.snippets import HEAD, codes, convert_files
from parity.values import difference

PROGRAM = """
torch.manual_seed(0)
result = {}

# A physics loss: the weights' gradient is a third derivative.
field = nn.Sequential(nn.Linear(2, 5), nn.Tanh(), nn.Linear(5, 5), nn.GELU(), nn.Linear(5, 1))
points = torch.linspace(-1, 1, 8).view(4, 2).requires_grad_()
u = field(points)
slope = torch.autograd.grad(u, points, torch.ones_like(u), create_graph=True)[0]
bend = torch.autograd.grad(slope[:, 0].sum(), points, create_graph=True)[0][:, :1]
F.mse_loss(slope[:, 1:] + u * slope[:, :1], bend**2).backward()
result["physics"] = [weight.grad for weight in field.parameters()]


class Cube(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return (x**3).view(-1)

    @staticmethod
    def backward(ctx, gradient):
        (x,) = ctx.saved_tensors
        return (3 * x.view(-1) ** 2 * gradient).view(x.shape)


x = torch.tensor([[1.0, 2.0]], requires_grad=True)
Cube.apply(x * x).sum().backward(create_graph=True)
result["function"] = torch.autograd.grad(x.grad.sum(), x)

# Whatever the mask is, the first derivative is 2 * kept * x and the second 2 * kept.
for drop in (nn.Dropout(0.5), nn.Dropout2d(0.5)):
    x = torch.ones(2, 8, 1, 2, requires_grad=True)
    kept = drop(x * x)
    (first,) = torch.autograd.grad(kept.sum(), x, create_graph=True)
    result[str(len(result))] = torch.autograd.grad(first.sum(), x)[0] - 2 * kept
"""


def test_physics_losses_functions_and_dropout(tmp_path):
    check_script(HEAD + PROGRAM, tmp_path, tolerance=1e-3)


def test_a_doubtful_operator_warns_at_its_line_once_its_gradient_is_differentiated(tmp_path):
    text = """import warnings
m = torch.tensor([[2.0, 1.0], [0.0, 3.0]], requires_grad=True)
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    size = torch.det(m)  # here
    square = size * size
    torch.autograd.grad(square, size, create_graph=True)[0].backward(retain_graph=True)
    (first,) = torch.autograd.grad(square, m, create_graph=True)
    early = [w for w in caught if w.category is RuntimeWarning]
    first.sum().backward()
result = [len(early), [w.lineno for w in caught if w.category is RuntimeWarning]]
"""
    port = ports.port_text(HEAD + text, tmp_path, "pynative")[1]
    lines = port.read_text().splitlines()
    line = next(number for number, code in enumerate(lines, 1) if code.endswith("# here"))
    assert ports.run_script(port) == [0, [line]]


def test_only_a_program_that_asks_for_them_pays_for_them():
    def support_of(arguments):
        text = f"{HEAD}x = torch.ones(1, requires_grad=True)\ntorch.autograd.grad({arguments})\n"
        return convert_files({"main.py": text}).files[0].support_names

    assert "start_higher_derivatives" not in support_of("x, x, create_graph=False")
    assert "start_higher_derivatives" in support_of("x, x, None, None, True")
    assert "start_higher_derivatives" in support_of("x, x, **options")


def test_graph_mode_says_that_it_ends_compiled_training():
    assert codes("torch.autograd.grad(y, x, create_graph=True)\n") == ["MP501"]


LATE_PENALTY = """
import sys, warnings
warnings.filterwarnings("error", ".*(may be wrong|uncompiled: (?!the program differentiates))")
torch.manual_seed(0)


class Critic(nn.Module):
    def __init__(self):
        super().__init__()
        self.body, self.norm, self.drop = nn.Linear(3, 3), nn.BatchNorm1d(3), nn.Dropout(0.3)
        self.idle = nn.Linear(3, 1)
        self.register_buffer("gain", torch.ones(()))

    def forward(self, x, y):
        self.gain.mul_(1.5)
        hidden = self.drop(self.norm(self.body(x)).tanh()) * y * self.gain.sqrt()
        return {"rows": x.argmax(1), "hidden": hidden, "idle": self.idle(hidden)}


critic, result = Critic(), []
for step in range(5):
    x = torch.randn(4, 3, requires_grad=True)
    loss = critic(critic(x, x)["hidden"], x)["hidden"].pow(2).mean()
    if step == 3:
        slopes = torch.autograd.grad(loss, [x, critic.body.weight], create_graph=True)
        loss = loss + sum(slope.pow(2).sum() for slope in slopes)
    critic.zero_grad()
    loss.backward()
    result.append([loss, x.grad, critic.body.weight.grad, critic.idle.weight.grad])
result += [critic.state_dict(), torch.rand(1)]
if "ms_support" in globals():
    assert any(".run." in name for name in sys.modules["mindspore"].graph.api.ms_compile_cache)
"""


def test_models_compile_until_a_gradient_is_differentiated(tmp_path):
    source, port, _ = ports.port_text(HEAD + LATE_PENALTY, tmp_path)
    write_tree(convert(source.parent, Options(random="pytorch")), tmp_path / "same_draws")
    got = ports.run_script(tmp_path / "same_draws" / port.name, "graph")
    assert difference(reference.run_script(source), got, 1e-3) is None


def test_a_graph_whose_draws_cannot_be_repeated_warns(tmp_path):
    port = ports.port_text(HEAD + LATE_PENALTY, tmp_path)[1]
    with pytest.raises(ports.PortFailure, match="its graph cannot be repeated exactly"):
        ports.run_script(port, "graph")

"""Programs that differentiate gradients. test_rules.py has each operator's second derivative."""

from parity import ports
from parity.checks import check_script
from parity.snippets import HEAD, codes, convert_files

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


def test_graph_mode_says_that_it_compiles_nothing():
    assert codes("torch.autograd.grad(y, x, create_graph=True)\n") == ["MP501"]

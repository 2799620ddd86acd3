"""Which operators stay plain, and which signs in the source send them to the support package."""

import pytest

from parity.checks import check_script
from parity.snippets import HEAD, codes, convert_files, in_forward, ported_forward

PLAIN = """\
y = ops.cat([x, x], axis=1) @ x.T
y[:, 0] = x.sum(1) ** 2
return (y - y.mean()).tile((2, 1)).sum() // 2"""
SOURCE = (
    PLAIN.replace("ops.cat", "torch.cat")
    .replace("axis", "dim")
    .replace("tile((2, 1))", "repeat(2, 1)")
)


def model_beside(main):
    files = {
        "model.py": HEAD + in_forward(SOURCE),
        "main.py": f"{HEAD}from model import Net\n{main}",
    }
    return next(f for f in convert_files(files).files if f.path == "model.py").content.decode()


def test_a_model_without_signs_is_plain():
    assert ported_forward(SOURCE) == PLAIN


@pytest.mark.parametrize(
    "main",
    [
        "Net()(torch.rand(8, 4))",
        "def batch(count):\n    return torch.rand(count, 4)\nNet()(batch(8))",
        "x = torch.rand(8, 4)\nNet()(torch.zeros(x.shape[0], 4))",
    ],
)
def test_lengths_that_are_written_out_are_no_sign(main):
    assert "ms_support.total" not in model_beside(main)


def test_data_of_any_length_guards_sums_but_no_operator():
    port = model_beside("Net()(torch.from_numpy(load()))")
    assert "ms_support.total(" in port
    assert " @ x.T" in port and "x.sum(1)" in port


@pytest.mark.parametrize(
    "main",
    [
        "Net()(boxes[scores > 0.5])",
        "Net()(torch.empty(0, 4))",
        "Net()(torch.tensor(boxes).reshape(-1, 4))",
        "for count in (2, 0):\n    Net()(torch.rand(count, 4))",
        "def batch(count):\n    return torch.rand(count, 4)\nNet()(batch(0))",
    ],
)
def test_a_source_of_empty_tensors_guards_the_files_that_it_imports(main):
    port = model_beside(main)
    assert all(f"ms_support.{name}(" in port for name in ("cat", "matmul", "tile", "total"))


@pytest.mark.parametrize(
    ("body", "is_guarded"),
    [
        ("return x - x.mean()", False),
        ("return x - x.double().mean()", True),
        ("return x * x.double().mean()", False),
        ("return x.sum() + x.double().sum().float()", False),
        ("return x.byte() * x.long()", True),
        ("return x.long() % 7", False),
        ("return x.long() * 6364136223846793005 % 7", True),
        ("return x ** self.gamma", True),
    ],
)
def test_operators_are_guarded_for_the_dtypes_and_sizes_that_the_source_shows(body, is_guarded):
    assert ("ms_support." in ported_forward(body)) == is_guarded


@pytest.mark.parametrize(
    ("code", "is_flagged"),
    [
        ("torch.ones(2, dtype=torch.bfloat16)", True),
        ("dtype = torch.bfloat16 if low else torch.float32\ntorch.ones(2).to(dtype)", True),
        ("torch.ones(2).bfloat16()", True),
        ("nn.Linear(2, 2).bfloat16()", True),
        ("torch.ones(2).bfloat16().float()", False),
        ("torch.ones(2).dtype in (torch.float16, torch.bfloat16)", False),
        ("dtype = torch.bfloat16\ntorch.finfo(dtype)", False),
    ],
)
def test_bfloat16_is_flagged_for_cpu_where_a_tensor_may_get_it(code, is_flagged):
    assert ("MP205" in codes(code, devices=("cpu",))) == is_flagged
    assert "MP205" not in codes(code, devices=("ascend",))


@pytest.mark.parametrize(
    ("body", "is_flagged"),
    [
        ("self.head(x[x[:, 0] > 0])", True),
        ("x[(x[:, 0] > 0).nonzero()[:, 0]] * self.scale", True),
        ("self.head(x)[x[:, 0] > 0]", False),
        ("self.gate(x[x[:, 0] > 0])", False),
    ],
)
def test_a_weight_on_a_selection_is_flagged_for_graphs(body, is_flagged):
    text = f"""
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.head, self.gate = nn.Linear(4, 4), nn.Sigmoid()
                self.scale = nn.Parameter(torch.ones(1))

            def forward(self, x):
                return {body}
    """
    assert codes(text) == ["MP203"] * is_flagged
    assert not codes(text, mode="pynative")


def test_layers_on_unusual_inputs(tmp_path):
    text = """
def fixed(module):
    with torch.no_grad():
        for p in module.parameters():
            p.copy_(torch.arange(p.numel()).view(p.shape).float().cos() / 3)
    return module.eval()

def head(extra=0):
    return fixed(nn.Linear(extra, 2))

layer = nn.TransformerEncoderLayer(4, 2, 4, batch_first=True)
states, padding = torch.arange(24.0).view(2, 3, 4).sin(), torch.tensor([[0, 0, 1], [0, 0, 0]]) > 0
with torch.no_grad():
    result = [
        fixed(nn.Conv2d(2, 1, 2))(torch.ones(2, 3, 3)),
        head()(torch.ones(3, 1)[:, 1:]),
        fixed(nn.Linear(0, 2))(torch.ones(3, 1)[:, 1:]),
        fixed(nn.TransformerEncoder(layer, 1))(states, src_key_padding_mask=padding),
    ]
"""
    check_script(HEAD + text, tmp_path)

"""Autocast with loss scaling, and activation checkpointing."""

import pytest

from ms_port.transpiler.options import Options
from ms_port.transpiler.output import write_tree
from ms_port.transpiler.pipeline.conversion import convert
from parity import ports, reference
from parity.checks import check_script
from parity.snippets import HEAD, write_files
from parity.values import difference

MIXED = """
import warnings

warnings.filterwarnings("error", ".*(uncompiled|ignores this autocast)")
torch.manual_seed(0)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.norm = nn.Conv2d(2, 4, 3, padding=1), nn.BatchNorm2d(4)
        self.mix, self.last = nn.Linear(4, 6), nn.Linear(6, 3)
        self.layer_norm, self.group_norm = nn.LayerNorm(6), nn.GroupNorm(2, 4)

    def forward(self, x):
        normed = self.norm(self.conv(x))
        pooled = F.max_pool2d(F.relu(self.group_norm(normed)), 2)
        tokens = self.layer_norm(self.mix(pooled.flatten(2).transpose(1, 2)))
        mixed = F.scaled_dot_product_attention(tokens, tokens, tokens)
        return self.last(F.gelu(mixed).mean(1)), normed, tokens, mixed


net = Net()
optimizer = torch.optim.SGD(net.parameters(), 0.1)
scaler = torch.amp.GradScaler("cpu", init_scale=2.0**30, backoff_factor=2.0**-20)
x, labels, result = torch.linspace(-9, 9, 96).view(3, 2, 4, 4).sin(), torch.arange(3), []
for _ in range(3):
    optimizer.zero_grad()
    with torch.autocast("cpu", dtype=torch.float16):
        outputs = net(x)
        loss = F.cross_entropy(outputs[0], labels) + F.mse_loss(outputs[0], torch.eye(3))
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
    result.append([outputs, loss, scaler.get_scale()])
result += [net.state_dict(), net(x)[0]]
"""
CHECKPOINTED = """
from torch.utils.checkpoint import checkpoint, checkpoint_sequential

torch.manual_seed(0)
block = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Dropout(0.5), nn.Linear(8, 4))
x = torch.linspace(-9, 9, 24).view(6, 4).sin().requires_grad_()
result = []
for reentrant in (True, False):
    y = checkpoint(block, x, use_reentrant=reentrant)
    z = checkpoint_sequential(block, 2, y, use_reentrant=reentrant)
    (z + checkpoint(block, x.detach(), use_reentrant=reentrant)).pow(2).mean().backward()
    result.append([x.grad.clone(), block[0].weight.grad.clone(), torch.rand(2)])
result.append(block.state_dict())
"""


def test_float16_training_has_pytorchs_dtypes_and_skips_its_overflow(tmp_path):
    # float16 has three digits, and the two sides round at different places.
    check_script(HEAD + MIXED, tmp_path, ports.MODES, tolerance=1e-2)


def test_bfloat16_on_a_cpu_computes_wider_and_says_so(tmp_path):
    text = """import warnings
with warnings.catch_warnings(record=True) as caught, torch.autocast("cpu"):
    result = [torch.eye(2) @ torch.eye(2), [str(w.message) for w in caught]]
"""
    product, said = ports.run_script(ports.port_text(HEAD + text, tmp_path)[1])
    assert product.dtype == "float32"
    assert "computes in float32" in said[0]


def test_checkpoints_draw_and_count_as_pytorchs_do(tmp_path):
    source = write_files(tmp_path / "source", {"main.py": HEAD + CHECKPOINTED})
    conversion = convert(source, Options("pynative", ("cpu",), random="pytorch"), jobs=1)
    write_tree(conversion, tmp_path / "port")
    got = ports.run_script(tmp_path / "port" / "main.py")
    assert difference(reference.run_script(source / "main.py"), got) is None


@pytest.mark.parametrize("loop", ["", "for _ in range(2):"], ids=["tape", "value_and_grad"])
def test_the_second_run_has_the_first_ones_masks_and_noise(loop, tmp_path):
    text = f"""from torch.utils.checkpoint import checkpoint
runs, w = [], nn.Parameter(torch.ones(4, 8, 2, 2))
optimizer = torch.optim.SGD([w], lr=0)

def noisy(t):
    runs.append(1)
    return F.dropout2d(F.dropout(t * t, 0.5), 0.5) * torch.rand_like(t)

{loop or "if True:"}
    optimizer.zero_grad()
    out = checkpoint(noisy, w, use_reentrant=False)
    loss = out.sum()
    loss.backward()
    optimizer.step()
    for p in [w]:
        result = [len(runs) % 2, torch.allclose(p.grad, 2 * out), bool(0 < (out > 0).sum() < 128)]
"""
    check_script(HEAD + text, tmp_path)

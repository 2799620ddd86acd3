"""Training loops: the style that each gets, and the weights that its port ends with."""

from pathlib import Path
from textwrap import dedent

import pytest

from ms_port.transpiler.options import Options
from ms_port.transpiler.pipeline.conversion import convert
from ms_port.transpiler.report.terminal import summary
from parity.checks import check_script
from parity.ports import MODES

PREAMBLE = """\
import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

rng = np.random.RandomState(0)


def sample(*shape):
    return torch.from_numpy(rng.uniform(-1, 1, shape).astype("float32"))


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(3, 3)
        self.gain = 1.0
        self.fc.weight.data.copy_(sample(3, 3))
        self.fc.bias.data.copy_(sample(3))

    def forward(self, x):
        return self.fc(x) * (self.gain if self.training else 0.5)


net = Net()
optimizer = torch.optim.SGD(net.parameters(), lr=0.1)
batches = [sample(2, 3) for _ in range(3)]
seen = []
"""
RESULT = "result = [seen, net.state_dict()]\n"

FUNCTIONS = {
    "weights that are cast between steps": """
        for x in batches:
            optimizer.zero_grad()
            net(x).pow(2).sum().backward()
            optimizer.step()
            net.double().float()
        """,
    "bookkeeping within the forward pass": """
        for x in batches:
            out = net(x)
            optimizer.zero_grad()
            target = sample(2, 3)
            seen.append(out.sum().item())
            terms = []  # a comment that moves
            for power in (2, 4):
                terms.append(((out - target) ** power).mean())
            loss = sum(terms)
            loss /= 2
            (loss * 3).backward()
            optimizer.step()
            seen.append(f"{loss:.2f}")
        """,
    "modes that change, and data drawn in place": """
        for epoch in range(2):
            for x in batches:
                optimizer.zero_grad()
                F.mse_loss(net(x), sample(2, 3)).backward()
                optimizer.step()
            net.eval()
        """,
    "a method, a teacher and a carried state": """
        class Trainer:
            def __init__(self, model):
                self.model, self.teacher = model, Net()
                self.optimizer = torch.optim.Adam(model.parameters(), lr=0.1)

            def fit(self):
                state = torch.zeros(2, 3)
                for x in batches:
                    with torch.no_grad():
                        target = self.teacher(x)
                    state = self.model(x + state.detach())
                    penalty = sum(p.pow(2).sum() for p in self.model.parameters())
                    loss = F.mse_loss(state, target) + 0.1 * penalty
                    self.optimizer.zero_grad()
                    loss.backward()
                    self.optimizer.step()

        Trainer(net).fit()
        """,
    "a batch that is a dict, a NumPy weight and two optimizers": """
        head = Net()
        other = torch.optim.SGD(head.parameters(), lr=0.2)
        for weight, x in zip(np.linspace(0, 1, 3), batches):
            batch = {"x": x, "y": x * 2}
            out = head(net(batch["x"]))
            loss = F.l1_loss(out, batch["y"]) + out.sum() * weight
            loss.backward()
            nn.utils.clip_grad_value_(head.parameters(), 0.5)
            optimizer.step()
            other.step()
        seen.append(head.state_dict())
        """,
    "a new model for each fold": """
        for fold in range(2):
            net = Net()
            optimizer = torch.optim.SGD(net.parameters(), lr=0.1)
            for x in batches:
                loss = net(x).pow(2).mean()
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
        """,
    "a Function with a backward pass of its own": """
        class Reverse(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x, strength):
                ctx.strength = strength
                ctx.save_for_backward(x)
                return x.round()

            @staticmethod
            def backward(ctx, gradient):
                (x,) = ctx.saved_tensors
                return -ctx.strength * gradient * x, None

        for x in batches:
            optimizer.zero_grad()
            loss = Reverse.apply(Reverse.apply(net(x), 0.5) + net(x), 2).sum()
            loss.backward()
            optimizer.step()
        """,
    "an optimizer and a scheduler of the program's own": """
        class Signum(torch.optim.Optimizer):
            def __init__(self, params, lr):
                super().__init__(params, dict(lr=lr))

            @torch.no_grad()
            def step(self):
                for group in self.param_groups:
                    for p in group["params"]:
                        state = self.state[p]
                        if len(state) == 0:
                            state["mean"] = torch.zeros_like(p)
                        p.grad.clamp_(-0.5, 0.5)
                        state["mean"].mul_(0.5).add_(p.grad, alpha=0.5)
                        p.add_(state["mean"], alpha=-group["lr"])

        class Halving(torch.optim.lr_scheduler._LRScheduler):
            def get_lr(self):
                return [lr / 2**self.last_epoch for lr in self.base_lrs]

        optimizer = Signum(net.parameters(), 0.1)
        scheduler = Halving(optimizer)
        for x in batches:
            optimizer.zero_grad()
            net(x).pow(2).sum().backward()
            optimizer.step()
            scheduler.step()
        """,
}

# Each would lose a gradient or keep a stale value as a function. The keys are the reasons given.
TAPES = {
    "`features` brings a gradient in": """
        for x in batches:
            features = net(x)
            if len(x) > 1:
                loss = net(features).sum()
                loss.backward()
            optimizer.step()
        """,
    "brings a gradient in": """
        features = net(batches[0])
        for x in batches:
            loss = net(x + features).sum()
            loss.backward()
            features = net(x)
            optimizer.zero_grad(set_to_none=False)
            seen.append(1)
            net.fc.bias.data.mul_(0.9)
            for p in net.parameters():
                seen.append(p.grad.sum().item())
        """,
    "reads `.gain`, which this loop sets": """
        for x in batches:
            net.gain *= 2
            net(x).sum().backward()
            optimizer.step()
        """,
    "a layer may read `.momentum`": """
        norm = nn.BatchNorm1d(net.fc.out_features)
        for x in batches:
            norm(net(x)).pow(3).sum().backward()
            optimizer.step()
            norm.momentum *= 3
            seen.append(norm.running_mean.sum().item())
        """,
    "a layer may read `.fc`": """
        for x in batches:
            net(x).pow(2).sum().backward()
            optimizer.step()
            net.fc = nn.Sequential(net.fc, nn.Tanh())
        """,
    "may replace a member of a model": """
        for x in batches:
            net(x).pow(2).sum().backward()
            optimizer.step()
            setattr(net, "gain", net.gain * 2)
        """,
    "reads `.saved`, which this loop sets": """
        class Agent:
            def __init__(self):
                self.saved = []

            def act(self, x):
                self.saved.append(net(x).sum())

        agent = Agent()
        for _ in range(2):
            for x in batches:
                agent.act(x)
            loss = torch.stack(agent.saved).sum() + net(batches[0]).sum()
            loss.backward()
            optimizer.step()
            agent.saved.clear()
        """,
    "`scaled` reads `weight`": """
        def scaled(out):
            return out.sum() * weight

        for weight, x in enumerate(batches):
            scaled(net(x)).backward()
            optimizer.step()
        """,
    "`item` brings a gradient in": """
        def encoded(encoder):
            for x in batches:
                yield encoder(x)

        for item in encoded([net][0]):
            net(item).sum().backward()
            optimizer.step()
        """,
    "`lambda` reads `out`": """
        penalty = lambda: out.abs().sum()
        for x in batches:
            out = net(x)
            (out.sum() + penalty()).backward()
            optimizer.step()
        """,
    "changes which parameters are trained": """
        net.fc.bias.requires_grad = False
        for x in batches:
            net(x).sum().backward()
            optimizer.step()
            net.fc.bias.requires_grad = True
        """,
    "may be no Parameter": """
        shift = torch.zeros(3, requires_grad=True)
        optimizer = torch.optim.SGD([shift], lr=0.1)
        for x in batches:
            net(x + shift).sum().backward()
            optimizer.step()
        seen.append(shift)
        """,
    "interrupts the forward pass": """
        for x in batches:
            first = net(x)
            net.eval()
            loss = (first * net(x)).sum()
            net.train()
            loss.backward()
            optimizer.step()
        """,
    "`number` may choose which layers run": """
        nets = [net, Net()]
        for number, x in enumerate(batches):
            nets[number % 2](x).sum().backward()
            optimizer.step()
        """,
}


def script(loop):
    return PREAMBLE + dedent(loop) + RESULT


def converted(folder, **files):
    for name, text in files.items():
        (folder / f"{name}.py").write_text(text)
    return convert(folder, Options("graph", ("cpu",)), debug=True)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_step_that_fits_in_a_function_trains_in_both_modes(name, tmp_path):
    port = check_script(script(FUNCTIONS[name]), tmp_path, ("pynative", "graph"))
    assert "value_and_grad(forward_fn" in port


@pytest.mark.parametrize("reason", TAPES)
def test_any_other_step_gets_the_tape_and_says_why(reason, tmp_path):
    result = converted(tmp_path, main=script(TAPES[reason]))
    assert reason in result.training.tapes["main"].text
    assert not result.findings


@pytest.mark.parametrize("reason", TAPES)
def test_the_tape_trains_as_pytorch_does(reason, tmp_path):
    assert "set_up(tape=True)" in check_script(script(TAPES[reason]), tmp_path, MODES)


def test_each_program_of_a_project_has_its_own_style(tmp_path):
    simple, hard = FUNCTIONS["a new model for each fold"], TAPES["may be no Parameter"]
    result = converted(
        tmp_path, simple=script(simple), hard=script(hard), models=PREAMBLE.partition("net = ")[0]
    )
    ports = {file.path: file.content.decode() for file in result.files}
    assert "set_up()" in ports["simple.py"]
    assert "set_up(tape=True)" in ports["hard.py"]
    assert "set_up" not in ports["models.py"]
    said = "\n".join(summary(result, Path("src"), None))
    assert "Gradients in src/simple.py use value_and_grad" in said
    assert "src/hard.py:30: a tensor that may be no Parameter" in said


def test_moved_lines_keep_their_comments_tabs_and_line_ends(tmp_path):
    loop = (
        "for x in batches:\n\tif len(x):\n\t\toptimizer.step()\n\t\t# above\n"
        "\t\tnet(\n\t\t\tx  # inside\n\t\t).sigmoid().backward()"
    )
    (port,) = converted(tmp_path, main=(PREAMBLE + loop).replace("\n", "\r\n")).files
    function = "def forward_fn(x):\n\t# above\n\treturn net(\n\t\tx  # inside\n\t).sigmoid()\n"
    assert function.replace("\n", "\r\n") in port.content.decode()


def test_only_what_may_be_a_tensor_is_converted_for_formatting(tmp_path):
    lines = """
        def describe(total, lr, count):
            return "{:.1f} {:.1e} {:3d} {}".format(total, lr, count, "x"), f"{total!s:>9}"[:0]

        seen += [describe(batches[0].sum(), 0.1, 2), f"{torch.tensor(3):d} {1 / 3:.1%}"]
        """
    port = check_script(script(lines), tmp_path)
    assert 'lr, count, "x"' in port
    assert "{1 / 3:.1%}" in port

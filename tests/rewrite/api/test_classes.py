"""Module classes, and which receivers are tensors."""

import pytest

from parity.checks import check_code, check_script
from parity.snippets import HEAD, codes, convert_files, ported, ported_body


def test_forward_is_renamed_through_bases_and_mixins_in_other_files():
    files = {
        "base.py": "from torch import nn\nclass Base(nn.Linear): ...\n",
        "mixin.py": "class Doubling:\n    def forward(self, x): return super().forward(x)\n",
        "net.py": """
            import base
            from mixin import Doubling
            class Net(Doubling, base.Base):
                def forward(self, x):
                    return base.Base.forward(self, x)
            class Router:
                def forward(self, packet):
                    return self.forward(packet)
        """,
    }
    _, mixin, net = (file.content.decode() for file in convert_files(files).files)
    assert "forward" not in mixin
    assert "def construct(self, x):\n        return base.Base.construct(self, x)" in net
    assert "def forward(self, packet):\n        return self.forward(packet)" in net


def test_an_autograd_function_keeps_its_forward():
    text = "class Fn(torch.autograd.Function):\n    @staticmethod\n    def forward(ctx, x): ..."
    assert "def forward" in ported_body(text)


def test_a_base_outside_the_project_is_flagged():
    text = """
        from elsewhere import Base
        class Net(Base):
            def __init__(self):
                self.fc = nn.Linear(1, 1)
            def forward(self, x): ...
    """
    assert codes(text) == ["MP104"]


def test_overrides_hooks_and_reserved_names(tmp_path):
    text = """\
from types import SimpleNamespace


class Frozen(nn.Module):
    def __init__(self, options):
        super().__init__()
        self.phase = options.phase
        self.norm = nn.BatchNorm1d(2)

    def train(self, mode=True):
        super().train(mode)
        self.norm.eval()
        return self

    def compile(self):
        return "mine"

    def forward(self, x):
        return self.norm(x) * self.phase


class Remote:
    def forward(self, x):
        return "sent"


def run(step, x):
    return step.forward(x)


net = nn.Sequential(Frozen(SimpleNamespace(phase=3))).eval().train()
seen, x = [], torch.tensor([[1.0, 2.0], [3.0, 5.0]])
net[0].norm.register_forward_hook(lambda module, given, out: seen.append(out))
frozen = Frozen(SimpleNamespace(phase=2))
result = [net(x), seen, net[0].training, frozen.compile(), frozen.phase]
result += [run(frozen, x), run(Remote(), x)]
"""
    check_script(HEAD + text, tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "import numpy as np\na = np.ones(3)\nn = a.size + a.std() + a.repeat(2).max(0)\n",
        "def f(line):\n    return line.split(',')[0].split()\n",
        "def f(names):\n    names.sort()\n    return {'a': 1}.values()\n",
        "def f(args):\n    return args.data, args.device, args.epochs\n",
        "def f(seen, key):\n    seen.add(key)\n",
        "class Trainer:\n    def train(self): ...\nTrainer().train()\n",
        "def f(counts, key):\n    counts[key] += 1\n    total = 0\n    total += len(key)\n",
        "import re\ndef f(text):\n    return re.match('a', text).expand('b')\n",
    ],
)
def test_other_objects_keep_their_members(text):
    assert ported(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("def f(x):\n    return x.size(0)", "x.shape[0]"),
        ("def f(x):\n    return x.unsqueeze(0), x.transpose(0, 1)", "x.swapaxes(0, 1)"),
        ("def f(x):\n    return x.max(dim=1).values", "ms_support.max_of(x, dim=1)[0]"),
        ("def f(x):\n    return f'{x.exp_().max():.1f}'", "{float("),
        ("def f(x):\n    return x.std()", "ms_support.call_std(x)"),
    ],
)
def test_tensors_are_recognised_in_a_file_without_torch(text, expected):
    files = convert_files({"a.py": text, "b.py": "import torch"}).files
    assert expected in files[0].content.decode()


def test_callers_in_other_files_settle_a_receiver():
    files = {
        "a.py": "def flip(x):\n    return x.transpose(0, 1)\n",
        "b.py": "import torch\nfrom a import flip\nflip(torch.ones(2, 3))\n",
    }
    assert b"return x.swapaxes(0, 1)" in convert_files(files).files[0].content


@pytest.mark.parametrize(
    "head",
    [
        "Base = nn.Module if available else object\nclass Net(Base):",
        "class Net(with_logging(nn.Linear)):",
        "def wrap(cls):\n  class Net(cls):",
    ],
)
def test_a_base_that_is_computed_counts_as_a_module(head):
    assert "def construct" in ported_body(f"{head}\n    def forward(self, x): ...")


def test_keywords_that_mindspore_shares_stay_keywords(tmp_path):
    layers = [
        "nn.Conv2d(4, out_channels=2, kernel_size=3)(image)",
        "nn.Linear(in_features=3, out_features=2)(x)",
        "nn.MaxPool2d(kernel_size=2)(image)",
        "nn.AvgPool2d(kernel_size=2)(image)",
    ]
    port = check_code(", ".join(layers), tmp_path)
    assert "nn.Conv2d(4, out_channels=2, kernel_size=3, " in port
    assert "ms_support.Linear(in_features=3, out_features=2)" in port

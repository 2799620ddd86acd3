"""Imports, shadowing, and torch names used as values."""

import pytest

from parity.checks import check_script
from parity.snippets import HEAD, codes, convert_files, ported, ported_body


@pytest.mark.parametrize(
    "text",
    [
        "import torch as th\ny = th.sigmoid(x)",
        "import torch.nn.functional\ny = torch.nn.functional.sigmoid(x)",
        "from torch.nn import functional as G\ny = G.sigmoid(x)",
        "from torch.nn.functional import sigmoid as act\ny = act(x)",
        "from torch.nn.functional import *\ny = sigmoid(x)",
        "import torch\nG = torch.nn.functional\ny = G.sigmoid(x)",
    ],
)
def test_every_import_style(text):
    assert ported(text) == "from mindspore import ops\ny = ops.sigmoid(x)"


def test_an_import_inside_a_function_moves_to_the_top():
    text = "def f(x):\n    import torch\n    return torch.sigmoid(x)\n"
    assert ported(text) == "from mindspore import ops\ndef f(x):\n    return ops.sigmoid(x)\n"


def test_other_names_in_an_import_stay():
    assert ported("import os, torch, re\n") == "import os, re\n"


def test_new_imports_follow_the_docstring_and_future_imports():
    head = '#!/usr/bin/env python\n"""Doc."""\nfrom __future__ import annotations\n'
    port = ported(f"{head}def f(x):\n    from torch import sigmoid\n    return sigmoid(x)\n")
    assert port.startswith(f"{head}from mindspore import ops\n")


@pytest.mark.parametrize(
    "text",
    [
        "def f(torch):\n    return torch.sigmoid(1)",
        "def f():\n    F = make()\n    return F.sigmoid(1)",
        "y = [F.sigmoid(1) for F in options]",
        "g = lambda nn: nn.ReLU()",
        "class C:\n    nn = make()\n    layer = nn.ReLU()",
    ],
)
def test_a_shadowed_name_is_left_alone(text):
    assert ported_body(text) == text


def test_added_imports_avoid_the_users_names():
    port = ported(f"{HEAD}ops = ms = 1\ny = torch.sigmoid(torch.ones(2, dtype=torch.float64))\n")
    assert "import mindspore\nfrom mindspore import ops as ms_ops\n" in port
    assert "ms_ops.sigmoid(" in port
    assert "mindspore.float64" in port


def test_a_star_import_does_not_overwrite_added_imports():
    main = "import torch\nfrom other import *\ny = torch.sigmoid(ops[0])\nz = torch.sigmoid(y)\n"
    files = convert_files({"main.py": main, "other.py": "ops = [1]\n"}).files
    assert b"ms_ops.sigmoid(ops[0])" in files[0].content


def test_a_name_that_a_package_exports_stays_bound():
    files = convert_files({"kit/__init__.py": "from torch.nn import ReLU\n", "a.py": ""}).files
    assert b"ReLU = ms_support.ReLU" in files[1].content


def test_annotations():
    text = "def f(x: torch.Tensor, i: torch.LongTensor, m: nn.Module) -> torch.Size: ..."
    assert ported_body(text) == "def f(x: ms.Tensor, i: ms.Tensor, m: nn.Cell) -> tuple: ..."


def test_names_used_as_values(tmp_path):
    text = """\
from functools import partial

try:
    from missing_library import GELU
except ImportError:
    from torch.nn import GELU

Norm = nn.LayerNorm
x = torch.tensor([[1.0, -2.0, 3.0]])


def apply(layer=nn.LeakyReLU, function=F.leaky_relu):
    return layer(inplace=False)(x), function(x)


options = {"dim": 1}
result = [
    apply(),
    GELU()(x),
    Norm(3)(x),
    partial(F.softmax, dim=0)(x),
    torch.cumsum(x, **options),
    [getattr(nn, name)()(x) for name in ("Tanh", "Softplus")],
    [getattr(F, name)(x) for name in ("elu", "gelu")],
    [getattr(torch, name)(x) for name in ("abs", "max")],
    getattr(nn, "ReLU")()(x),
    hasattr(F, "silu"),
    [isinstance(nn.Conv2d(1, 1, 1), cls) for cls in (nn.Conv2d, nn.Linear)],
    isinstance(nn.Conv2d(1, 1, 1), (nn.Conv1d, nn.Conv2d)),
]
"""
    check_script(HEAD + text, tmp_path)


def test_an_argument_is_evaluated_once_and_in_order(tmp_path):
    text = """\
log = []


def noted(name, value):
    log.append(name)
    return value


x = torch.ones(2, 3)
torch.addcmul(noted("a", x), noted("b", x), noted("c", x), value=noted("d", 2))
torch.cat(dim=noted("e", 0), tensors=noted("f", [x]))
noted("g", x).new_zeros(2).type_as(noted("h", x))
result = log
"""
    check_script(HEAD + text, tmp_path)


def test_unsupported_names_raise_when_reached_and_not_before(tmp_path):
    from parity import ports

    text = """\
@torch.no_such_decorator
def decorated(): ...


class Derived(nn.NoSuchLayer): ...


result = []
for use in (decorated, Derived, lambda: torch.no_such.thing(1), lambda: torch.ones(1).qscheme()):
    try:
        use()
    except NotImplementedError as error:
        result.append(str(error).split()[0])
"""
    _, port, findings = ports.port_text(HEAD + text, tmp_path)
    assert [finding.code for finding in findings] == ["MP101"] * 4
    assert ports.run_script(port) == [
        "torch.no_such_decorator",
        "torch.nn.NoSuchLayer",
        "torch.no_such.thing",
        "Tensor.qscheme",
    ]


def test_an_unknown_argument_is_a_finding():
    assert codes("torch.sigmoid(x, surprise=1)") == ["MP102"]


def test_a_library_that_needs_torch_is_flagged_once():
    assert codes("from einops import rearrange, repeat") == ["MP103"]


def test_a_projects_own_package_of_that_name_is_not():
    assert not convert_files({"a.py": "import timm\n", "timm/__init__.py": ""}).findings


def test_names_inside_strings():
    text = 'def f(x: "list[torch.LongTensor]", y):\n    return hasattr(y, "detach"), torch is None'
    assert ported_body(text) == (
        'def f(x: "list[ms.Tensor]", y):\n'
        '    return isinstance(y, ms.Tensor) or hasattr(y, "detach"), False'
    )
    assert ported_body('getattr(torch.ones(2), "size")()') == "ms_support.bound_size(ops.ones(2))()"


def test_an_exported_namespace_does_not_replace_added_imports():
    files = {
        "a.py": "import torch\nfrom b import *\ny = torch.nn.SiLU()\n",
        "b.py": "from torch import nn\n__all__ = ['nn']\n",
    }
    assert b"ms_nn.SiLU()" in convert_files(files).files[0].content


def test_a_function_named_like_its_file_does_not_hide_the_file():
    files = {
        "nets/__init__.py": "from .block import block\nfrom .more import *",
        "nets/more.py": "from .block import *",
        "nets/block.py": "from torch import nn\nclass Block(nn.Module): pass\ndef block(): pass",
        "main.py": """
            import nets
            from nets.block import Block
            class A(Block):
                def forward(self, x): pass
            class B(nets.Block):
                def forward(self, x): pass
        """,
    }
    main = next(file for file in convert_files(files).files if file.path == "main.py")
    assert main.content.count(b"def construct") == 2


def test_torch_that_another_library_bound():
    assert "y = ops.sigmoid(x)" in ported("from toolbox import *\ny = torch.sigmoid(x)")


def test_mindspores_own_cells_keep_their_methods_beside_torch_code():
    line = "return x.transpose(1, 0), x.max(0), x.size, x.unsqueeze(0).max(0)"
    text = f"""
        import torch
        from mindspore import nn
        class Done(nn.Cell):
            def construct(self, x):
                {line}, torch.ones(2).size(0)
    """
    assert f"{line}, ops.ones(2).shape[0]" in ported(text)


def test_bounds_of_type_parameters():
    port = ported("import torch\nclass Box[T: torch.Tensor]: pass\ndef f[T: torch.Tensor](x): pass")
    assert port.count("[T: ms.Tensor]") == 2


def test_torch_that_a_package_binds_as_it_runs():
    files = {
        "backend.py": "globals().update(torch=__import__('torch'), name='torch')",
        "main.py": "from backend import name, torch\nx = torch.arange(3)\n",
    }
    port = next(f for f in convert_files(files).files if f.path == "main.py").content.decode()
    assert "from backend import name\n" in port
    assert "ops.arange(3)" in port


def test_torch_as_a_value_is_one_object(tmp_path):
    code = """
lib = torch
backend = type("Backend", (), dict(globals()))
names = {backend.lib: "torch", nn: "layers"}
result = names[torch], names[nn], backend.lib is torch, backend.lib == nn
"""
    check_script(HEAD + code, tmp_path)

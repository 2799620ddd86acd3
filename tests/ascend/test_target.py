"""How a port for the target ascend reads, and what it computes on the stand-ins."""

import ast
import re

import pytest

import ms_port
from ms_port.transpiler.errors import PortError
from ms_port.transpiler.output import write_tree
from ms_port.transpiler.rulebook.loading import BUILT_IN, load_rulebook
from parity import reference
from parity.places import FIXTURES
from parity.ports import PortFailure
from parity.snippets import HEAD, codes, convert_files, ported, ported_body, ported_forward
from parity.stand_ins import run_on_stand_ins
from parity.values import difference


def port_of(source, folder, **options):
    write_tree(ms_port.convert(source, ms_port.Options(target="ascend", **options)), folder)
    return folder / source.name


@pytest.mark.parametrize(
    ("code", "port"),
    [
        ("F.relu(x)", "F.relu(x)"),
        ("torch.cat([x, x], 1)", "mint.cat([x, x], dim=1)"),
        ("x.softmax(dim=-1)", "F.softmax(x, dim=-1)"),
        ("torch.var(x, 1, False)", "mint.var(x, dim=1, correction=0)"),
        ("F.max_pool2d(x, 2)", "F.max_pool2d(x, 2)"),
        (
            "F.interpolate(x, scale_factor=2, mode='bilinear')",
            "F.interpolate(x, scale_factor=2.0, mode='bilinear')",
        ),
        # Where mint's documented behaviour is not PyTorch's
        ("F.max_pool2d(x.half(), 2)", "ms_support.max_pool2d(x.half(), 2)"),
        ("F.avg_pool2d(x, 2)", "ms_support.avg_pool2d(x, 2)"),
        ("F.interpolate(x, scale_factor=1.5)", "ms_support.interpolate(x, scale_factor=1.5)"),
        ("F.pad(x, (1, 1), 'circular')", "ms_support.pad(x, (1, 1), mode='circular')"),
    ],
)
def test_a_call_goes_to_mint_where_mint_does_the_same(code, port):
    assert ported_forward(f"return {code}", target="ascend") == f"return {port}"


def test_a_variable_called_f_keeps_its_name():
    port = ported("import torch\nF = 3\ny = torch.relu(torch.ones(F))\n", target="ascend")
    assert "import functional as mint_F\n" in port and "mint_F.relu(" in port


@pytest.mark.parametrize(
    ("rest", "is_native"),
    [("", True), ("Net().start()", False), ("torch.manual_seed(0)", False)],
)
def test_mindspores_initialisers_serve_only_unseeded_constructors(rest, is_native):
    text = f"""
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(2, 2)
        self.start()

    def start(self):
        nn.init.xavier_normal_(self.fc.weight)
{rest}
"""
    assert ("init.XavierNormal()" in ported_body(text, target="ascend")) == is_native


@pytest.mark.parametrize("other", ["random-pytorch", "placed"])
def test_other_variants_keep_their_draws_and_weights(other):
    draws = r"\b(mint|F)\.(rand|multinomial|dropout)|mint\.nn\.(Dropout|Linear|Conv|Embedding)"
    places = r"mint\.(zeros|ones|linspace|rand)|mint\.nn\.(Linear|Conv|Embedding|\w+Norm)|\binit\.i"
    for rule in load_rulebook(BUILT_IN, ("target-ascend", other)).rules.values():
        for form in rule.forms:
            assert not re.search(places if other == "placed" else draws, ast.unparse(form.to))


def test_the_target_is_the_only_device():
    assert ms_port.Options(target="ascend").devices == ("ascend",)
    with pytest.raises(PortError, match="runs only there, so its devices cannot be cpu"):
        ms_port.Options(devices=("cpu",), target="ascend")


@pytest.mark.parametrize(
    ("code", "when_portable", "for_the_target"),
    [
        ("nn.Conv2d(8, 8, 3, groups=2)", ["MP202"], []),
        ("nn.Conv2d(8, 8, 3, groups=8), nn.Conv2d(8, 8, 3, groups=unknown)", [], []),
        ("nn.Conv3d(8, 8, 3, dilation=2)", ["MP202"], []),
        ("nn.ConvTranspose3d(8, 8, 3)", ["MP205"], ["MP205"]),
        ("torch.cdist(torch.ones(2, 2).double(), unknown)", ["MP205"], ["MP205"]),
        ("torch.cdist(torch.ones(2, 2), unknown)", [], []),
        ("torch.inverse(torch.eye(2))", ["MP202"], []),
    ],
)
def test_documented_limits_are_flagged(code, when_portable, for_the_target):
    assert codes(code, devices=("cpu",)) == []
    assert codes(code, devices=("ascend",)) == when_portable
    assert codes(code, target="ascend") == for_the_target


def test_the_port_needs_the_release_whose_mint_was_checked():
    conversion = convert_files({"main.py": f"{HEAD}nn.BatchNorm2d(2)"}, target="ascend")
    assert b"needs MindSpore 2.10 or later" in conversion.support["ms_support/__init__.py"]


@pytest.mark.parametrize(("name", "mode"), [("training", "pynative"), ("seeds", "pynative")])
def test_a_program_matches_on_the_stand_ins(name, mode, tmp_path):
    source = FIXTURES / "ascend" / f"{name}.py"
    got = run_on_stand_ins(port_of(source, tmp_path), mode)
    assert difference(reference.run_script(source), got) is None


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("F.max_pool2d(x.half(), 2)", "documented limit on Ascend: max_pool2d does not take"),
        ("F.max_pool2d(x, [2, 2])", "FuncMaxPool2D refuses its arguments"),
    ],
)
def test_the_stand_ins_stop_what_ascend_would(call, message, tmp_path):
    head = "from mindspore import ops\nfrom mindspore.mint.nn import functional as F\n"
    (tmp_path / "main.py").write_text(f"{head}x = ops.ones((1, 1, 4, 4))\nresult = {call}\n")
    with pytest.raises(PortFailure, match=message):
        run_on_stand_ins(tmp_path / "main.py")

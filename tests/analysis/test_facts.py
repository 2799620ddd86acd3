"""What the analysis finds, asked directly and not through a port."""

import ast
import textwrap

import pytest

from ms_port.transpiler.analysis.context import Context
from ms_port.transpiler.analysis.mutation.aliasing import plan_mutations
from ms_port.transpiler.analysis.types.inference import analyse
from ms_port.transpiler.index.summarise import summarise
from ms_port.transpiler.kinds import Kind
from ms_port.transpiler.options import Options
from ms_port.transpiler.pipeline.conversion import convert_tree
from ms_port.transpiler.rulebook.loading import load_rulebook
from ms_port.transpiler.source.files import Tree, find_files
from ms_port.transpiler.source.python_file import Source
from parity.places import CHECKOUT

HEAD = "import numpy as np\nimport torch\nfrom torch import nn\n"


def facts_of(main, **others):
    book, texts = load_rulebook(), {"main": main, **others}
    sources = {f"{n}.py": Source((HEAD + textwrap.dedent(t)).encode()) for n, t in texts.items()}
    summaries = {path: summarise(source.tree, book) for path, source in sources.items()}
    context = Context.of(Tree(CHECKOUT / "project", tuple(sources), ()), summaries, book, Options())
    return analyse(context, sources["main.py"], "main")


def type_shown(main, **others):
    """The type of the argument of `show(...)`."""
    facts = facts_of(main, **others)
    (call,) = (c for c in facts.all(ast.Call) if getattr(c.func, "id", "") == "show")
    return facts.type_of(call.args[0])


@pytest.mark.parametrize(
    ("code", "kind", "dtype"),
    [
        ("show(torch.arange(3) / 2)", Kind.TENSOR, "float"),
        ("show(torch.ones(2).byte())", Kind.TENSOR, "short"),
        ("show(torch.ones(2).to(torch.float64))", Kind.TENSOR, "double"),
        ("show(torch.ones(2, 2).max(0).indices)", Kind.TENSOR, "int"),
        ("show(np.random.randn(2))", Kind.ARRAY, "double"),
        ("show(torch.ones(2).size(0))", Kind.INT, ""),
        ("x = 0\nfor _ in items:\n    show(x)\n    x = torch.ones(1)", Kind.DATA, ""),
        (
            "for x in items:\n    if not torch.is_tensor(x):\n        continue\n    show(x)",
            Kind.TENSOR,
            "",
        ),
        ("x = 'a'\ntry:\n    x = 1\n    f()\n    x = 'b'\nexcept E:\n    show(x)", Kind.OBJECT, ""),
    ],
)
def test_types(code, kind, dtype):
    found = type_shown(code)
    assert (found.kind, found.dtype) == (kind, dtype)


def test_a_number_in_an_attribute_becomes_what_is_added_to_it():
    meter = """
        class Meter:
            def add(self, value):
                self.total += value
                self.count += 1
            def __init__(self):
                self.total = 0
                self.count = 0
        show(Meter().{})
    """
    assert type_shown(meter.format("total")).kind is Kind.UNKNOWN
    assert type_shown(meter.format("count")).kind is Kind.INT


def test_a_variable_is_no_tensor_before_it_becomes_one():
    found = type_shown("""
        def load():
            graph = scipy_matrix()
            normalise(graph + 1)
            graph = torch.tensor(graph.todense())
        def normalise(matrix):
            show(matrix)
    """)
    assert found.kind is Kind.UNKNOWN


def test_types_cross_files():
    found = type_shown(
        "from zoo import build\nshow(build())",
        zoo="class Net(nn.Module): ...\ndef build():\n    net = Net()\n    return net",
    )
    assert (found.kind, found.cls) == (Kind.MODULE, "zoo:Net")


@pytest.mark.parametrize(
    "change",
    ["t.swapaxes(0, 1).mul_(2)", "t.movedim(0, 1)[0] = 1", "torch.t(t).zero_()", "t.mT.add_(1)"],
)
def test_a_change_through_any_view_is_one_to_the_parameter(change):
    calls = facts_of(f"def f(t, u):\n    {change}\n    u.clone().add_(1)").context.calls
    assert calls.mutated == {"main:f": {"t"}}


def test_a_plan_rebinds_aliases_and_takes_live_views_again():
    facts = facts_of("""
        def f():
            x = torch.ones(2, 2)
            same, row, dead, copy = x, x[0], x[1], x * 1
            x.add_(1)
            return same, row, copy
    """)
    (plan,) = plan_mutations(facts, {})
    assert [(store.aliases, store.writes) for store in plan.stores] == [(["same"], False)]
    assert [(names, ast.unparse(view)) for names, view in plan.refreshes] == [(["row"], "x[0]")]


def test_a_project_may_have_several_source_roots(tmp_path):
    files = {
        "app/main.py": "from zoo.base import Base\nclass Net(Base):\n    def forward(self): ...\n",
        "elsewhere/zoo/__init__.py": "",
        "elsewhere/zoo/base.py": "from torch.nn import Module\nclass Base(Module): ...\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    tree = find_files([tmp_path / "app"]).joined("zoo", find_files([tmp_path / "elsewhere/zoo"]))
    ported = {file.path: file.content for file in convert_tree(tree, Options(), debug=True).files}
    assert b"def construct" in ported["main.py"]
    assert b"class Base(ms_support.Cell)" in ported["zoo/base.py"]

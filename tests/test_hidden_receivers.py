"""The examples of tensors' and modules' members again, with nothing to tell what the receiver is.

Each must match, warn or stop with a known error: on tensors, and on NumPy arrays wherever those
accept the same code.
"""

import ast
import re
import textwrap
from itertools import groupby

import pytest

from ms_port.transpiler.ascend.examples.inputs import INPUTS
from ms_port.transpiler.ascend.examples.programs import HEADER, inputs_of
from ms_port.transpiler.rulebook.loading import load_rulebook
from ms_port.transpiler.rulebook.model import MODULE, TENSOR
from parity import ports, reference
from parity.values import TOLERANCE, difference

MEMBERS = sorted(
    {rule for name, rule in load_rulebook().rules.items() if name.startswith((TENSOR, MODULE))},
    key=lambda rule: (rule.file, rule.name),
)
EXAMPLES = {
    file: [example for rule in rules for example in rule.examples if not example.warns]
    for file, rules in groupby(MEMBERS, lambda rule: rule.file)
}
OPERATORS = [
    *(f"x {sign} y, n {sign} 2, 2 {sign} p" for sign in ("+", "-", "*", "/", "//", "%", "**", "<")),
    *(f"n {sign} index, mask {sign} mask" for sign in "&|^"),
    "-x, ~mask, ~n, n << 1, n >> 1, x @ m, abs(x), mask + mask, n * 0.5, n / n",
    "x[0], x[:, ::2], x[mask], x[labels // 2], x[None, ..., -1], x[labels[1]], len(x), list(v)",
]
# Where the source tells no dtype, a port takes it for a float, and MindSpore refuses any other.
# A result's fields and a few keywords are known only on a receiver of known type.
REFUSAL = re.compile(
    r"raised (TypeError.*(Unsupported data type|must be|should be)"
    r"|TypeError.*keyword argument '(other|repeats)'|AttributeError.*'tuple' object)"
)
RUNNER = """
def attempt(example):
    torch.manual_seed(0)
    try:
        return example()
    except Exception as error:
        return f"raised {error!r}"
"""


class Hider(ast.NodeTransformer):
    """Passes each receiver and operand through a function that the converter knows nothing of."""

    def __init__(self, tree):
        imported = (node for node in ast.walk(tree) if isinstance(node, ast.alias))
        self.libraries = {"torch", "nn", "F", "np", "math", "self", "ctx", "super"}
        self.libraries |= {alias.asname or alias.name.partition(".")[0] for alias in imported}

    def hidden(self, node):
        root = node
        while isinstance(root, ast.Attribute):
            root = root.value
        is_super = isinstance(node, ast.Call) and getattr(node.func, "id", "") == "super"
        if getattr(root, "id", "") in self.libraries or is_super or isinstance(node, ast.Constant):
            return node
        return ast.parse(f"operator.getitem([{ast.unparse(node)}], 0)", mode="eval").body

    def generic_visit(self, node):
        super().generic_visit(node)
        if isinstance(node, ast.Attribute | ast.Subscript):
            node.value = self.hidden(node.value)
        elif isinstance(node, ast.BinOp):
            node.left, node.right = self.hidden(node.left), self.hidden(node.right)
        elif isinstance(node, ast.UnaryOp):
            node.operand = self.hidden(node.operand)
        return node


def function(name, code, wrapper):
    tree = ast.parse(code)
    *statements, last = Hider(tree).visit(tree).body
    inputs = [
        f"{n} = {wrapper}(np.array({INPUTS[n].tolist()}, '{INPUTS[n].dtype}'))"
        for n in inputs_of([code])
    ]
    body = [*inputs, *map(ast.unparse, [*statements, ast.Return(last.value)])]
    return f"def {name}():\n" + textwrap.indent("\n".join(body), "    ") + "\n"


def check(codes, tolerances, folder):
    text, owners = f"import operator\n{HEADER}{RUNNER}result = {{}}\n", {}
    for number, code in enumerate(codes):
        for kind, wrapper in (("tensors", "torch.from_numpy"), ("arrays", "")):
            name, start = f"{kind}{number}", text.count("\n") + 1
            text += function(name, code, wrapper) + f"result['{name}'] = attempt({name})\n"
            owners |= dict.fromkeys(range(start, text.count("\n") + 1), name)
    source, port, findings = ports.port_text(text, folder, "pynative")
    warned = {owners[finding.line] for finding in findings}
    want, got = reference.run_script(source), ports.run_script(port, blocking=True)
    problems = []
    for number, (code, tolerance) in enumerate(zip(codes, tolerances)):
        assert not str(want[f"tensors{number}"]).startswith("raised"), code
        for name in {f"tensors{number}", f"arrays{number}"} - warned:
            if not (str(want[name]).startswith("raised") or REFUSAL.match(str(got[name]))):
                problem = difference(want[name], got[name], tolerance, name)
                problems += [f"`{code}`: {problem}"] if problem else []
    assert not problems, f"see {port}:\n" + "\n".join(problems)
    assert sum(name.startswith("tensors") for name in warned) <= len(codes) // 10, findings


@pytest.mark.parametrize("file", EXAMPLES)
def test_members(file, tmp_path):
    examples = EXAMPLES[file]
    tolerances = [None if example.random else TOLERANCE for example in examples]
    check([example.code for example in examples], tolerances, tmp_path)


def test_operators(tmp_path):
    check(OPERATORS, [TOLERANCE] * len(OPERATORS), tmp_path)

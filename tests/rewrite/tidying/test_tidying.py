"""Folding, dropping and wrapping change how a port looks, and never what it does."""

import ast
import random
import textwrap

import pytest

from ms_port.transpiler.rewrite.engine.wrapping import wrap_new_lines
from parity import ports

NO, YES = "torch.jit.is_scripting()", "hasattr(torch, 'ones')"


def port_of(code, folder):
    text = f"import torch\n{textwrap.dedent(code).replace('NO', NO).replace('YES', YES)}\n"
    _, port, findings = ports.port_text(text, folder)
    return port.read_text().strip(), findings


@pytest.mark.parametrize(
    ("code", "port"),
    [
        ("if a and not NO:\n    f()", "if a:\n    f()"),
        ("if NO:\n    f()\nelse:\n    # why\n    g()", "# why\ng()"),
        ("if a:\n    f()\nelif a and YES and NO:\n    g()", "if a:\n    f()"),
        ("if NO:\n    f()\nelif a:\n    g()", "if a:\n    g()"),
        ("if a:\n    f()\nelif YES:\n    g()\nelse:\n    h()", "if a:\n    f()\nelse:\n    g()"),
        ("def f():\n    if NO:\n        g()", "def f():\n    pass"),
        ("x = a if NO else b", "x = b"),
        ("x = f() and NO", "x = f() and False"),
        ("x = a or YES", "x = a or True"),
        ("assert YES\nf()", "f()"),
        ("if False:\n    f()", "if False:\n    f()"),
        ("def f():\n    if NO:\n        yield", "def f():\n    if False:\n        yield"),
        ("if a:\n    model = model.cpu().cuda()\nf()", "f()"),
        ("if f():\n    model = model.cuda()", "if f():\n    pass"),
    ],
)
def test_what_a_rule_settled_leaves_no_trace(code, port, tmp_path):
    assert port_of(code, tmp_path)[0] == port


def test_a_branch_that_never_runs_gives_no_finding(tmp_path):
    port, findings = port_of("if NO:\n    torch.nope()\nelse:\n    torch.neither()", tmp_path)
    assert [finding.line for finding in findings] == [5]
    assert "nope" not in port


def random_branches(rng, depth):
    def test():
        parts = [rng.choice(["NO", "YES", "not NO", "a", "b", "note(0)"]) for _ in range(3)]
        return rng.choice([" and ", " or "]).join(parts[: rng.randint(1, 3)])

    lines = []
    for header in ["if", *["elif"] * rng.randint(0, 2), *["else"] * rng.randint(0, 1)]:
        inner = random_branches(rng, depth - 1) if depth and rng.random() < 0.5 else []
        inner += [f"note({rng.randint(1, 999)})"] * (not inner or rng.random() < 0.5)
        lines += ["else:" if header == "else" else f"{header} {test()}:"]
        lines += ["    " + line for line in inner]
    return lines


def notes_of(code):
    seen = []
    for a, b in [(0, 0), (0, 1), (1, 0), (1, 1)]:
        exec(code, {"a": a, "b": b, "note": seen.append})
    return seen


def test_folded_branches_run_as_they_did(tmp_path):
    rng = random.Random(0)
    code = "\n".join(line for _ in range(150) for line in random_branches(rng, 2))
    port = port_of(code, tmp_path)[0]
    assert notes_of(port) == notes_of(code.replace("NO", "False").replace("YES", "True"))
    assert "not False" not in port


def random_expression(rng, depth):
    if not depth:
        return rng.choice(["some_name", "'text, (with) #'", "12.5", "f'{a}, {b}'", "a.b.c"])
    a, b, c = (random_expression(rng, rng.randint(0, depth - 1)) for _ in range(3))
    forms = [f"call({a}, key={b})", f"({a} + {b} * {c})", f"({a})[{b}, :2]", f"[{a}, {b}, {c}]"]
    forms += [f"({a} if {b} else {c})", f"[{a} for i, j in {b} if {c}]", f"call({a})", f"({a},)"]
    return rng.choice(forms)


def test_wrapping_keeps_the_syntax_tree_and_the_width():
    rng, statements = random.Random(0), []
    for _ in range(500):
        a, b = random_expression(rng, 4), random_expression(rng, 3)
        forms = [f"x = {a} - {b}  # why", f"assert {a}, {b}", f"if {a} and {b}:\n    pass", a]
        statements.append(rng.choice([*forms, f"call({a},\n     {b})", f"x[{b}] += {a}"]))
    text = "\n".join(statements) + "\n"
    wrapped = wrap_new_lines(text, ["short\n"], "    ")
    assert ast.dump(ast.parse(wrapped)) == ast.dump(ast.parse(text))

    def too_long(code):
        return sum(len(line.partition("  # ")[0]) > 88 for line in code.splitlines())

    assert too_long(wrapped) < too_long(text) / 20

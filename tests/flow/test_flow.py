"""Scopes, the flow walker and what is built on it, against what Python itself does."""

import ast
import random
import symtable
import textwrap

import pytest

from ms_port.transpiler.flow.assignments import exposed, surely_bound
from ms_port.transpiler.flow.liveness import Liveness
from ms_port.transpiler.flow.scopes import Scopes, reads
from ms_port.transpiler.flow.walker import Flow

NAMES = "abcd"


def function_of(body):
    tree = ast.parse("def f():\n" + textwrap.indent(textwrap.dedent(body), "    "))
    return Scopes(tree)[tree.body[0]]


def random_block(rng, depth, in_loop=False):
    def block(loop=in_loop):
        return ["    " + line for line in random_block(rng, depth - 1, loop)]

    lines = []
    for _ in range(rng.randint(1, 3)):
        sort, name = rng.choice("==rr" + "ifwt" * (depth > 0) + "j"), rng.choice(NAMES)
        lines += {
            "=": lambda name=name: [f"{name} = store({name!r})"],
            "r": lambda name=name: [f"load({name!r}, lambda: 0) and {name}"],
            "i": lambda: ["if coin():", *block(), "else:", *block()],
            "f": lambda: ["for _ in some():", *block(True), "else:", *block()],
            "w": lambda: ["while coin():", *block(True)],
            "t": lambda: ["try:", *block(), "    risk()", "except KeyError:", *block()],
            "j": lambda: [
                "if coin():",
                "    " + rng.choice(["return", *["break", "continue"] * in_loop]),
            ],
        }[sort]()
    return lines


def traces(scope, rng):
    """The reads and writes of some real runs."""
    code = compile(ast.Module([scope.node], []), "f", "exec")
    for _ in range(20):
        events = []

        def risk():
            if rng.random() < 0.5:
                raise KeyError

        names = {
            "store": lambda name, events=events: events.append(("store", name)),
            "load": lambda name, _, events=events: events.append(("load", name)),
            "coin": lambda: rng.random() < 0.5,
            "some": lambda: range(rng.randint(0, 2)),
            "risk": risk,
        }
        exec(code, names)
        names["f"]()
        yield events


@pytest.mark.parametrize("seed", range(4))
def test_whatever_a_run_reads_unassigned_is_live_and_exposed(seed):
    rng, checked = random.Random(seed), 0
    for _ in range(25):
        scope = function_of("\n".join(random_block(rng, 4)))
        live, early = Liveness(scope).before[scope.node.body[0]], exposed(scope.node.body)
        for events in traces(scope, rng):
            first = {name: what for what, name in reversed(events)}
            unassigned = {name for name, what in first.items() if what == "load"}
            assert unassigned <= live & {*early}, ast.unparse(scope.node)
            checked += len(unassigned)
    assert checked > 100


@pytest.mark.parametrize(
    ("body", "sure"),
    [
        ("if c:\n    a = 1\nelse:\n    a = b = 2", "a"),
        ("if c:\n    a = 1\nelse:\n    raise E", "a"),
        ("for a in c:\n    b = 1", ""),
        ("with c as a:\n    b = 1", "ab"),
        ("try:\n    a = b = f()\nexcept E:\n    a = 0", "a"),
        ("while c:\n    break\nelse:\n    a = 1", ""),
    ],
)
def test_what_is_surely_bound(body, sure):
    assert surely_bound(ast.parse(body).body) == set(sure)


def test_a_variable_that_is_assigned_again_is_dead_until_then():
    scope = function_of("a = 1\nb = a\nfor c in b:\n    d = a\n    a = c\nreturn d")
    first, second, loop, _ = scope.node.body
    liveness = Liveness(scope)
    assert liveness.after[first] == {"a", "d"}
    assert liveness.after[second] == {"a", "b", "d"}
    assert liveness.after[loop.body[0]] == {"c", "d"}


def test_scopes_agree_with_the_compiler():
    text = textwrap.dedent("""
        def f(a, *b, c=outer):
            global g
            import h.i
            d, (e, *j) = g = a
            with a as k, a:
                for m in (n for n in a if (p := n)):
                    def q(r): s = r + d
            try: pass
            except E as t: del j
    """)
    tree = ast.parse(text)
    scope = Scopes(tree)[tree.body[0]]
    table = symtable.symtable(text, "f", "exec").get_children()[0]
    assert (scope.variables | scope.definitions) - scope.loop_variables == set(table.get_locals())
    assert scope.inner[0].holder_of("d") is scope
    assert "d" in scope.read_at_any_time
    assert set(reads(tree.body[0])) == {"outer", "E"}


class Counting(Flow):
    """Never settles, as an analysis that keeps making new objects may not."""

    steps = 0

    def join(self, states):
        return max(states)

    def step(self, statement):
        self.steps += 1
        self.state += 1


def test_the_walk_is_polynomial_in_the_depth_of_loops():
    lines = [f"{' ' * depth}for a in b:\n{' ' * depth} c()" for depth in range(18)]
    flow = Counting(0)
    flow.run(ast.parse("\n".join(lines)).body)
    assert 18 < flow.steps < 2000

"""Random programs that mix aliases, views, in-place calls, branches, loops and helper calls."""

import random
import textwrap

from ms_port.transpiler.ascend.examples.programs import HEADER

HELPERS = """

def double(t):
    t.mul_(2)


def shift(t, by):
    t += by
    return t


def clear_first(t):
    t[0] = 0.5


def same(t):
    return t


def scaled(t):
    t = t * 3
    t.sub_(1)
    return t
"""
MATRIX, TRANSPOSED, ROW, COLUMN, FLAT, SQUARE = (2, 3), (3, 2), (3,), (2,), (6,), (2, 2)
# From a shape to the views that it has
VIEWS = {
    MATRIX: [
        ("{}[0]", ROW),
        ("{}[1]", ROW),
        ("{}[:, 1]", COLUMN),
        ("{}[:, 1:]", SQUARE),
        ("{}.view(-1)", FLAT),
        ("{}.t()", TRANSPOSED),
        ("{}.transpose(0, 1)", TRANSPOSED),
        ("{}.narrow(1, 0, 2)", SQUARE),
    ],
    TRANSPOSED: [("{}[2]", COLUMN), ("{}[:2]", SQUARE)],
    FLAT: [("{}[:3]", ROW), ("{}[2:4]", COLUMN), ("{}.view(2, 3)", MATRIX)],
    SQUARE: [("{}[0]", COLUMN)],
    ROW: [("{}[1:]", COLUMN)],
    COLUMN: [],
}
# An operand of each shape that no statement changes
OPERANDS = {
    MATRIX: "y",
    TRANSPOSED: "y.t()",
    ROW: "y[0]",
    COLUMN: "y[:, 0]",
    FLAT: "y.view(-1)",
    SQUARE: "y[:, :2]",
}
CHANGES = [
    "{t}.add_({o})",
    "{t}.sub_({o}, alpha=2)",
    "{t}.mul_({n})",
    "{t}.mul_({y})",
    "{t}.div_({n})",
    "{t}.neg_()",
    "{t}.clamp_(-1.01, 1.03)",
    "{t}.mul_({n}).add_({o})",
    "{t}.masked_fill_({y} > 0, {n})",
    "{t}.copy_({o})",
    "{t}.fill_({n})",
    "F.leaky_relu({t}.add_(0.013), 0.5, inplace=True)",
]
STATEMENT_CHANGES = ["{t} += {o}", "{t} -= {n}", "{t} *= {n}", "{t}[0] = {n}", "{t}[1] += {n}"]
HELPER_CALLS = ["double({t})", "shift({t}, {n})", "clear_first({t})"]


def generate(seed):
    """A file whose `Net` takes `x` and `y`, both of shape (2, 3)."""
    body = textwrap.indent("\n".join(_Writer(random.Random(seed)).function()), " " * 8)
    return f"{HEADER}{HELPERS}\n\nclass Net(nn.Module):\n    def forward(self, x, y):\n{body}\n"


class _Writer:
    def __init__(self, rng):
        self.rng, self.shapes, self.count, self.depth = rng, {"a": MATRIX}, 0, 0

    def function(self):
        lines = ["a = torch.sin(x) * 2", "kept = []", *self.block(self.rng.randint(4, 8))]
        shown = self.rng.sample(sorted(self.shapes), min(len(self.shapes), self.rng.randint(1, 3)))
        return [*lines, f"return [{', '.join(shown)}] + kept"]

    def block(self, length):
        choices = [self.define] * 5 + [self.change] * 6 + [self.keep, self.use_result]
        choices += [self.branch, self.loop] if self.depth < 2 else []
        return [line for _ in range(length) for line in self.rng.choice(choices)()]

    def variable(self, shape=None):
        names = sorted(name for name, known in self.shapes.items() if shape in (None, known))
        return self.rng.choice(names) if names else None

    def tensor(self, chance_of_view):
        name = self.variable()
        shape = self.shapes[name]
        if VIEWS[shape] and self.rng.random() < chance_of_view:
            view, shape = self.rng.choice(VIEWS[shape])
            return view.format(name), shape
        return name, shape

    def fill(self, template, target, shape):
        other = self.variable(shape)
        operand = f"{other} * 0.5" if other and self.rng.random() < 0.5 else OPERANDS[shape]
        number = self.rng.choice([0.5, 1.5, -2.0, 3.0])
        return template.format(t=target, o=operand, y=OPERANDS[shape], n=number)

    def assign(self, value, shape):
        # Inside a block only old names change, so that every name is always bound.
        name = self.variable(shape) if self.depth or self.rng.random() < 0.15 else None
        if name is None and self.depth:
            return [f"kept.append({value} * 1.5)"]
        if name is None:
            self.count += 1
            name = f"v{self.count}"
        self.shapes[name] = shape
        return [f"{name} = {value}"]

    def define(self):
        source, shape = self.tensor(0.45)
        forms = ["{t}"] * 5 + ["{t} + {o}", "{t}.clone()", "scaled({t})", "same({t})"]
        forms.append(f"torch.zeros{shape}")
        return self.assign(self.fill(self.rng.choice(forms), source, shape), shape)

    def change(self):
        template = self.rng.choice(CHANGES + STATEMENT_CHANGES + HELPER_CALLS)
        target, shape = self.tensor(0.3)
        if target.endswith(")") and template in STATEMENT_CHANGES[:3]:
            template = CHANGES[0]  # a call cannot be assigned to
        return [self.fill(template, target, shape)]

    def use_result(self):
        target, shape = self.tensor(0.2)
        change = self.rng.choice(CHANGES)
        forms = ["{c}", "{c} + {o}", "{o} - {c}", "{c} if y.dim() == 2 else {t}"]
        template = self.rng.choice(forms).replace("{c}", change)
        return self.assign(self.fill(template, target, shape), shape)

    def keep(self):
        return [f"kept.append({self.variable()}{self.rng.choice(['', ' * 2', '.clone()'])})"]

    def nested(self, header):
        self.depth += 1
        lines = [header, *(f"    {line}" for line in self.block(self.rng.randint(1, 3)))]
        self.depth -= 1
        return lines

    def branch(self):
        test = self.rng.choice(["y.dim() == 2", "y.dim() == 3", "y.size(0) > 1"])
        return self.nested(f"if {test}:") + (
            self.nested("else:") if self.rng.random() < 0.4 else []
        )

    def loop(self):
        return self.nested(f"for _ in range({self.rng.randint(2, 3)}):")

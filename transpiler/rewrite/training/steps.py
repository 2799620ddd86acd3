"""Rewrites training steps for `value_and_grad`, or sets the tape up for them."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence

from ms_port.transpiler.analysis.training.choice import gradient_calls
from ms_port.transpiler.analysis.training.names import Loop, bound, is_main_guard, reads
from ms_port.transpiler.analysis.training.plan import SetUp, Step
from ms_port.transpiler.analysis.training.region import loss_of
from ms_port.transpiler.rewrite.engine import moves
from ms_port.transpiler.rewrite.engine.draft import Port
from ms_port.transpiler.rewrite.engine.edits import assignment
from ms_port.transpiler.rewrite.engine.printer import Text
from ms_port.transpiler.rulebook.templates import expression
from ms_port.transpiler.syntax import Function, children, walk


def rewrite_training(port: Port) -> None:
    plan, module = port.facts.context.training, port.facts.module
    for step in plan.steps.get(module, ()):
        _StepWriter(port, step).write()
    if module in plan.entries:
        _set_up_process(port, plan.entries[module])
    if module not in plan.tapes:
        return
    calls = gradient_calls(port.facts)
    if port.options.mode == "graph":
        for call in calls:
            message = (
                f"this gradient needs the tape, which GRAPH mode lacks: {plan.tapes[module].text}"
            )
            remedy = "run in PyNative mode, or restructure the step for ms.value_and_grad"
            port.warn(call, "MP501", message, remedy)
    if module in plan.libraries:
        # No script of the project starts it, so the functions that need it do.
        for scope in dict.fromkeys(map(port.facts.scope_of, calls)):
            if isinstance(scope, Function):
                first = scope.body[ast.get_docstring(scope) is not None]
                _insert_above_warnings(port, first, "ms_support.start_tape()")


def _insert_above_warnings(port: Port, statement: ast.stmt, code: str) -> None:
    source, line = port.source, ast.Expr(expression(code))
    indent, start = source.indent(statement.lineno), source.line_starts[statement.lineno - 1]
    if len(indent) != statement.col_offset or getattr(statement, "decorator_list", None):
        port.edits.insert_before(statement, line)
    else:
        port.edits.replace_text(
            start, start, lambda: indent + port.renderer.line(line) + source.newline, order=0
        )


def _set_up_process(port: Port, wanted: SetUp) -> None:
    calls = [f"ms_support.set_up({'tape=True' if wanted.tape else ''})"]
    calls += ["ms_support.distributed.export_rank_variables()"] * wanted.distributed
    lines = [ast.Expr(expression(call)) for call in calls]
    body, source = port.source.tree.body, port.source
    definitions = Function | ast.ClassDef | ast.Import | ast.ImportFrom
    work = [s for s in body if not isinstance(s, definitions) and _calls_anything(s)]
    if work and is_main_guard(work[0]) and isinstance(work[0], ast.If):
        port.edits.insert_before(work[0].body[0], *lines)
        return
    leading = 0
    while leading < len(body) - 1 and _is_preamble(body[leading]):
        leading += 1
    offset = source.line_starts[body[leading - 1].end_lineno or 0] if leading else 0

    def render() -> str:
        return source.newline + "".join(port.renderer.line(line) + source.newline for line in lines)

    port.edits.replace_text(offset, offset, render, order=0)


def _calls_anything(statement: ast.stmt) -> bool:
    return is_main_guard(statement) or any(isinstance(n, ast.Call) for n in walk(statement))


def _is_preamble(statement: ast.stmt) -> bool:
    is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_docstring or isinstance(statement, ast.Import | ast.ImportFrom)


class _StepWriter:
    def __init__(self, port: Port, step: Step) -> None:
        self.port, self.step, self.edits, self.source = port, step, port.edits, port.source
        self.call = next(c for c in gradient_calls(port.facts) if c.lineno == step.backward)
        self.backward = port.facts.statement_of(self.call)
        loops = (node for node in port.facts.ancestors(self.call) if isinstance(node, Loop))
        self.loop = next(loop for loop in loops if loop.lineno == step.loop)
        self.function, self.grad_fn = self._new_name("forward_fn"), self._new_name("grad_fn")
        self.weights = self._new_name("weights", "trained_weights")
        self.grads = self._new_name("grads", "gradients")
        self.drawn = self._lift_data()
        self.loss = step.loss or self._new_name("loss", "objective")

    def _lift_data(self) -> dict[str, ast.expr]:
        """Give each call that fetches data a parameter, and keep the call for the argument."""
        calls = {self.source.span(call): call for call in self.port.facts.all(ast.Call)}
        lifted = {}
        for call in map(calls.__getitem__, self.step.drawn):
            name = self.port.new_variable("data")
            lifted[name.text] = self.edits.current(call)
            self.edits.replace(call, name)
        return lifted

    def _new_name(self, *wishes: str) -> str:
        """The first wish that hides nothing in this scope. Other functions may have it too."""
        facts = self.port.facts
        scope = facts.scope_of(self.backward)
        parts = children(scope)
        taken = bound(*parts).union(*map(reads, parts))
        taken |= {node.arg for node in walk(scope) if isinstance(node, ast.arg)}
        free = (wish for wish in wishes if wish not in taken)
        return next(free, None) or self.port.new_variable(wishes[0]).text

    def write(self) -> None:
        step = self.step
        store = ast.Expr(
            expression("ms_support.store_grads(w, g)", w=Text(self.weights), g=Text(self.grads))
        )
        indent = self.source.indent(step.backward)
        if step.loss is None:
            self.edits.replace_statement(
                self.backward, [assignment(loss_of(self.call), Text(self.loss))]
            )
            end = step.forward[-1].stop
            self._insert(end, lambda: [indent + self.port.renderer.line(store)], order=0.2)
        else:
            self.edits.replace_statement(self.backward, [store])
        self._define()
        call_indent = self.source.indent(step.call_before)
        first = moves.with_comments(
            self.source, range(step.call_before, step.call_before + 1)
        ).start
        self._insert(first, lambda: [call_indent + self._call_line()], order=0.3)

    def _insert(self, line: int, render: Callable[[], list[str]], order: float) -> None:
        offset, newline = self.source.line_starts[line - 1], self.source.newline
        self.edits.replace_text(
            offset, offset, lambda: "".join(text + newline for text in render()), order=order
        )

    def _define(self) -> None:
        step, source = self.step, self.source
        indent = source.indent(step.loop)
        inner = source.indent(self.loop.body[0].lineno)
        body = "".join(
            moves.cut(source, self.edits, moves.with_comments(source, lines), inner)
            for lines in step.forward
        )
        first = moves.with_comments(source, range(step.loop, step.loop + 1)).start
        above = source.lines[first - 2].strip() if first > 1 else ""
        gap = [""] if above and not above.endswith(":") else []

        def render() -> list[str]:
            owners = self._code(f"ms_support.trainable({_holes(step.owners)})", step.owners)
            return [
                *gap,
                f"{indent}def {self.function}({', '.join([*step.inputs, *self.drawn])}):",
                f"{body}{inner}return {', '.join([self.loss, *step.outputs])}",
                "",
                f"{indent}{self.weights} = {owners}",
                f"{indent}{self.grad_fn} = {self._builder()}",
            ]

        self._insert(first, render, order=0.3)

    def _builder(self) -> str:
        step = self.step
        aux = ", has_aux=True" if step.outputs else ""
        names = (self.function, self.weights, *step.switched)
        if step.switched:
            return self._code(
                f"ms_support.value_and_grad(_0, _1, [{_holes(names, 2)}]{aux})", names
            )
        return self._code(f"ms.value_and_grad(_0, None, _1{aux})", names)

    def _call_line(self) -> str:
        step = self.step
        arguments = [
            self._code(f"{wrapper}(_0)", [name]) if wrapper else name
            for name, wrapper in step.inputs.items()
        ]
        arguments += [self.port.renderer.line(ast.Expr(call)) for call in self.drawn.values()]
        value = f"({', '.join([self.loss, *step.outputs])})" if step.outputs else self.loss
        return f"{value}, {self.grads} = {self.grad_fn}({', '.join(arguments)})"

    def _code(self, template: str, names: Sequence[str]) -> str:
        """Fill `_0`, `_1` and so on with the user's names, which are never a library's."""
        holes = {f"_{position}": Text(name) for position, name in enumerate(names)}
        return self.port.renderer.line(ast.Expr(expression(template, **holes)))


def _holes(names: Sequence[str], start: int = 0) -> str:
    return ", ".join(f"_{position}" for position in range(start, len(names)))

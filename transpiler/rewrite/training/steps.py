"""Rewrites training steps for `value_and_grad`."""

from __future__ import annotations

import ast

from ms_port.transpiler.analysis.training.choice import gradient_calls
from ms_port.transpiler.analysis.training.plan import Step
from ms_port.transpiler.analysis.training.region import loss_of
from ms_port.transpiler.analysis.training.statements import (
    Loop,
)
from ms_port.transpiler.flow.scopes import bound, reads
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rewrite.engine.edits import Indented, Line, Place, assignment, definition
from ms_port.transpiler.rewrite.engine.printer import Text
from ms_port.transpiler.rewrite.engine.stretches import first_with_comments, movable
from ms_port.transpiler.syntax import children, dotted, walk


def rewrite_training(draft: Draft) -> None:
    for step in draft.facts.context.training.steps.get(draft.facts.module, ()):
        _StepWriter(draft, step).write()


class _StepWriter:
    def __init__(self, draft: Draft, step: Step) -> None:
        self.draft, self.step, self.edits, self.source = draft, step, draft.edits, draft.source
        self.idiom = draft.idiom
        self.call = next(c for c in gradient_calls(draft.facts) if c.lineno == step.backward)
        self.backward = draft.facts.statement_of(self.call)
        loops = (node for node in draft.facts.ancestors(self.call) if isinstance(node, Loop))
        self.loop = next(loop for loop in loops if loop.lineno == step.loop)
        self.function, self.grad_fn = self._new_name("forward_fn"), self._new_name("grad_fn")
        self.weights = self._new_name("weights", "trained_weights")
        self.grads = self._new_name("grads", "gradients")
        self.drawn = self._lift_data()
        self.loss = Text(step.loss) if step.loss else self._new_name("loss", "objective")

    def _lift_data(self) -> dict[str, ast.expr]:
        """Give each call that fetches data a parameter, and keep the call for the argument."""
        calls = {self.source.span(call): call for call in self.draft.facts.all(ast.Call)}
        lifted = {}
        for call in map(calls.__getitem__, self.step.drawn):
            name = self.draft.new_variable("data")
            lifted[name.text] = self.edits.current(call)
            self.edits.replace(call, name)
        return lifted

    def _new_name(self, *wishes: str) -> Text:
        """The first wish that hides nothing in this scope. Other functions may have it too."""
        facts = self.draft.facts
        scope = facts.scope_of(self.backward)
        parts = children(scope)
        taken = bound(*parts).union(*map(reads, parts))
        taken |= {node.arg for node in walk(scope) if isinstance(node, ast.arg)}
        free = (wish for wish in wishes if wish not in taken)
        return next(map(Text, free), None) or self.draft.new_variable(wishes[0])

    def write(self) -> None:
        step, source = self.step, self.source
        store = ast.Expr(self.idiom("store_grads", weights=self.weights, grads=self.grads))
        if step.loss is None:
            computed = assignment(loss_of(self.call), self.loss)
            self.edits.replace_statement(self.backward, [computed])
            end = source.line_starts[step.forward[-1].stop - 1]
            self.edits.insert_lines(end, Place.AFTER_MOVED, source.indent(step.backward), store)
        else:
            self.edits.replace_statement(self.backward, [store])
        self._insert_above(step.loop, self._definition())
        self._insert_above(step.call_before, [self._call_line()])

    def _insert_above(self, line: int, lines: list[Line]) -> None:
        offset = self.source.line_starts[first_with_comments(self.source, line) - 1]
        self.edits.insert_lines(offset, Place.NEW_CODE, self.source.indent(line), *lines)

    def _definition(self) -> list[Line]:
        step, source = self.step, self.source
        body: list[Line] = []
        for lines in step.forward:
            whole = range(first_with_comments(source, lines.start), lines.stop)
            body.append(self.edits.cut(movable(source, whole, source.indent(lines.start))))
        if not self._return_from_last_statement():
            body.append(ast.Return(self._results()))
        inner = source.indent(self.loop.body[0].lineno).removeprefix(source.indent(step.loop))
        first = first_with_comments(source, step.loop)
        above = source.lines[first - 2].strip() if first > 1 else ""
        return [
            *([""] if above and not above.endswith(":") else []),
            definition(self.function.text, [*step.inputs, *self.drawn]),
            *(Indented(line, inner) for line in body),
            "",
            assignment(self.idiom.call("trainable", *map(Text, step.owners)), self.weights),
            assignment(self._gradient_function(), self.grad_fn),
        ]

    def _return_from_last_statement(self) -> bool:
        """`return f(x)` reads better than `loss = f(x)` and then `return loss`."""
        facts, line = self.draft.facts, self.step.forward[-1].start
        last: ast.stmt = self.backward
        value: ast.expr | None = loss_of(self.call)
        if self.step.loss is not None:
            assignments = [node for node in facts.all(ast.Assign) if node.lineno == line]
            last = assignments[0] if assignments else last
            is_loss = isinstance(last, ast.Assign) and [*map(dotted, last.targets)] == [
                self.loss.text
            ]
            is_plain = is_loss and not (self.edits.is_replaced(last) or last in self.edits.after)
            value = last.value if isinstance(last, ast.Assign) and is_plain else None
        if value is not None and not self.step.outputs:
            self.edits.replace_statement(last, [ast.Return(value)])
        return value is not None and not self.step.outputs

    def _results(self) -> ast.expr:
        results: list[ast.expr] = [self.loss, *map(Text, self.step.outputs)]
        return ast.Tuple(results, ast.Load()) if self.step.outputs else self.loss

    def _gradient_function(self) -> ast.expr:
        step = self.step
        call = self.idiom(
            "grad_fn_following_modes" if step.switched else "grad_fn",
            function=self.function,
            weights=self.weights,
            cells=ast.List(list(map(Text, step.switched)), ast.Load()),
        )
        more = self.idiom("with_more_results")
        assert isinstance(call, ast.Call) and isinstance(more, ast.Call)
        call.keywords += more.keywords if step.outputs else []
        return call

    def _call_line(self) -> Line:
        arguments = [
            self.idiom(wrapper, x=Text(name)) if wrapper else Text(name)
            for name, wrapper in self.step.inputs.items()
        ]
        call = ast.Call(self.grad_fn, [*arguments, *self.drawn.values()], [])
        return assignment(call, ast.Tuple([self._results(), self.grads], ast.Store()))

"""Plans the function that `value_and_grad` gets for one `backward()`, or says why there is none."""

from __future__ import annotations

import ast
from itertools import pairwise

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.analysis.training.draws import lifted_draws
from ms_port.transpiler.analysis.training.history import History, Tracer, Variables
from ms_port.transpiler.analysis.training.owners import check_later_steps, owners_in
from ms_port.transpiler.analysis.training.plan import NeedsTape, Step
from ms_port.transpiler.analysis.training.program import Program
from ms_port.transpiler.analysis.training.region import Region, find_region, loss_of
from ms_port.transpiler.analysis.training.state import check_precision, check_state, switches_modes
from ms_port.transpiler.analysis.training.statements import (
    Loop,
    is_bound_at,
    root,
    surroundings,
    written,
)
from ms_port.transpiler.flow.assignments import exposed, surely_bound
from ms_port.transpiler.flow.scopes import bound, declared_elsewhere, reads
from ms_port.transpiler.kinds import Kind
from ms_port.transpiler.syntax import Function, dotted, walk

_NEVER_CONSTANT = frozenset({Kind.TENSOR, Kind.BOOL, Kind.STR, Kind.NONE, Kind.DEVICE, Kind.DTYPE})


def plan_step(program: Program, facts: Facts, call: ast.Call) -> Step:
    return _Planner(program, facts, call).plan()


class _Planner:
    def __init__(self, program: Program, facts: Facts, call: ast.Call) -> None:
        self.program, self.facts, self.line = program, facts, call.lineno
        self.backward = facts.statement_of(call)
        if call.args or call.keywords or not isinstance(facts.parents[call], ast.Expr):
            raise NeedsTape(self.line, "`backward` has arguments or is part of an expression")
        self.loss = loss_of(call)
        self.around = list(surroundings(facts, self.backward))
        self.loops = [
            node for node, block, _ in self.around if isinstance(node, Loop) and block is node.body
        ]
        if not self.loops:
            raise NeedsTape(self.line, "`backward` is not in a loop of its own function")
        _, block, position = self.around[0]
        self.statements = block[: position + 1]
        self.tracer = Tracer(program, facts)

    def plan(self) -> Step:
        # A first look names the models, and the values whose history `backward` frees.
        draft = self._region(set())
        self.tracer = Tracer(self.program, self.facts, self._models(draft.forward))
        region = self._region(bound(*draft.forward))
        forward, owners = region.forward, owners_in(self.facts, self.loops[-1])
        check_later_steps(self.facts, self.loops[-1], owners)
        self._check_layout([*forward, region.call_before, self.backward])
        models = self._models(forward)
        loop = self._outermost_loop([*owners, *models], forward)
        for owner in owners:
            if not is_bound_at(self.facts, owner.partition(".")[0], loop):
                raise NeedsTape(self.line, f"`{owner}` may not exist when the loop starts")
        inputs = self._inputs(region, loop)
        drawn = lifted_draws(self.tracer, region)
        calls = self.program.reached_from(self.facts, forward, without=drawn)
        check_precision(self.facts, forward)
        check_state(self.program, self.facts, loop, forward, calls)
        switches = switches_modes(self.program, self.facts, loop)
        return Step(
            path=self.program.project.paths[self.facts.module],
            loop=loop.lineno,
            forward=tuple(range(s.lineno, (s.end_lineno or s.lineno) + 1) for s in forward),
            call_before=region.call_before.lineno,
            backward=self.backward.lineno,
            loss=self.loss.id if isinstance(self.loss, ast.Name) else None,
            inputs={name: self._wrapper(name, forward) for name in inputs},
            drawn=tuple(map(self.facts.source.span, drawn)),
            outputs=self._outputs(region, inputs),
            owners=tuple(owners),
            switched=self._watched(models, calls, loop) if switches else (),
            calls=frozenset(calls),
        )

    def _region(self, freed: set[str]) -> Region:
        return find_region(self.tracer, self.statements, self.loss, self._variables(freed))

    def _variables(self, freed: set[str]) -> Variables:
        """The variables at the top of the block, on the first round of its loops or a later one.

        PyTorch refuses to go back through a forward pass twice, so a program that works has
        detached whatever it keeps from the step before: the `freed` names.
        """
        tracer, inwards = self.tracer, self.around[::-1]

        def descend(variables: Variables, levels: slice) -> Variables:
            for node, block, position in inwards[levels]:
                if isinstance(node, Loop):
                    variables = tracer.entering(node, variables)
                if block is not self.around[0][1]:
                    variables = tracer.trace(block[:position], variables)
            return variables

        first = descend({}, slice(None))
        found, variables = dict(first), tracer.trace(self.statements, first)
        variables = {**variables, **dict.fromkeys(freed, History.NONE)}
        for depth, (node, block, position) in enumerate(self.around, start=1):
            variables = tracer.trace(block[position + 1 :], variables)
            if node in self.loops:
                for name, history in descend(variables, slice(-depth, None)).items():
                    found[name] = max(history, found.get(name, History.NONE))
        return found

    def _models(self, forward: list[ast.stmt]) -> list[str]:
        """The spellings of the objects that the forward pass calls, and that may be modules."""
        found, own = [], bound(*forward)
        for node in (part for statement in forward for part in walk(statement)):
            if not isinstance(node, ast.Call) or self.facts.type_of(node.func).kind is Kind.NAME:
                continue
            callee = node.func
            if isinstance(callee, ast.Attribute) and dotted(callee.value) != "self":
                project = self.facts.context.project
                is_own = callee.attr in {project.book.names.forward, *project.classes.cell_members}
                is_module = self.facts.type_of(callee.value).kind is Kind.MODULE
                callee = (
                    callee.value if is_module or (is_own and node not in self.facts.uses) else node
                )
            if (spelled := dotted(callee)) and root(callee) not in own:
                found.append(spelled)
        return list(dict.fromkeys(found))

    def _watched(self, models: list[str], calls: set[str], loop: ast.stmt) -> tuple[str, ...]:
        """The models, and the global ones that functions of this file call for the forward pass."""
        facts, found = self.facts, list(models)
        for node, name in facts.names.items():
            if name in calls and isinstance(node, Function):
                outer = set(reads(node))
                found += [model for model in self._models(node.body) if model in outer]
        if not found or not all(is_bound_at(facts, m.partition(".")[0], loop) for m in found):
            raise NeedsTape(
                self.line, "the loop changes the mode of a model that has no fixed name"
            )
        return tuple(dict.fromkeys(found))

    def _outermost_loop(self, fixed: list[str], forward: list[ast.stmt]) -> Loop:
        """The function is built in front of it, so it must not replace a model or an optimizer."""
        roots = {spelled.partition(".")[0] for spelled in fixed}
        parts = (part for statement in forward for part in walk(statement))
        roots |= {
            part.id
            for part in parts
            if isinstance(part, ast.Name) and self.facts.type_of(part).state
        } - bound(*forward)
        stable = []
        for loop in self.loops:
            stored = {
                dotted(n) for n in walk(loop) if isinstance(getattr(n, "ctx", None), ast.Store)
            }
            if bound(loop) & roots or stored & set(fixed):
                break
            stable.append(loop)
        if not stable:
            raise NeedsTape(self.line, "the loop does not keep to the same models and optimizers")
        self._check_layout(stable[-1:])
        return stable[-1]

    def _inputs(self, region: Region, loop: Loop) -> list[str]:
        varying = written(loop) | declared_elsewhere(self.facts.source.tree)
        inputs = []
        for name in exposed(region.forward):
            history = region.variables.get(name, History.NONE)
            if history is History.LIKELY and self._kind(name, region.forward) not in (
                Kind.MODULE,
                Kind.OBJECT,
            ):
                raise NeedsTape(self.line, f"`{name}` brings a gradient in from outside the step")
            if name in varying:
                if (
                    history
                    and self._kind(name, region.forward) in kinds.MAY_BE_TENSOR | kinds.CONTAINERS
                ):
                    raise NeedsTape(self.line, f"`{name}` may bring a gradient in from elsewhere")
                if not is_bound_at(self.facts, name, region.call_before):
                    raise NeedsTape(self.line, f"`{name}` is not assigned on every path")
                inputs.append(name)
        return inputs

    def _outputs(self, region: Region, inputs: list[str]) -> tuple[str, ...]:
        forward = region.forward
        assigned = [name for statement in forward for name in _in_order(statement)]
        wanted = self._read_later(region)
        outputs = [name for name in dict.fromkeys(assigned) if name in wanted]
        for name in outputs:
            if name not in inputs and name not in surely_bound(forward):
                raise NeedsTape(self.line, f"`{name}` is not assigned on every path")
        outputs = [name for name in outputs if name != dotted(self.loss)]
        if outputs and all(self._kind(name, forward) in kinds.NUMBERS for name in outputs):
            # MindSpore refuses auxiliary results that hold no tensor.
            raise NeedsTape(self.line, f"the forward pass also gives the number `{outputs[0]}`")
        return tuple(outputs)

    def _read_later(self, region: Region) -> set[str]:
        scope, last = self.facts.scope_of(self.backward), region.forward[-1]
        found = set(self.facts.liveness(scope).after[last]) | declared_elsewhere(scope)
        _, block, position = next(surroundings(self.facts, region.call_before))
        deferred = [s for s in block[position : block.index(last)] if s not in region.forward]
        inner = [n for n in walk(scope) if isinstance(n, Function | ast.Lambda) and n is not scope]
        deleted = (n for n in walk(scope) if isinstance(getattr(n, "ctx", None), ast.Del))
        found.update(name.id for name in deleted if isinstance(name, ast.Name))
        return found.union(*map(reads, [*deferred, *inner]))

    def _kind(self, name: str, forward: list[ast.stmt]) -> Kind:
        """The variable's kind where the forward pass first reads it, or else last assigns it."""
        for node in (part for statement in forward for part in walk(statement)):
            if isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Load):
                return self.facts.type_of(node).kind
        for statement in reversed(forward):
            if isinstance(statement, ast.Assign) and dotted(statement.targets[0]) == name:
                return self.facts.type_of(statement.value).kind
        return Kind.UNKNOWN

    def _wrapper(self, name: str, forward: list[ast.stmt]) -> str:
        """A graph is compiled again for each new value of a plain Python argument."""
        kind = self._kind(name, forward)
        if self.facts.context.options.mode != "graph" or kind in _NEVER_CONSTANT:
            return ""
        if kind is Kind.INT:
            # Other integers are sizes, which a graph must know, and which seldom change.
            counters = bound(*_header(self.loops[0])) | {
                dotted(n.target) or "" for n in walk(self.loops[0]) if isinstance(n, ast.AugAssign)
            }
            if name in counters:
                self._check_counter(name, forward)
            return "mutable" if name in counters else ""
        if kind is Kind.FLOAT:
            return "mutable"
        return "" if self._is_used_as_tensor(name) else "varying"

    def _check_counter(self, name: str, forward: list[ast.stmt]) -> None:
        """A graph takes the first layer of a list for any index that it does not know."""
        facts = self.facts
        for node in (part for statement in forward for part in walk(statement)):
            if not (isinstance(node, ast.Name) and node.id == name):
                continue
            for inner, outer in pairwise([node, *facts.ancestors(node)]):
                is_tensor = isinstance(inner, ast.expr) and facts.type_of(inner).kind is Kind.TENSOR
                if is_tensor or isinstance(inner, ast.stmt):
                    break
                if self._chooses_by(outer, inner):
                    raise NeedsTape(node.lineno, f"`{name}` may choose which layers run")

    def _chooses_by(self, outer: ast.AST, inner: ast.AST) -> bool:
        if isinstance(outer, ast.Subscript):
            return inner is outer.slice and self.facts.type_of(outer.value).kind is not Kind.TENSOR
        if isinstance(outer, ast.Call) and inner is not outer.func:
            is_known = outer in self.facts.uses or self.facts.type_of(outer).kind in kinds.NUMBERS
            return outer in self.facts.callees or not is_known
        return inner is getattr(outer, "test", None)

    def _is_used_as_tensor(self, name: str) -> bool:
        """Whether the loop calls a Tensor method on it, or passes it to a loss function."""
        for call in (node for node in walk(self.loops[0]) if isinstance(node, ast.Call)):
            use = self.facts.uses.get(call)
            operands: list[ast.expr] = []
            if use and use.is_tensors and use.receiver:
                operands = [use.receiver]
            elif use and use.name.startswith(self.facts.context.book.names.functional_package):
                operands = call.args[:2]
            if name in map(dotted, operands):
                return True
        return False

    def _check_layout(self, statements: list[ast.stmt] | list[Loop]) -> None:
        source = self.facts.source
        for statement in statements:
            end = source.span(statement)[1]
            rest = source.text[end : source.line_starts[statement.end_lineno or 0]]
            if (
                len(source.indent(statement.lineno)) != statement.col_offset
                or ";" in rest.partition("#")[0]
            ):
                raise NeedsTape(statement.lineno, "this line holds several statements")


def _header(loop: Loop) -> list[ast.expr]:
    return [loop.target] if isinstance(loop, ast.For) else []


def _in_order(statement: ast.stmt) -> list[str]:
    own = bound(statement)
    return [node.id for node in walk(statement) if isinstance(node, ast.Name) and node.id in own]

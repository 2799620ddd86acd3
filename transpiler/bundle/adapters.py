"""Writes functions with PyTorch's signatures from the rules, for uses that cannot be filled in."""

from __future__ import annotations

import ast
import keyword
from collections.abc import Iterable, Iterator

from ms_port.transpiler import kinds
from ms_port.transpiler.rulebook.binding import Bound
from ms_port.transpiler.rulebook.book import Rulebook
from ms_port.transpiler.rulebook.conditions import Conditions
from ms_port.transpiler.rulebook.dispatch import Dispatch
from ms_port.transpiler.rulebook.model import (
    COMMON_ARGUMENTS,
    DEVICE_ARGUMENT,
    DTYPES,
    IN_PLACE_ARGUMENT,
    MODULE,
    RECEIVER_ONLY,
    SUPPORT_PACKAGE,
    TENSOR,
    Form,
    Rule,
    Signature,
)
from ms_port.transpiler.rulebook.templates import RunTimeFiller, parse_template, rebuild
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import dotted, is_in_place_name, literal

_CLASS_OF = {TENSOR: "tensor_class", MODULE: "cell_class"}


class AdapterWriter:
    def __init__(self, book: Rulebook) -> None:
        self.book = book
        self.definitions: dict[str, str] = {}
        self.support_names: set[str] = set()

    def add(self, name: str) -> None:
        """Write what `ms_support.NAME` stands for, if the rules can."""
        namespaces = sorted({*self.book.namespaces, DTYPES})
        namespace = next((n for n in namespaces if self.book.namespace_name(n) == name), None)
        if rule := self.book.adapted_as(name):
            self._function(rule)
        elif namespace:
            self._namespace(namespace)
        elif found := Dispatch.of(name):
            sort, member = found
            if sort in (Dispatch.IN_PLACE, Dispatch.CLASS):
                if rule := self.book.adapted_as(member):
                    (self._in_place if sort is Dispatch.IN_PLACE else self._class_like)(rule)
            elif sort is Dispatch.BOUND:
                self._bound(member)
            else:
                self._dispatcher(sort, member)

    def _code(self, node: ast.expr) -> str:
        """Inside the package, `ms_support.name` is a module imported as `_name`."""

        def localise(part: ast.AST) -> ast.AST:
            if isinstance(part, ast.Attribute) and dotted(part.value) == SUPPORT_PACKAGE:
                self.support_names.add(part.attr)
                return ast.Name(f"_{part.attr}", ast.Load())
            return rebuild(part, localise)

        return ast.unparse(localise(node))

    def _function(self, rule: Rule) -> str:
        if rule.rename:
            return self._code(rule.rename)
        name, signature = self.book.adapter_name(rule), rule.signature or RECEIVER_ONLY
        if name not in self.definitions:
            body = "".join(f"    {line}\n" for line in self._body(rule, signature))
            self.definitions[name] = f"def {name}({self._parameters(signature)}) -> Any:\n{body}"
        return name

    def _parameters(self, signature: Signature) -> str:
        def declared(name: str) -> str:
            default = signature.defaults.get(name)
            return f"{name}: Any" + (f" = {self._code(default)}" if default else "")

        listed = [declared(name) for name in signature.positional]
        if signature.rest:
            listed.append(f"*{signature.rest}: Any")
        listed += map(declared, signature.keyword_only)
        if signature.keyword_rest:
            listed.append(f"**{signature.keyword_rest}: Any")
        elif self.book.names.dtype_parameters[0] in signature.names:
            listed += [f"{name}: Any = None" for name in {DEVICE_ARGUMENT} - signature.names]
        return ", ".join(listed)

    def _body(self, rule: Rule, signature: Signature) -> Iterable[str]:
        given: dict[str, ast.expr] = {name: ast.Name(name, ast.Load()) for name in signature.names}
        bound = Bound(signature, given)
        if signature.keyword_rest:
            bound.extra_keywords.append(ast.keyword(None, given[signature.keyword_rest]))
        filler = RunTimeFiller(Conditions(bound, lambda _: kinds.UNKNOWN), self.book.idiom)
        if IN_PLACE_ARGUMENT in signature.names and not signature.rest:
            first, *others = (n for n in signature.positional if n != IN_PLACE_ARGUMENT)
            passed = "".join(f", {name}={name}" for name in others)
            yield f"if {IN_PLACE_ARGUMENT}:"
            yield f"    return {self._written(self.book.adapter_name(rule), first, passed)}"
        forms = rule.forms or (Form(self._as_written(rule, signature)),)
        for form in forms:
            test = _folded(filler.fill(form.when)) if form.when else ast.Constant(True)
            if literal(test) is False:
                continue
            tests = [] if literal(test) is True else [self._code(test)]
            for name in _unused(rule, form):
                default = self._code(signature.defaults[name])
                tests.append(f"{name} {'is' if default == 'None' else '=='} {default}")
            result = f"return {self._code(filler.fill(form.to))}"
            if not tests:
                yield result
                return
            yield f"if {' and '.join(f'({t})' if len(tests) > 1 else t for t in tests)}:"
            yield f"    {result}"
        yield f'raise NotImplementedError("{rule.name} has no MindSpore form for these arguments")'

    @staticmethod
    def _as_written(rule: Rule, signature: Signature) -> ast.expr:
        receiver, *others = signature.positional
        arguments = [f"{name}={name}" for name in others] + [f"*{signature.rest}"] * bool(
            signature.rest
        )
        call = f"({', '.join(arguments)})" if rule.signature else ""
        return parse_template(f"{receiver}.{rule.name.rpartition('.')[2]}{call}")

    def _idiom(self, name: str, /, **holes: str) -> str:
        nodes = {hole: parse_template(code) for hole, code in holes.items()}
        return self._code(self.book.idiom(name, **nodes))

    def _written(self, function: str, target: str, arguments: str) -> str:
        """The function's result, computed from a copy of `target` and written to it."""
        value = f"{function}({self._idiom('copy', t=target)}{arguments})"
        return self._idiom("write", target=target, value=value)

    def _is_instance(self, owner: str, member: str) -> str:
        test = f"isinstance(receiver, {self._idiom(_CLASS_OF[owner])})"
        has_own = (
            self._idiom("has_own", owner="receiver", name=repr(member)) if owner == MODULE else ""
        )
        return f"{test} and not {has_own}" if has_own else test

    def _respelled(self, member: str) -> Iterator[tuple[str, Rule]]:
        for owner in _CLASS_OF:
            rule = self.book.find(owner + member)
            if rule and (rule.forms or rule.rename):
                yield owner, rule

    def _dispatcher(self, sort: Dispatch, member: str) -> str:
        is_call, name = sort in (Dispatch.CALL, Dispatch.RELAY), sort.value + member
        rest, passed = (", *args: Any, **kwargs: Any", ", *args, **kwargs") if is_call else ("", "")
        lines = [f"def {name}(receiver: Any{rest}) -> Any:"]
        for owner, rule in self._respelled(member):
            function = self._function(rule)
            if sort is Dispatch.RELAY:
                function = self._idiom(
                    "bound", function=self._idiom("with_options"), owner=function
                )
            is_write = is_in_place_name(member) and Trait.ASKS_FOR_GRADIENTS not in rule.traits
            if owner == TENSOR and is_write and not rule.writes:
                value = self._written(function, "receiver", passed)
            else:
                value = f"{function}(receiver{passed})"
            lines += [f"    if {self._is_instance(owner, member)}:", f"        return {value}"]
        lines.append(f"    return receiver.{member}{f'({passed[2:]})' if is_call else ''}")
        self.definitions[name] = "\n".join(lines) + "\n"
        return name

    def _bound(self, member: str) -> None:
        name, call = Dispatch.BOUND.value + member, self._dispatcher(Dispatch.RELAY, member)
        lines = [f"def {name}(receiver: Any) -> Any:"]
        for owner, _ in self._respelled(member):
            value = self._idiom("bound", function=call, owner="receiver")
            lines += [f"    if {self._is_instance(owner, member)}:", f"        return {value}"]
        self.definitions[name] = "\n".join([*lines, f"    return receiver.{member}\n"])

    def _in_place(self, rule: Rule) -> None:
        name = Dispatch.IN_PLACE.value + self.book.adapter_name(rule)
        value = self._written(self._function(rule), "input", ", *args, **kwargs")
        header = f"def {name}(input: Any, *args: Any, **kwargs: Any) -> Any:"
        self.definitions[name] = f"{header}\n    return {value}\n"

    def _class_like(self, rule: Rule) -> str:
        name = Dispatch.CLASS.value + self.book.adapter_name(rule)
        holes = {"function": self._function(rule), "cls": self._code(rule.base or ast.Constant(0))}
        self.definitions[name] = f"{name} = {self._idiom('class_like', **holes)}\n"
        return name

    def _namespace(self, namespace: str) -> None:
        """For `getattr(nn, name)`: everything with a rule, under its PyTorch name."""
        members = []
        for name, entry in sorted(self.book.rules.entries.items()):
            path, _, member = name.rpartition(".")
            is_dtype = namespace == DTYPES and (entry.returns or "").endswith(" dtype")
            if (path == namespace or is_dtype) and not keyword.iskeyword(member):
                members.append(f"    {member}={self._value(entry.rule)},\n")
        name = self.book.namespace_name(namespace)
        self.definitions[name] = f"{name} = {self._idiom('namespace')}(\n{''.join(members)})\n"

    def _value(self, rule: Rule) -> str:
        if rule.signature is None and not rule.rename:
            return self._code(rule.forms[-1].to)
        return self._class_like(rule) if rule.base and not rule.is_class else self._function(rule)


def _folded(test: ast.expr) -> ast.expr:
    """Without the parts that only the source could have told."""
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        truth = literal(operand := _folded(test.operand))
        return ast.Constant(not truth) if type(truth) is bool else ast.UnaryOp(test.op, operand)
    if not isinstance(test, ast.BoolOp):
        return test
    decisive, parts = isinstance(test.op, ast.Or), list(map(_folded, test.values))
    if any(literal(part) is decisive for part in parts):
        return ast.Constant(decisive)
    kept = [part for part in parts if literal(part) is not (not decisive)]
    return ast.BoolOp(test.op, kept) if kept[1:] else next(iter(kept), ast.Constant(not decisive))


def _unused(rule: Rule, form: Form) -> list[str]:
    """Parameters that the form is right for only at their defaults."""
    defaults = rule.signature.defaults if rule.signature else {}
    return sorted(set(defaults) - form.mentions - rule.ignore - COMMON_ARGUMENTS)

"""Writes functions with PyTorch's signatures from the rules, for uses that cannot be filled in."""

from __future__ import annotations

import ast
import keyword
from collections.abc import Iterable

from ms_port.transpiler import kinds
from ms_port.transpiler.rulebook.binding import Bound
from ms_port.transpiler.rulebook.book import Rulebook
from ms_port.transpiler.rulebook.conditions import Conditions
from ms_port.transpiler.rulebook.model import (
    COMMON_ARGUMENTS,
    DEVICE_ARGUMENT,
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
from ms_port.transpiler.syntax import dotted, is_in_place_name

_CLASS_OF = {TENSOR: "tensor_class", MODULE: "cell_class"}


class AdapterWriter:
    def __init__(self, book: Rulebook) -> None:
        self.book = book
        self.definitions: dict[str, str] = {}
        self.support_names: set[str] = set()

    def add(self, name: str) -> None:
        """Write what `ms_support.NAME` stands for, if the rules can."""
        rule = self.book.adapted_as(name)
        namespace = next(
            (n for n in sorted(self.book.namespaces) if self.book.namespace_name(n) == name), None
        )
        sort, _, member = name.partition("_")
        if rule and rule.rename:  # files that were kept may know it from when it had a template
            self.definitions[name] = f"{name} = {self._code(rule.rename)}\n"
        elif rule:
            self._function(rule)
        elif namespace:
            self._namespace(namespace)
        elif sort in ("call", "get"):
            self._dispatcher(member, is_call=sort == "call")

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
        forms = rule.forms or (Form(self._as_written(rule, signature)),)
        for form in forms:
            tests = [self._code(filler.fill(form.when))] if form.when else []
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

    def _dispatcher(self, member: str, is_call: bool) -> None:
        rest, passed = (", *args: Any, **kwargs: Any", ", *args, **kwargs") if is_call else ("", "")
        name = f"call_{member}" if is_call else f"get_{member}"
        lines = [f"def {name}(receiver: Any{rest}) -> Any:"]
        idiom, receiver = self.book.idiom, parse_template("receiver")
        for owner, cls in _CLASS_OF.items():
            rule = self.book.find(owner + member)
            if rule and (rule.forms or rule.rename):
                function = self._function(rule)
                value = f"{function}(receiver{passed})"
                is_flag = Trait.ASKS_FOR_GRADIENTS in rule.traits
                if owner == TENSOR and is_in_place_name(member) and not is_flag:
                    copy = self._code(idiom("copy", t=receiver))
                    new = parse_template(f"{function}({copy}{passed})")
                    value = self._code(idiom("write", target=receiver, value=new))
                test = f"isinstance(receiver, {self._code(idiom(cls))})"
                lines += [f"    if {test}:", f"        return {value}"]
        lines.append(f"    return receiver.{member}{f'({passed[2:]})' if is_call else ''}")
        self.definitions[name] = "\n".join(lines) + "\n"

    def _namespace(self, namespace: str) -> None:
        """For `getattr(nn, name)`: everything with a rule, under its PyTorch name."""
        members = []
        for name, rule in sorted(self.book.rules.items()):
            path, _, member = name.rpartition(".")
            if path == namespace and not keyword.iskeyword(member):
                is_constant = rule.signature is None and not rule.rename
                value = self._code(rule.forms[-1].to) if is_constant else self._function(rule)
                members.append(f"    {member}={value},\n")
        name = self.book.namespace_name(namespace)
        self.definitions[name] = f"{name} = SimpleNamespace(\n{''.join(members)})\n"


def _unused(rule: Rule, form: Form) -> list[str]:
    """Parameters that the form is right for only at their defaults."""
    defaults = rule.signature.defaults if rule.signature else {}
    return sorted(set(defaults) - form.mentions - rule.ignore - COMMON_ARGUMENTS)

"""The types of the results of operators, builtins and torch calls."""

from __future__ import annotations

import ast

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.facts import Facts, Use
from ms_port.transpiler.analysis.types.externals import (
    BY_COMPUTED_NAME,
    external_result,
    layer_type,
)
from ms_port.transpiler.kinds import PLAIN, Kind, Sort, Type
from ms_port.transpiler.rulebook.matching import Match
from ms_port.transpiler.rulebook.model import COMMON_ARGUMENTS
from ms_port.transpiler.rulebook.names import Names
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import NOT_LITERAL, is_in_place_name, literal

_NUMBER_FAMILIES = {Kind.BOOL: "bool", Kind.INT: "int", Kind.FLOAT: "float"}
_SHAPING_METHODS = frozenset({"copy", "strip", "lower", "upper", "format", "replace"})


def binary(node: ast.BinOp, left: Type, right: Type) -> Type:
    result = arithmetic(node.op, left, right)
    if result.kind in kinds.TENSOR_LIKE:
        return kinds.suspecting(result, "masked", "masked" in left.suspected | right.suspected)
    return kinds.suspecting(result, "zero", isinstance(node.op, ast.FloorDiv) and _reduces(node))


def _reduces(division: ast.BinOp) -> bool:
    """Whether a small width, such as that of `channels // reduction`, could round down to 0."""
    divisor = literal(division.right)
    return literal(division.left) is NOT_LITERAL and not (isinstance(divisor, int) and divisor <= 4)


def arithmetic(op: ast.operator, left: Type, right: Type) -> Type:
    both = {left.kind, right.kind}
    if Kind.TENSOR in both:
        tensor, other = (left, right) if left.kind is Kind.TENSOR else (right, left)
        if other.kind in kinds.NUMBERS and tensor.dtype == "half":
            return kinds.tensor_of("half")  # a number does not widen a tensor of its own sort
        if other.kind is Kind.INT and tensor.dtype == "short" and not isinstance(op, ast.Div):
            return kinds.tensor_of("short")
        return kinds.tensor_of(_promote(left, right, at_least_float=isinstance(op, ast.Div)))
    if kinds.COMPLEX_NUMBER in (left, right) and both <= kinds.NUMBERS | {Kind.OBJECT}:
        return kinds.COMPLEX_NUMBER
    if both <= kinds.NUMBERS:
        return kinds.FLOAT if Kind.FLOAT in both or isinstance(op, ast.Div) else kinds.INT
    sequences = [side._replace(items=()) for side in (left, right) if side.kind in kinds.SEQUENCES]
    if sequences and Kind.ARRAY not in both:
        is_repeat = isinstance(op, ast.Mult)
        known = kinds.join_all(sequences)
        return known if is_repeat or len(sequences) == 2 else known._replace(item=kinds.UNKNOWN)
    if kinds.COMPLEX_NUMBER in (left, right) and both & {Kind.DATA, Kind.UNKNOWN}:
        return Type(Kind.DATA if Kind.DATA in both else Kind.UNKNOWN, dtype="complex")
    if Kind.DATA in both:
        return kinds.DATA
    if Kind.STR in both:
        return kinds.STR
    if Kind.ARRAY in both and Kind.UNKNOWN not in both:
        return kinds.ARRAY
    if kinds.may_be(left, "numpy") or kinds.may_be(right, "numpy"):
        return Type(Kind.UNKNOWN, suspected=frozenset({"numpy"}))
    if Kind.UNKNOWN in both:
        return kinds.UNKNOWN
    return kinds.NUMBER if all(map(kinds.is_number, (left, right))) else PLAIN


def comparison(node: ast.Compare, operands: list[Type]) -> Type:
    if isinstance(node.ops[0], ast.Is | ast.IsNot | ast.In | ast.NotIn):
        return kinds.BOOL
    present = {operand.kind for operand in operands}
    if Kind.TENSOR in present:
        return kinds.tensor_of("bool")
    if Kind.DATA in present:
        return Type(Kind.DATA, dtype="bool")
    return next((Type(k) for k in (Kind.UNKNOWN, Kind.ARRAY) if k in present), kinds.BOOL)


def _family(value: Type) -> str:
    if value.kind in kinds.SEQUENCES:
        families = {_family(item) for item in value.items or (kinds.element(value),)}
        return "" if "" in families else max(families, key=kinds.DTYPE_FAMILIES.index)
    if value.kind in (Kind.TENSOR, Kind.DTYPE, Kind.ARRAY) or value.dtype == "complex":
        return value.dtype
    return _NUMBER_FAMILIES.get(value.kind, "")


def _promote(*operands: Type, at_least_float: bool = False) -> str:
    families = [_family(operand) for operand in operands] + ["float"] * at_least_float
    if "" in families and not {"double", "complex"} & set(families):
        return ""
    return max(filter(None, families), key=kinds.DTYPE_FAMILIES.index, default="")


def of_use(facts: Facts, use: Use) -> Type:
    match, book = use.match, facts.context.book
    if book.is_layer(use.name):
        return layer_type(book, use.name)
    if match is None or match.problem:
        return kinds.UNKNOWN
    rule = match.rule
    subject = facts.type_of(use.subject) if use.subject else kinds.UNKNOWN
    if not use.certain or use.as_module:
        is_data = subject.kind is Kind.DATA and not use.as_module
        return Type(Kind.DATA if is_data else Kind.UNKNOWN, fields=rule.fields)
    if match.returns == "dtype" and use.receiver:
        return Type(Kind.DTYPE, dtype=_family(subject))
    if use.receiver is None:
        known = external_result(book, rule.name)
        if rule.is_class or known.state or known.kind in (Kind.DEVICE, Kind.OBJECT):
            return known
    if match.returns == "module" and subject.kind is Kind.MODULE:
        return kinds.MODULE if use.has(Trait.FINDS_A_CHILD) else subject
    if use.is_modules and match.returns is None:
        return kinds.UNKNOWN
    if match.form is None and not match.kept and any(form.returns for form in rule.forms):
        return Type(Kind.DATA, fields=rule.fields)
    result = kinds.RESULTS[match.returns or "tensor"]
    if rule.fields and not (match.form and result.kind is Kind.TENSOR and match.form.returns):
        items = [kinds.tensor_of("int" * (f == book.names.pair_fields[1])) for f in rule.fields]
        return kinds.sequence(Kind.TUPLE, items)._replace(fields=rule.fields)
    if result.kind is not Kind.TENSOR:
        return result
    if is_in_place_name(use.name) or use.member == book.names.data_member:
        return Type(Kind.TENSOR, dtype=_family(subject), state=subject.state)
    suspected = subject.suspected if match.returns == "self" else subject.suspected & {"masked"}
    if use.has(Trait.SELECTS):
        suspected = frozenset({"masked"})
    if use.has(Trait.MAY_BE_MADE_EMPTY) and _makes_empty(match):
        suspected = frozenset({"empty"})
    return Type(Kind.TENSOR, dtype=_result_family(facts, use, match, result), suspected=suspected)


def _makes_empty(match: Match) -> bool:
    """`torch.Tensor()`, `torch.tensor([])` or `torch.empty(0)`, which code then concatenates to."""
    bound = match.bound
    first = bound.signature.rest or next(iter(bound.signature.positional), "")
    given = literal(bound.arguments.get(first) or ast.Tuple([], ast.Load()))
    return given in (((), (0,), ([],), ((0,),)) if bound.signature.rest else ([], ()))


def _result_family(facts: Facts, use: Use, match: Match, declared: Type) -> str:
    names = facts.context.book.names
    arguments = {name: facts.type_of(value) for name, value in match.bound.arguments.items()}
    if names.dtype_parameters[0] in arguments or use.has(Trait.DTYPE_OF_ARGUMENT):
        given = [arguments[name] for name in names.dtype_parameters if name in arguments]
        casts = [value for value in given if value.kind not in (Kind.DEVICE, Kind.STR, Kind.NONE)]
        if casts:
            return _family(casts[0])
    if declared.dtype:
        return declared.dtype
    operands = list(arguments.values())
    if use.has(Trait.DTYPE_OF_NUMBERS):
        return _promote(*(o for name, o in arguments.items() if name not in COMMON_ARGUMENTS))
    if not operands or Kind.TENSOR not in (operands[0].kind, kinds.element(operands[0]).kind):
        return ""
    is_indexing = not names.index_parameters.isdisjoint(arguments)
    if match.returns in ("view", "self") or len(operands) == 1 or is_indexing:
        return _family(operands[0])
    tensors = [o for o in operands if o.kind in kinds.MAY_BE_TENSOR | {Kind.FLOAT}]
    if operands[0].dtype == "bool":
        tensors += [arguments[name] for name in names.operand_parameters if name in arguments]
    return _promote(operands[0], *tensors)


def of_builtin(facts: Facts, name: str, call: ast.Call) -> Type:
    given = [facts.type_of(argument) for argument in call.args]
    first, names = given[0] if given else None, facts.context.book.names
    if first is None:
        kind = {"list": Kind.LIST, "dict": Kind.DICT, "collections.OrderedDict": Kind.DICT}.get(
            name
        )
        values = [facts.type_of(keyword.value) for keyword in call.keywords]
        if kind:
            return Type(kind, item=kinds.join_all(values) if values else None)
    elif name in ("list", "tuple", "sorted", "reversed", "iter", *names.passing_iterators):
        return Type(Kind.TUPLE if name == "tuple" else Kind.LIST, item=iterated(first))
    elif name in ("zip", "enumerate") and not any(isinstance(a, ast.Starred) for a in call.args):
        items = [kinds.INT, iterated(first)] if name == "enumerate" else map(iterated, given)
        return Type(Kind.LIST, item=kinds.sequence(Kind.TUPLE, items))
    elif name == "abs" and kinds.is_complex(first):
        return kinds.tensor_of("float")
    elif name in ("copy.copy", "copy.deepcopy", "abs"):
        return first._replace(state=False)
    elif name in ("next", "sum") or (name in ("min", "max") and len(given) == 1):
        return iterated(first)
    elif name in ("min", "max"):
        chosen = kinds.join_all(given)
        return chosen._replace(suspected=chosen.suspected - {"zero"}) if name == "max" else chosen
    elif name == "int" and isinstance(quotient := call.args[0], ast.BinOp):
        is_division = isinstance(quotient.op, ast.Div | ast.FloorDiv)
        return kinds.suspecting(kinds.INT, "zero", is_division and _reduces(quotient))
    elif name == "getattr" and len(given) == 2 and not isinstance(call.args[1], ast.Constant):
        return BY_COMPUTED_NAME
    elif name == "round" and len(given) == 1:
        return kinds.INT
    elif name in names.numpy_twins and len(given) == 1 and first.kind is Kind.TENSOR:
        return kinds.tensor_of("double" if kinds.is_integral(first) else first.dtype)
    result = external_result(facts.context.book, name)
    if result.kind is Kind.ARRAY:
        has_dtype = len(given) > 1 or any(k.arg in names.dtype_parameters for k in call.keywords)
        is_default = name in names.float64_unless_told and not has_dtype
        is_double = is_default or names.float64_arrays.match(name)
        return _array(names, name.rpartition(".")[2])._replace(dtype="double" if is_double else "")
    return result


def _array(names: Names, made_by: str) -> Type:
    return Type(Kind.ARRAY, sort=Sort.CONTIGUOUS if made_by in names.new_arrays else Sort.ANY)


def of_plain_method(names: Names, receiver: Type, method: str, given: list[Type]) -> Type:
    """A method of something that is no tensor, module or class of the project."""
    item = kinds.element(receiver)
    if method == "parse_args":
        return PLAIN
    if receiver.kind is Kind.ARRAY or method in names.array_methods:
        return PLAIN if method in names.array_exports else _array(names, method)
    if receiver.kind is Kind.STR:
        if "split" in method:
            return Type(Kind.LIST, item=kinds.STR)
        return kinds.STR if method in _SHAPING_METHODS or method == "join" else PLAIN
    if receiver == PLAIN:
        return PLAIN
    if method == "values":
        return Type(Kind.LIST, item=item)
    if method == "items":
        return Type(Kind.LIST, item=kinds.sequence(Kind.TUPLE, [kinds.UNKNOWN, item]))
    if method in ("pop", "get") and receiver.kind in kinds.CONTAINERS:
        return kinds.join_all([item, *given[1:], *[kinds.NONE] * (method == "get")])
    return receiver if method == "copy" and receiver.kind in kinds.CONTAINERS else kinds.UNKNOWN


def iterated(container: Type) -> Type:
    if container.kind is Kind.DICT or container.sort is Sort.KEYED:
        return kinds.UNKNOWN
    return PLAIN if container == PLAIN else kinds.element(container)


def indexed(container: Type, index: ast.expr) -> Type:
    if isinstance(index, ast.Slice) and container.kind in kinds.SEQUENCES | {Kind.MODULE}:
        return container._replace(items=(), fields=())
    position = literal(index)
    if isinstance(position, int) and -len(container.items) <= position < len(container.items):
        return container.items[position]
    return PLAIN if container == PLAIN else kinds.element(container)

"""What the source says a value is."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from enum import IntEnum, auto
from functools import reduce
from typing import NamedTuple


class Kind(IntEnum):  # which hashes much faster than Enum
    UNKNOWN = auto()
    TENSOR = auto()
    DATA = auto()  # what flows between layers: a tensor, a number, or a container of them
    MODULE = auto()
    ARRAY = auto()
    OBJECT = auto()  # anything else that is neither a tensor nor a module
    INT = auto()
    FLOAT = auto()
    BOOL = auto()
    STR = auto()
    NONE = auto()
    DEVICE = auto()
    DTYPE = auto()
    LIST = auto()
    TUPLE = auto()
    DICT = auto()
    NAME = auto()  # a Python module, class or function


class Sort(IntEnum):
    """What else is known of a value whose kind does not say it."""

    ANY = 0
    NUMBER = auto()  # an OBJECT that is an int, a float or a bool
    SHAPE = auto()  # a TUPLE
    RANGE = auto()
    CONTIGUOUS = auto()  # an ARRAY that is no view
    GUESSED = auto()  # a MODULE, to judge by the members that are read from it
    KEYED = auto()  # a MODULE that is iterated by key, as a dict is
    PLAIN = auto()  # an OBJECT with no tensor or module anywhere inside it
    RECORD_CLASS = auto()  # what `namedtuple` returns
    BY_COMPUTED_NAME = auto()  # an UNKNOWN from `getattr`
    NO_TENSOR = auto()  # an UNKNOWN with members that a tensor lacks


class Type(NamedTuple):
    kind: Kind
    name: str = ""  # of a NAME, dotted
    cls: str = ""  # of an instance, where its class is known
    dtype: str = ""  # of a TENSOR, DTYPE or ARRAY: one of DTYPE_FAMILIES, if that is known
    sort: Sort = Sort.ANY
    item: Type | None = None  # of a container; None while it is empty
    items: tuple[Type, ...] = ()  # of a sequence whose length is known
    fields: tuple[str, ...] = ()  # of a named result
    optional: bool = False
    state: bool = False  # a parameter or buffer
    ported: bool = False  # a torch NAME that reached here through a variable, so already rewritten
    heads: frozenset[ast.Call] = frozenset()  # in-place layers that get this module's own input
    passes_input: bool = False  # a module that may return the tensor that it was given
    # What it is on some path, though `kind` does not say so. See `may_be`
    suspected: frozenset[str] = frozenset()


UNKNOWN = Type(Kind.UNKNOWN)
TENSOR = Type(Kind.TENSOR)
STATE = Type(Kind.TENSOR, state=True)
DATA = Type(Kind.DATA)
MODULE = Type(Kind.MODULE)
ARRAY = Type(Kind.ARRAY)
OBJECT = Type(Kind.OBJECT)
INT = Type(Kind.INT)
FLOAT = Type(Kind.FLOAT)
BOOL = Type(Kind.BOOL)
STR = Type(Kind.STR)
NONE = Type(Kind.NONE)
DEVICE = Type(Kind.DEVICE)
SHAPE = Type(Kind.TUPLE, sort=Sort.SHAPE, item=INT)
NUMBER = Type(Kind.OBJECT, sort=Sort.NUMBER)
PLAIN = Type(Kind.OBJECT, sort=Sort.PLAIN)
COMPLEX_NUMBER = Type(Kind.OBJECT, dtype="complex")

NUMBERS = frozenset({Kind.INT, Kind.FLOAT, Kind.BOOL})
SEQUENCES = frozenset({Kind.LIST, Kind.TUPLE})
CONTAINERS = SEQUENCES | {Kind.DICT}
TENSOR_LIKE = frozenset({Kind.TENSOR, Kind.DATA})
UNDECIDED = frozenset({Kind.UNKNOWN, Kind.DATA})
MAY_BE_TENSOR = UNDECIDED | {Kind.TENSOR}
# In order of promotion. "short" is any integer below 64 bits, and "half" any 16-bit float.
DTYPE_FAMILIES = ("bool", "short", "int", "half", "float", "double", "complex")
NARROW_FAMILIES = ("bool", "short", "half")

IN_PLACE = "in place"  # suspected of a layer that may overwrite its input, or of what builds one
_SUSPECT_KINDS = {Kind.ARRAY: "numpy", Kind.LIST: "list"}
_CONSTANTS: dict[type, Type] = {
    bool: BOOL,
    int: INT,
    float: FLOAT,
    complex: COMPLEX_NUMBER,
    str: STR,
    type(None): NONE,
}


def tensor_of(dtype: str) -> Type:
    return Type(Kind.TENSOR, dtype=dtype)


def of_constant(value: object) -> Type:
    return _CONSTANTS.get(type(value), OBJECT)


def sequence(kind: Kind, items: Iterable[Type]) -> Type:
    members = tuple(items)
    return Type(kind, item=join_all(members) if members else None, items=members)


def element(container: Type) -> Type:
    """What indexing or iterating gives. A dict's item is its value type."""
    if container.kind in (Kind.TENSOR, Kind.ARRAY):
        return Type(container.kind, dtype=container.dtype)
    if container.kind in (Kind.DATA, Kind.STR):
        return Type(container.kind)
    return container.item or UNKNOWN


def join(a: Type, b: Type) -> Type:
    """A type that covers both."""
    if a == b:
        return a
    if a.kind is Kind.NONE or b.kind is Kind.NONE:
        return (b if a.kind is Kind.NONE else a)._replace(optional=True)
    joined = _join_different(a, b)
    suspected = (_suspicions(a) | _suspicions(b)) - _suspicions(joined)
    return joined._replace(suspected=suspected) if suspected else joined


def may_be(value: Type, what: str) -> bool:
    """Whether the value, or an item of it, is so on some path. docs/rules.md lists the words."""
    return what in _suspicions(value) or bool(value.item and may_be(value.item, what))


def suspecting(value: Type, what: str, condition: bool = True) -> Type:
    return value._replace(suspected=value.suspected | {what}) if condition else value


def _suspicions(value: Type) -> frozenset[str]:
    own = _SUSPECT_KINDS.get(value.kind)
    return value.suspected | {own} if own else value.suspected


def _join_different(a: Type, b: Type) -> Type:
    # Where only one of the two works in place, the other counts as leaving its input alone.
    heads, passes = a.heads | b.heads, a.passes_input or b.passes_input or a.heads != b.heads
    optional = a.optional or b.optional
    if a.kind is b.kind and (a.kind is not Kind.NAME or a.name == b.name):
        same_length = len(a.items) == len(b.items)
        return Type(
            a.kind,
            a.name,
            a.cls if a.cls == b.cls else "",
            a.dtype if a.dtype == b.dtype else "",
            a.sort if a.sort is b.sort else Sort.ANY,
            join(a.item, b.item) if a.item and b.item else a.item or b.item,
            tuple(map(join, a.items, b.items)) if same_length else (),
            a.fields if a.fields == b.fields else (),
            optional,
            a.state and b.state,
            a.ported or b.ported,
            heads,
            passes,
        )
    if a.kind in NUMBERS and b.kind in NUMBERS:
        return NUMBER._replace(optional=optional)
    if _is_data(a) and _is_data(b) and {a.kind, b.kind} & TENSOR_LIKE:
        return DATA
    if not {a.kind, b.kind} & (MAY_BE_TENSOR | CONTAINERS | {Kind.MODULE, Kind.NAME}):
        return OBJECT
    return Type(Kind.UNKNOWN, heads=heads, passes_input=passes)


def join_all(types: Iterable[Type]) -> Type:
    members = list(types)
    return reduce(join, members) if members else UNKNOWN


def is_number(value: Type) -> bool:
    return value.kind in NUMBERS or value.sort is Sort.NUMBER


def is_complex(value: Type) -> bool:
    return value.kind is Kind.TENSOR and value.dtype == "complex"


def is_boolean(value: Type) -> bool:
    return value.kind is Kind.TENSOR and value.dtype == "bool"


def is_integral(value: Type) -> bool:
    """Whether this is known to be a tensor of integers or booleans, or a sequence with one."""
    if value.kind in SEQUENCES:
        return any(map(is_integral, value.items or (element(value),)))
    return value.kind is Kind.TENSOR and value.dtype in ("int", "short", "bool")


def _is_data(value: Type) -> bool:
    if value.kind in CONTAINERS:
        return value.item is None or _is_data(value.item)
    return value.kind in TENSOR_LIKE or is_number(value)


def _pairs(second: Type) -> Type:
    return Type(Kind.LIST, item=sequence(Kind.TUPLE, [STR, second]))


# The values of a rule's `returns` key.
RESULTS = {
    "tensor": TENSOR,
    "view": TENSOR,
    "self": TENSOR,
    **{f"{family} tensor": tensor_of(family) for family in DTYPE_FAMILIES},
    **{f"{family} dtype": Type(Kind.DTYPE, dtype=family) for family in DTYPE_FAMILIES},
    "dtype": Type(Kind.DTYPE),
    "device": DEVICE,
    "parameter": STATE,
    "optional parameter": STATE._replace(optional=True),
    "batches": Type(Kind.OBJECT, item=DATA),
    "tensors": Type(Kind.TUPLE, item=TENSOR),
    "views": Type(Kind.TUPLE, item=TENSOR),
    "module": MODULE,
    "modules": Type(Kind.LIST, item=MODULE),
    "named tensors": _pairs(STATE),
    "named modules": _pairs(MODULE),
    "tensor dict": Type(Kind.DICT, item=STATE),
    "int": INT,
    "float": FLOAT,
    "bool": BOOL,
    "str": STR,
    "shape": SHAPE,
    "array": ARRAY,
    "other": OBJECT,
    "unknown": UNKNOWN,
}

"""The types that names from outside the project give."""

from __future__ import annotations

import sys

from ms_port.transpiler import kinds
from ms_port.transpiler.index.project import Project
from ms_port.transpiler.kinds import Kind, Sort, Type
from ms_port.transpiler.rulebook.book import Rulebook
from ms_port.transpiler.rulebook.traits import Trait

_BUILTINS = {
    **dict.fromkeys(["int", "len", "ord", "math.ceil", "math.floor", "math.gcd"], kinds.INT),
    **dict.fromkeys(["bool", "isinstance", "hasattr", "callable", "any", "all"], kinds.BOOL),
    **dict.fromkeys(["str", "repr", "format", "input", "os.path.join"], kinds.STR),
    **dict.fromkeys(["set", "frozenset", "open", "bytes", "object", "slice"], kinds.OBJECT),
    **dict.fromkeys(["list", "typing.List"], Type(Kind.LIST, item=kinds.UNKNOWN)),
    **dict.fromkeys(["tuple", "typing.Tuple"], Type(Kind.TUPLE, item=kinds.UNKNOWN)),
    **dict.fromkeys(["dict", "typing.Dict"], Type(Kind.DICT, item=kinds.UNKNOWN)),
    "collections.OrderedDict": Type(Kind.DICT, item=kinds.UNKNOWN),
    "collections.defaultdict": Type(Kind.DICT, item=kinds.UNKNOWN),
    **dict.fromkeys(
        ["collections.namedtuple", "typing.NamedTuple"], Type(Kind.OBJECT, sort=Sort.RECORD_CLASS)
    ),
    "float": kinds.FLOAT,
    "range": Type(Kind.OBJECT, sort=Sort.RANGE, item=kinds.INT),
}
BY_COMPUTED_NAME = Type(Kind.UNKNOWN, sort=Sort.BY_COMPUTED_NAME)


def external_result(book: Rulebook, name: str) -> Type:
    """The type of calling `name`, or of a value annotated with it, whatever the arguments."""
    root = name.partition(".")[0]
    if name in _BUILTINS:
        return _BUILTINS[name]
    if book.is_layer(name):
        return layer_type(book, name)
    if book.covers(name):
        return _declared_result(book, name)
    if root in book.names.array_libraries:
        return kinds.ARRAY
    if root == "math":
        return kinds.FLOAT
    if root in book.names.plain_libraries or name in book.names.plain_functions:
        return kinds.PLAIN
    if root in book.names.ported_roots:
        return kinds.OBJECT
    is_class = name.rpartition(".")[2][:1].isupper()
    if root in sys.stdlib_module_names and root != "typing" and is_class:
        return kinds.OBJECT
    return kinds.UNKNOWN


def _declared_result(book: Rulebook, name: str) -> Type:
    rule = book.find(name)
    if rule is None:
        return kinds.UNKNOWN
    declared = kinds.RESULTS[rule.returns or "tensor"]
    if rule.is_class:
        return Type(Kind.OBJECT, cls=name, item=declared.item)
    if any(form.returns for form in rule.forms):
        return kinds.DATA
    return declared._replace(fields=rule.fields)


def layer_type(book: Rulebook, name: str) -> Type:
    item = kinds.STATE if book.has(name, Trait.HOLDS_PARAMETERS) else None
    return Type(
        Kind.MODULE,
        cls=name,
        sort=Sort.KEYED if book.has(name, Trait.KEYED) else Sort.ANY,
        item=kinds.MODULE if book.has(name, Trait.HOLDS_LAYERS) else item,
        passes_input=book.has(name, Trait.MAY_RETURN_ITS_INPUT),
    )


def instance_type(project: Project, cls: str) -> Type:
    """An instance of one of the project's classes."""
    ancestors, book = project.classes.ancestors(cls), project.book
    if cls in project.classes.cells:
        containers = (layer_type(book, a) for a in ancestors if book.has(a, Trait.HOLDS_LAYERS))
        return next(containers, kinds.MODULE)._replace(cls=cls)
    from_library = any(a.partition(".")[0] in book.names.torch_libraries for a in ancestors)
    is_open = from_library or book.names.tensor_class in ancestors
    return Type(Kind.UNKNOWN if is_open else Kind.OBJECT, cls=cls)

"""The types that names from outside the project give."""

from __future__ import annotations

import sys

from ms_port.transpiler import kinds
from ms_port.transpiler.index.project import Project
from ms_port.transpiler.kinds import Kind, Type
from ms_port.transpiler.rulebook.book import is_torch_name

_DTYPES = {
    "bool": ("bool", "bool_"),
    "short": ("int", "short", "byte", "char", "uint8", "int8", "int16", "int32"),
    "int": ("long", "int64"),
    "half": ("half", "float16", "bfloat16"),
    "float": ("float", "float32"),
    "double": ("double", "float64"),
    "complex": ("cfloat", "cdouble", "complex64", "complex128"),
}
DTYPE_FAMILY = {name: family for family, names in _DTYPES.items() for name in names}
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
        ["collections.namedtuple", "typing.NamedTuple"], Type(Kind.OBJECT, "record class")
    ),
    "float": kinds.FLOAT,
    "range": Type(Kind.OBJECT, "range", item=kinds.INT),
    "torch.device": kinds.DEVICE,
    "torch.dtype": Type(Kind.DTYPE),
    "torch.nn.Parameter": kinds.STATE,
    "torch.nn.Buffer": kinds.STATE,
    "torch.utils.data.DataLoader": Type(Kind.OBJECT, "loader", item=kinds.DATA),
}
# What these return is never a tensor or a module, and neither is anything inside it.
_PLAIN_LIBRARIES = frozenset(
    "argparse csv datetime glob h5py io json logging matplotlib os pandas pathlib re shutil "
    "string subprocess time yaml PIL".split()
)
_ARRAY_LIBRARIES = frozenset({"numpy", "scipy", "cv2", "skimage", "imageio"})
_CONTAINER_LAYERS = frozenset({"torch.nn.Sequential", "torch.nn.ModuleList", "torch.nn.ModuleDict"})
_PASSING_LAYERS = ("Identity", "Dropout", "Flatten", "StochasticDepth", "QuantStub", "DeQuantStub")
PLAIN = Type(Kind.OBJECT, "plain")
BY_COMPUTED_NAME = Type(Kind.UNKNOWN, "getattr")


def external_result(project: Project, name: str) -> Type:
    """The type of calling `name`, or of a value annotated with it, whatever the arguments."""
    root = name.partition(".")[0]
    if name in _BUILTINS:
        return _BUILTINS[name]
    if project.is_torch_layer(name):
        return layer_type(name)
    if is_torch_name(name):
        rule = project.book.find(name)
        if rule is None:
            return kinds.UNKNOWN
        if rule.is_class:
            return Type(Kind.OBJECT, name)
        if any(form.returns for form in rule.forms):
            return kinds.DATA
        return kinds.RESULTS[rule.returns or "tensor"]._replace(fields=rule.fields)
    if root in _ARRAY_LIBRARIES:
        return kinds.ARRAY
    if root == "math":
        return kinds.FLOAT
    if root in _PLAIN_LIBRARIES:
        return PLAIN
    if root == "mindspore":
        return kinds.OBJECT  # already ported
    is_class = name.rpartition(".")[2][:1].isupper()
    if root in sys.stdlib_module_names and root != "typing" and is_class:
        return kinds.OBJECT
    return kinds.UNKNOWN


def layer_type(name: str) -> Type:
    if name in _CONTAINER_LAYERS:
        return Type(Kind.MODULE, name, item=kinds.MODULE)
    item = kinds.STATE if name.startswith("torch.nn.Parameter") else None
    passes_input = name.rpartition(".")[2].startswith(_PASSING_LAYERS)
    return Type(Kind.MODULE, name, item=item, passes_input=passes_input)


def instance_type(project: Project, cls: str) -> Type:
    """An instance of one of the project's classes."""
    ancestors = project.ancestors(cls)
    if cls in project.cell_classes:
        return Type(Kind.MODULE, cls, kinds.MODULE if _CONTAINER_LAYERS & {*ancestors} else None)
    libraries = project.book.names.torch_libraries
    if "torch.Tensor" in ancestors or any(a.partition(".")[0] in libraries for a in ancestors):
        return Type(Kind.UNKNOWN, cls)
    return Type(Kind.OBJECT, cls)

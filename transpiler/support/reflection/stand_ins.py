"""What stands for a namespace, a class or a dtype of PyTorch where a program holds one."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any, Union

import mindspore as ms

__all__ = [
    "ClassLike",
    "as_subclass",
    "dtype_text",
    "execute",
    "import_module",
    "namespace",
    "unsupported_error",
]


class Namespace(SimpleNamespace):
    """Like a module, it equals only itself and may be the key of a dict."""

    __eq__, __ne__, __hash__ = object.__eq__, object.__ne__, object.__hash__  # type: ignore[assignment]


_namespaces: dict[Any, tuple[Namespace, Any]] = {}


def namespace(*whole: SimpleNamespace, **more: Any) -> Namespace:
    """The same parts give the same object. They are kept, so that their ids stay theirs."""
    key = (*map(id, whole), *((name, id(value)) for name, value in more.items()))
    if key not in _namespaces:
        members = {name: value for part in whole for name, value in vars(part).items()}
        _namespaces[key] = Namespace(**{**members, **more}), whole
    return _namespaces[key][0]


def execute(text: Any, names: dict[str, Any], module: dict[str, Any], local: Any) -> None:
    """`exec` among `names`, which stand in for the `module`'s. What the text sets reaches that."""
    before = dict(names)
    try:
        exec(text, names, names if local is module else local)
    finally:
        module.update({k: v for k, v in names.items() if k not in before or before[k] is not v})


def import_module(name: str, stand_ins: Mapping[str, Any]) -> Any:
    return stand_ins[name] if name in stand_ins else importlib.import_module(name)


class ClassLike(type):
    """Builds as PyTorch's class does, and is MindSpore's in tests and unions."""

    build: Callable[..., Any]
    cls: type

    def __new__(mcs, build: Callable[..., Any], cls: type) -> ClassLike:
        return super().__new__(mcs, cls.__name__, (), {"build": staticmethod(build), "cls": cls})

    def __init__(self, *_: Any) -> None:
        """`__new__` has done it all."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.build(*args, **kwargs)

    def __instancecheck__(self, value: Any) -> bool:
        return isinstance(value, self.cls)

    def __subclasscheck__(self, other: type) -> bool:
        return issubclass(other, self.cls)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self.cls

    def __hash__(self) -> int:
        return hash(self.cls)

    def __or__(self, other: Any) -> Any:
        return Union[self.cls, other]

    __ror__ = __or__


def as_subclass(tensor: ms.Tensor, cls: Any) -> ms.Tensor:
    """A view of that class. Operators on it give plain tensors."""
    view = tensor.view(tensor.shape) if tensor.is_contiguous() else tensor.contiguous()
    view.__class__ = cls if isinstance(cls, type) and not isinstance(cls, ClassLike) else ms.Tensor
    return view


def dtype_text(value: Any) -> Any:
    """A dtype as PyTorch prints it, and anything else as it is."""
    if not isinstance(value, ms.Type):
        return value
    return f"torch.{str(value).lower()}"


def unsupported_error(name: str) -> type[Exception]:
    """For an `except` clause: nothing in a port raises it."""
    return type(name, (Exception,), {})

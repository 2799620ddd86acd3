"""The names by which PyTorch's files describe tensors."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from .builders import Builders
from .storages import STORED_AS, Storage
from .unpickling import CheckpointError, Global

_TYPE_PREFIXES = {
    "Bool": "bool",
    "Byte": "uint8",
    "Char": "int8",
    "Short": "int16",
    "Int": "int32",
    "Long": "int64",
    "BFloat16": "bfloat16",
    "Half": "float16",
    "Float": "float32",
    "Double": "float64",
    "ComplexFloat": "complex64",
    "ComplexDouble": "complex128",
    "Untyped": "uint8",
}


def is_from_torch(module: str) -> bool:
    return module.split(".")[0] in ("torch", "torch_npu")


@dataclass(frozen=True)
class ElementType:
    """Stands for a class such as `FloatStorage` or `FloatTensor`."""

    dtype: str


class TorchNames:
    """Resolves the names in one file."""

    def __init__(self, builders: Builders) -> None:
        self._builders = builders
        self._dtype_names: dict[Any, str] = {}
        self._tensors: dict[tuple[Any, ...], Any] = {}
        self._functions: dict[str, Callable[..., Any]] = {
            "torch._utils._rebuild_tensor": self._typed_tensor,
            "torch._utils._rebuild_tensor_v2": self._typed_tensor,
            "torch._utils._rebuild_tensor_v3": self._untyped_tensor,
            "torch._utils._rebuild_parameter": self._parameter,
            "torch._utils._rebuild_parameter_with_state": self._parameter,
            "torch._tensor._rebuild_from_type_v2": self._tensor_with_attributes,
            "torch._utils._rebuild_device_tensor_from_cpu_tensor": lambda tensor, *_: tensor,
            # A format is the layout that a tensor had on the NPU. The file has the usual one.
            "torch_npu._rebuild_npu_tensor": lambda *parts: self._typed_tensor(*parts[:4]),
            "torch_npu.Format": lambda _: None,
            "torch.Size": lambda sizes: (*sizes[:64],),
            "torch.device": lambda *parts: builders.device(":".join(map(str, parts))),
        }

    def resolve(self, module: str, name: str) -> Global:
        if not is_from_torch(module):
            return self._builders.resolve(module, name)
        # torch_npu has moved its functions between releases.
        path = f"torch_npu.{name}" if module.startswith("torch_npu") else f"{module}.{name}"
        prefix = name.removesuffix("Storage").removesuffix("Tensor")
        if path in self._functions:
            return Global(self._functions[path], call=self._functions[path])
        if path == "torch.torch_version.TorchVersion":
            return Global(path, new=self._builders.version)
        if path == "torch.Tensor":
            return Global(path)
        if path == "torch.nn.parameter.Parameter":
            return Global(path, call=self._old_parameter, new=list, fill=self._fill_old_parameter)
        if prefix in _TYPE_PREFIXES:
            return Global(ElementType(_TYPE_PREFIXES[prefix]))
        if module == "torch" and name in STORED_AS:
            dtype = self._builders.dtype(name)
            self._dtype_names[dtype] = name
            return Global(dtype)
        return self._builders.other_from_torch(module, name)

    def tensor(self, storage: Storage, offset: int, shape: Any, strides: Any, dtype: str) -> Any:
        """Tied weights come back as one tensor. Other views of a storage become copies."""
        if not isinstance(storage, Storage):
            raise ValueError("a tensor has no storage")
        key = (storage, offset, shape, strides, dtype)
        if key not in self._tensors:
            typed = replace(storage, dtype=dtype)
            self._tensors[key] = self._builders.stored_tensor(typed, shape, strides, offset)
        return self._tensors[key]

    def _typed_tensor(self, storage: Storage, offset: int, *details: Any) -> Any:
        shape, strides, *rest = details
        _refuse_lazy_bits(rest[2:])
        return self.tensor(storage, offset, shape, strides, storage.dtype)

    def _untyped_tensor(self, storage: Storage, offset: int, *details: Any) -> Any:
        shape, strides, _, _, dtype, *rest = details
        _refuse_lazy_bits(rest)
        return self.tensor(storage, offset, shape, strides, self._dtype_names[dtype])

    def _tensor_with_attributes(self, rebuild: Any, _: Any, args: Any, __: Any) -> Any:
        if rebuild not in (self._typed_tensor, self._untyped_tensor):
            raise CheckpointError("it holds a kind of tensor that is not supported")
        return rebuild(*args)

    def _parameter(self, tensor: Any, requires_grad: bool, *_: Any) -> Any:
        return self._builders.parameter(tensor, bool(requires_grad))

    def _old_parameter(self, tensor: Any = None, requires_grad: bool = True) -> Any:
        """Before PyTorch 0.4 a parameter is made empty, and its state holds the tensor."""
        return [] if tensor is None else self._parameter(tensor, requires_grad)

    def _fill_old_parameter(self, _: Any, state: tuple[Any, ...]) -> Any:
        tensor, _, _, requires_grad, _ = state
        return self._parameter(tensor, requires_grad)


def _refuse_lazy_bits(metadata: list[Any]) -> None:
    if metadata and metadata[0]:
        raise CheckpointError(
            "it holds a lazily conjugated or negated tensor; save resolve_conj().resolve_neg()"
        )

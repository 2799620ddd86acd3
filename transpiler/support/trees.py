"""Nested containers as a flat list of leaves and a structure that puts them back."""

from __future__ import annotations

from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

Flatten = Callable[[Any], "tuple[list[Any], Any]"]
Unflatten = Callable[[Iterable[Any], Any], Any]


def flatten_dict(mapping: Any) -> tuple[list[Any], Any]:
    return list(mapping.values()), list(mapping.keys())


def flatten_dict_with_keys(mapping: Any) -> tuple[list[Any], Any]:
    return list(mapping.items()), list(mapping.keys())


def unflatten_dict(values: Iterable[Any], keys: Any) -> dict[Any, Any]:
    return dict(zip(keys, values))


_NODES: dict[Any, tuple[Flatten, Unflatten]] = {
    list: (lambda items: (list(items), None), lambda items, _: list(items)),
    tuple: (lambda items: (list(items), None), lambda items, _: tuple(items)),
    NamedTuple: (lambda items: (list(items), type(items)), lambda items, cls: cls(*items)),
    deque: (lambda items: (list(items), items.maxlen), deque),
    dict: (flatten_dict, unflatten_dict),
    OrderedDict: (flatten_dict, lambda values, keys: OrderedDict(zip(keys, values))),
    defaultdict: (
        lambda mapping: (list(mapping.values()), (mapping.default_factory, list(mapping))),
        lambda values, context: defaultdict(context[0], zip(context[1], values)),
    ),
}


def register_node(cls: type, flatten_fn: Flatten, unflatten_fn: Unflatten, **options: Any) -> None:
    """The options serve PyTorch's exporters."""
    _NODES[cls] = flatten_fn, unflatten_fn


class Structure(NamedTuple):
    type: Any = None  # None for a leaf
    context: Any = None
    children_specs: tuple[Structure, ...] = ()

    @property
    def num_leaves(self) -> int:
        return 1 if self.is_leaf() else sum(child.num_leaves for child in self.children_specs)

    def is_leaf(self) -> bool:
        return self.type is None

    def unflatten(self, leaves: Iterable[Any]) -> Any:
        leaves = list(leaves)
        if len(leaves) != self.num_leaves:
            raise ValueError(f"the structure has {self.num_leaves} leaves, not {len(leaves)}")
        return _built(self, iter(leaves))

    def flatten_up_to(self, tree: Any) -> list[Any]:
        """What `tree` has in the places of this structure's leaves."""
        if self.is_leaf():
            return [tree]
        if isinstance(tree, dict) and self.type is dict and tree.keys() == set(self.context):
            tree = {key: tree[key] for key in self.context}
        items, context = _NODES[self.type][0](tree) if _kind(tree) is self.type else ([], self)
        if context != self.context or len(items) != len(self.children_specs):
            raise ValueError("the trees differ in structure")
        pairs = zip(self.children_specs, items)
        return [leaf for child, item in pairs for leaf in child.flatten_up_to(item)]


def _kind(value: Any) -> Any:
    return NamedTuple if isinstance(value, tuple) and hasattr(value, "_fields") else type(value)


def _built(structure: Structure, leaves: Iterator[Any]) -> Any:
    if structure.is_leaf():
        return next(leaves)
    items = [_built(child, leaves) for child in structure.children_specs]
    return _NODES[structure.type][1](items, structure.context)


def is_leaf(tree: Any, is_leaf: Callable[[Any], bool] | None = None) -> bool:
    return _kind(tree) not in _NODES or bool(is_leaf and is_leaf(tree))


def flatten(tree: Any, is_leaf: Any = None) -> tuple[list[Any], Structure]:
    if _kind(tree) not in _NODES or (is_leaf and is_leaf(tree)):
        return [tree], Structure()
    items, context = _NODES[_kind(tree)][0](tree)
    parts = [flatten(item, is_leaf) for item in items]
    structure = Structure(_kind(tree), context, tuple(child for _, child in parts))
    return [leaf for found, _ in parts for leaf in found], structure


def unflatten(leaves: Iterable[Any], treespec: Structure) -> Any:
    return treespec.unflatten(leaves)


def leaves(tree: Any, is_leaf: Any = None) -> list[Any]:
    return flatten(tree, is_leaf)[0]


def mapped(func: Callable[..., Any], tree: Any, *rests: Any, is_leaf: Any = None) -> Any:
    found, structure = flatten(tree, is_leaf)
    return structure.unflatten(map(func, found, *map(structure.flatten_up_to, rests)))


def mapped_only(chosen: Any, func: Callable[[Any], Any], tree: Any, is_leaf: Any = None) -> Any:
    """`chosen` is a class, a tuple of classes or a test."""

    def change(leaf: Any) -> Any:
        is_class = isinstance(chosen, tuple) or hasattr(chosen, "__instancecheck__")
        return func(leaf) if (isinstance(leaf, chosen) if is_class else chosen(leaf)) else leaf

    return mapped(change, tree, is_leaf=is_leaf)

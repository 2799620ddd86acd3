"""The names that wrappers add to a model's own."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

COMPILED = "_orig_mod"
PARALLEL = "module"


def without_wrappers(
    names: Iterable[str], wrappers: tuple[str, ...] = (PARALLEL, COMPILED)
) -> dict[str, str]:
    """Map each name to the one it has without `DataParallel` and `torch.compile`, at any depth.

    A wrapper holds nothing but its model. So a `module` with siblings is the model's own
    attribute and stays, and no two names can become one.
    """
    paths = {name: tuple(name.split(".")) for name in names}
    children: defaultdict[tuple[str, ...], set[str]] = defaultdict(set)
    for path in paths.values():
        for depth, part in enumerate(path):
            children[path[:depth]].add(part)

    def is_wrapper(path: tuple[str, ...], depth: int) -> bool:
        alone = len(children[path[:depth]]) == 1
        return path[depth] in wrappers and alone and ".".join(path[: depth + 1]) not in paths

    return {
        name: ".".join(part for depth, part in enumerate(path) if not is_wrapper(path, depth))
        for name, path in paths.items()
    }

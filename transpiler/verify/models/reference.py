"""Reads `--model`: which file holds the model, and what each side evaluates there."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass
from pathlib import Path

from ms_port.transpiler import output
from ms_port.transpiler.errors import PortError
from ms_port.transpiler.pipeline.conversion import convert
from ms_port.transpiler.source.files import shown
from ms_port.transpiler.verify.runners.schema import Target

_REFERENCE = re.compile(r"\s*(.+?\.py|[\w.\-]+)\s*:(.+)", re.DOTALL)
_TORCH_IMPORTS = {
    "torch": "import torch",
    "nn": "from torch import nn",
    "F": "import torch.nn.functional as F",
}
_PLAIN_NODES = (
    *(ast.Expression, ast.Call, ast.keyword, ast.Name, ast.Load, ast.Constant),
    *(ast.Tuple, ast.List, ast.Dict, ast.UnaryOp, ast.USub),
)


@dataclass(frozen=True)
class Reference:
    """`module:expression`, where the module is a dotted name or a file."""

    module: str
    expression: str

    @classmethod
    def parse(cls, text: str) -> Reference:
        match = _REFERENCE.fullmatch(text)
        if not match:
            raise PortError(
                f"{text!r} is not a module, a colon and an expression, "
                'as in "models.resnet:ResNet18()"'
            )
        expression = match[2].strip()
        try:
            ast.parse(expression, mode="eval")
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            cause = getattr(error, "msg", error)
            raise PortError(f"{expression!r} is not a Python expression: {cause}") from None
        return cls(match[1], expression)

    def _nodes(self) -> list[ast.AST]:
        return list(ast.walk(ast.parse(self.expression, mode="eval")))

    @property
    def is_plain(self) -> bool:
        """Only names called with numbers and single words, which cannot spell a command or path."""
        nodes = self._nodes()
        texts = [
            n.value
            for n in nodes
            if isinstance(n, ast.Constant) and isinstance(n.value, str | bytes)
        ]
        are_words = all(isinstance(text, str) and re.fullmatch(r"[\w-]*", text) for text in texts)
        return are_words and all(isinstance(node, _PLAIN_NODES) for node in nodes)

    @property
    def torch_names(self) -> list[str]:
        used = {node.id for node in self._nodes() if isinstance(node, ast.Name)}
        return [name for name in _TORCH_IMPORTS if name in used]

    def find(self, root: Path, package: str, start: Path) -> str | None:
        """The file, from `root`. A path is tried from `start` too."""
        if self.module.endswith(".py"):
            candidates = [(start / self.module).resolve(), root / self.module]
            parts = Path(self.module).parts
        else:
            candidates, parts = [], tuple(self.module.split("."))
        # The name may begin with the root's own, and a package may lie in src/.
        for names in (parts, parts[1:] if parts[0] == package else parts, ("src", *parts)):
            path = root.joinpath(*names)
            candidates += [path / "__init__.py", path, Path(f"{path}.py")]
        for path in candidates:
            is_inside = path.is_relative_to(root) and ".." not in path.parts
            if is_inside and path.suffix == ".py" and path.is_file():
                return path.relative_to(root).as_posix()
        return None

    def require(self, root: Path, package: str, start: Path) -> str:
        file = self.find(root, package, start)
        if file is None:
            raise PortError(
                f"{shown(root)} has no module {self.module}; name it from that folder, "
                "as in models.resnet or models/resnet.py"
            )
        return file

    def target(self, root: Path, package: str, file: str, is_trusted: bool = True) -> Target:
        return {
            "root": str(root),
            "package": package,
            "file": file,
            "expression": self.expression,
            "builder": None,
            "is_trusted": is_trusted,
        }

    def write_builder(self, folder: Path) -> Path:
        """Ports the expression, as a package whose `build()` evaluates it."""
        source, port = folder / "source" / "builder", folder / "builder"
        source.mkdir(parents=True)
        imports = "".join(f"{_TORCH_IMPORTS[name]}\n" for name in self.torch_names)
        text = f"{imports}\n\ndef build():\n    return (\n{self.expression}\n    )\n"
        (source / "__init__.py").write_text(text, encoding="utf-8")
        output.write_tree(convert(source, jobs=1), port)
        return port

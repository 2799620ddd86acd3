"""The samples of op_db as source text, arrays and PyTorch's results, cached on disk."""

import os
import pickle
from dataclasses import dataclass
from importlib.metadata import version

DTYPES = ("float32", "int64", "bool", "float64", "float16")
DATA = ("given", "empty", "empty gradient", "non-finite")
FORMS = ("function", "method", "in-place", "operator")
HEAD = "import collections\nimport torch\nimport torch.nn.functional as F\n"
CACHE_VERSION = 2


@dataclass
class Sample:
    variant: str
    dtype: str
    form: str
    code: str  # statements on one line, the last of which is the result
    arrays: dict  # the tensors that the code names
    want: object = None
    has_values: bool = True  # not if they are random or uninitialised
    obstacle: str = ""  # why PyTorch gives nothing to compare with
    data: str = "given"  # one of DATA
    note: str = ""

    def group(self, typing):
        words = (self.dtype, self.data != "given" and self.data, typing, self.form)
        return " ".join(filter(None, words))

    def function(self, name, typing=""):
        """`typing` is "declared" to show each dtype, or "hidden" not even to show a tensor."""
        parameters = ", ".join(f"{parameter}: torch.Tensor" for parameter in self.arrays)
        *statements, result = self.code.split("; ")
        casts = [
            f"{parameter} = {parameter}.to(torch.{array.dtype})"
            for parameter, array in self.arrays.items()
            if typing == "declared" and array.dtype != "float32"
        ]
        if typing == "hidden":
            casts = [f'{p} = collections.ChainMap(dict(t={p}))["t"]' for p in self.arrays]
        body = "".join(f"    {line}\n" for line in [*casts, *statements, f"return {result}"])
        return f"def {name}({parameters}):\n{body}"

    def __str__(self):
        inputs = (
            f"{name}: {array.dtype}{list(array.shape)}" for name, array in self.arrays.items()
        )
        return f"{self.code}  # {', '.join(inputs)} {self.note}".rstrip()


class SampleCache:
    """One file for each operator. torch's database is imported only to write a missing one."""

    def __init__(self, folder):
        self.folder = folder / f"samples-{CACHE_VERSION}-torch-{version('torch')}"
        self.folder.mkdir(parents=True, exist_ok=True)

    def names(self):
        return self._cached("names", lambda recording: recording.operator_names())

    def samples(self, name):
        return self._cached(f"operator.{name}", lambda recording: recording.record(name))

    def _cached(self, stem, make):
        path = self.folder / f"{stem}.pickle"
        if not path.exists():
            from databases import operator_recording

            partial = path.with_suffix(f".{os.getpid()}")
            partial.write_bytes(pickle.dumps(make(operator_recording)))
            partial.replace(path)
        return pickle.loads(path.read_bytes())

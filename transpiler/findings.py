"""The one record behind every warning, and the stable codes that it can carry."""

from __future__ import annotations

from dataclasses import dataclass

CODES = {
    "MP101": "A torch name has no rule",
    "MP102": "A call has an argument that its rule does not handle",
    "MP103": "An imported library needs torch",
    "MP104": "A class may be a module, but its base class is not among the converted files",
    "MP201": "An argument value is limited in MindSpore",
    "MP202": "A call is limited on a target device",
    "MP203": "A call is limited in GRAPH mode",
    "MP204": "A call's gradient is missing or differs",
    "MP205": "A call is limited to some dtypes or ranks",
    "MP301": "An in-place change may not reach another name for the same memory",
    "MP401": "GRAPH mode does not compile this syntax",
    "MP402": "GRAPH mode does not keep this change of state",
    "MP403": "GRAPH mode computes another value here, or loses the gradient",
    "MP501": "A gradient needs the tape, which GRAPH mode lacks",
    "MP601": "A file cannot be read as Python, and is copied as it is",
    "MP602": "A file trips a bug in ms-port, and is copied as it is",
}
FILE_FAILURES = frozenset({"MP601", "MP602"})


@dataclass(frozen=True, order=True)
class Finding:
    """Something that needs a person. Line and column count from 1, in the original file."""

    path: str
    line: int
    column: int
    code: str
    message: str
    remedy: str

    @property
    def text(self) -> str:
        return f"{self.code} {self.message}; {self.remedy}"

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}: {self.text}"

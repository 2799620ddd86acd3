"""What the rest of the project needs to know about one file.

A summary depends on nothing but its file's text and holds only plain data, so it can be cached.
Names in it are spelled as the file spells them; the index resolves them.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from ms_port.transpiler.rulebook.names import Names

# What an expression may be, as a set of clues:
#   int, float, bool, str, none, tuple, list, dict   a value of that type
#   ?                                                anything
#   is:NAME      what calling, or being annotated with, the dotted NAME gives
#   moved:NAME   what `is:NAME` gives, after a move to a device
#   method:NAME  what calling a method of that name gives
#   param:F:P    whatever callers pass for parameter P of this file's function F
#   attr:C:A     attribute A of an instance of this file's class C
#   tensor                                           a tensor
#   in place                                         beside others: it was given `inplace`
#   state        a registered buffer
Hint = frozenset[str]
ANYTHING: Hint = frozenset({"?"})


@dataclass(slots=True)
class CallSummary:
    callee: str  # a dotted name, `self.NAME` or `super.NAME`
    # By position or keyword. The key "*" means that the call unpacks arguments.
    arguments: dict[int | str, Hint]
    # The caller's parameters that it hands on unchanged, by the same keys.
    handed_on: dict[int | str, str]


@dataclass(slots=True)
class FunctionSummary:
    owner: str | None = None  # the class of a method
    parameters: tuple[str, ...] = ()  # positional ones, without `self`
    defaults: dict[str, Hint] = field(default_factory=dict)
    returns: Hint = frozenset()
    # Inside a function, only those that may run the project's own code
    calls: list[CallSummary] = field(default_factory=list)
    mentions: set[str] = field(default_factory=set)  # dotted names that are read, not called
    methods: set[str] = field(default_factory=set)  # called on anything but `self`
    results: set[str] = field(default_factory=set)  # the variables it returns; "?" for all else
    rebound: set[str] = field(default_factory=set)  # parameters that it assigns to
    mutated: set[str] = field(default_factory=set)  # parameters that it changes in place
    returned: set[str] = field(default_factory=set)  # parameters that it may return
    returns_kept: bool = False  # it may return what an object, a container or a global holds

    def sets_mode(self, names: Names) -> bool:
        """For a method named `train`: whether it overrides Module's, and is no training loop."""
        is_named_flag = self.parameters[:1] == (names.mode_parameter,)
        takes_flag = is_named_flag or len(self.parameters) == len(self.defaults) == 1
        return takes_flag or any(c.callee == f"super.{names.mode_setter}" for c in self.calls)

    def only_returns(self, parameter: str) -> bool:
        """Whether the result is always that very argument."""
        return self.results == {parameter} and parameter not in self.rebound


@dataclass
class ClassSummary:
    bases: list[str] = field(default_factory=list)
    methods: set[str] = field(default_factory=set)
    attributes: dict[str, Hint] = field(default_factory=dict)
    set_after_init: set[str] = field(default_factory=set)


@dataclass
class Summary:
    # Name -> the dotted name that it imports, with leading dots if relative. Names inside
    # functions are here too, unless the top level binds them.
    imports: dict[str, str] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)  # top-level `name = dotted.name`
    variables: dict[str, Hint] = field(default_factory=dict)  # other top-level names
    stars: list[str] = field(default_factory=list)
    imported_modules: set[str] = field(default_factory=set)
    exported: list[str] | None = None  # `__all__`
    classes: dict[str, ClassSummary] = field(default_factory=dict)
    functions: dict[str, FunctionSummary] = field(default_factory=dict)  # "" is the top level
    called: set[str] = field(default_factory=set)  # anywhere, spelled as a call's `callee`
    keywords: set[str] = field(default_factory=set)  # that those calls are given
    attributes_read: set[str] = field(default_factory=set)  # on anything but `self`
    attributes_written: set[str] = field(default_factory=set)  # likewise
    record_members: set[str] = field(default_factory=set)  # functions in a SimpleNamespace
    quoted: set[str] = field(default_factory=set)  # dotted names that its strings start with
    changing_globals: set[str] = field(default_factory=set)  # set by a function, or in a loop
    compares_classes: bool = False  # with `type(x)`, or `isinstance` on a class in a variable
    signs: set[str] = field(default_factory=set)  # see signs.py
    places_tensors: bool = False  # on the meta device, or in another default dtype
    # Only in the outline of a library's file, which has no calls to tell these from
    ready_for_graphs: frozenset[str] = frozenset()  # functions
    differentiating: frozenset[str] = frozenset()  # functions and classes that take gradients
    has_main_guard: bool = False
    has_top_level_work: bool = False  # a loop or a bare call, which a library seldom has

    def last_names_called(self) -> set[str]:
        return {callee.rpartition(".")[2] for callee in self.called}


def called_in(clue: str) -> str:
    """The NAME of `is:NAME` and `moved:NAME`, or nothing."""
    sort, _, name = clue.partition(":")
    return name if sort in ("is", "moved") else ""

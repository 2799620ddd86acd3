"""The names of the functions that are written from the rules, where the running program decides."""

from __future__ import annotations

from enum import Enum

from ms_port.transpiler.rulebook.book import Rulebook


class Dispatch(Enum):
    CALL = "call_"  # a method of a value that may be a tensor, a cell or anything else
    RELAY = "relay_"  # the same, given keywords such as `device`
    GET = "get_"  # such an attribute
    READ = "read_"  # one whose `get_` name belongs to a function of PyTorch
    BOUND = "bound_"  # such a method, taken as a value
    IN_PLACE = "in_place_"  # the twin of a function that writes to its first argument
    CLASS = "class_"  # a function that also stands for its class in `isinstance`

    def name_for(self, member: str, book: Rulebook) -> str:
        is_taken = self is Dispatch.GET and book.is_taken(self.value + member)
        return (Dispatch.READ if is_taken else self).value + member

    @staticmethod
    def of(name: str) -> tuple[Dispatch, str] | None:
        sort = next((sort for sort in Dispatch if name.startswith(sort.value)), None)
        return (sort, name.removeprefix(sort.value)) if sort else None

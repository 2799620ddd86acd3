"""What we know of torch and of MindSpore is data in rules/, and never text in the converter."""

import ast
import builtins
import re

from ms_port.transpiler.kinds import DTYPE_FAMILIES, RESULTS
from ms_port.transpiler.rulebook.conditions import HAZARD_TESTS
from ms_port.transpiler.rulebook.loading import load_rulebook
from ms_port.transpiler.rulebook.model import COMMON_ARGUMENTS
from ms_port.transpiler.rulebook.templates import MACROS
from parity.places import CHECKOUT

BOOK = load_rulebook()
STAGES = ("flow", "rulebook", "index", "analysis", "rewrite", "pipeline")
SPELLING = re.compile(r"\b(?:torch|torchvision|Tensor|Module|ms|ops|mint|nn|ms_support)\.\w")
PYTHONS_OWN = {name for owner in (builtins, list, dict, set, str) for name in dir(owner)}
# Words of Python's library, of the rule format and of new variables, which torch uses too
OURS = {
    *("add", "copy", "data", "index", "item", "name", "put", "select", "values", "where"),
    *("also", "device", "dtype", "gradient", "mode", "random", "shape", "tensor", "eval"),
    *("keep", "to", "true", "write", "view", "layout", "round", "reduce", "span", "positions"),
    *("index_put", "set_data", "loss", "cast", "numpy"),
    *("contiguous", "equal", "grad_fn", "new"),
}


def strings():
    """Each string of the stages that is no docstring, with its place."""
    for stage in STAGES:
        for path in sorted((CHECKOUT / "transpiler" / stage).rglob("*.py")):
            tree = ast.parse(path.read_text(encoding="utf-8"))
            docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
            for node in set(ast.walk(tree)) - docstrings:
                if isinstance(node, ast.Constant) and isinstance(node.value, str):
                    yield f"{stage}/{path.name}:{node.lineno}", node.value


def is_code(text):
    try:
        ast.parse(text)
    except SyntaxError:
        return " " not in text
    return True


def test_no_stage_spells_a_name_of_either_framework():
    found = [(place, text) for place, text in strings() if SPELLING.search(text) and is_code(text)]
    assert sorted(found) == []


def test_no_stage_names_a_member_of_a_tensor_or_module():
    members = {name.partition(".")[2] for name in BOOK.rules if name.startswith("Module.")}
    members |= {*BOOK.names.tensor_members, *BOOK.names.cell_names, *COMMON_ARGUMENTS}
    members -= {*PYTHONS_OWN, *OURS, *RESULTS, *DTYPE_FAMILIES, *MACROS, *HAZARD_TESTS}
    found = [
        (place, text)
        for place, text in strings()
        if text in members
        or len(members.intersection(text.split())) > max(len(text.split()) / 2, 1)
    ]
    assert sorted(found) == []

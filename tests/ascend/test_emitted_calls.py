"""What the target emits, held against MindSpore's own signatures, platform lists and kernels."""

import ast
import inspect
import mmap
import operator
import re
from pathlib import Path
from types import SimpleNamespace

import mindspore as ms
import pytest
from mindspore.common import initializer

from ms_port.transpiler.ascend.stand_ins.installing import STAND_INS
from ms_port.transpiler.rulebook.loading import BUILT_IN, load_rulebook
from ms_port.transpiler.rulebook.support_index import SUPPORT
from ms_port.transpiler.syntax import NOT_LITERAL, dotted, literal

BOOK = load_rulebook(BUILT_IN, ("target-ascend",))
LIBRARIES = SimpleNamespace(mint=ms.mint, F=ms.mint.nn.functional, init=initializer, ops=ms.ops)


def calls_in(tree, libraries):
    for node in ast.walk(tree):
        name = dotted(node.func) or "" if isinstance(node, ast.Call) else ""
        if name.partition(".")[0] in libraries and "." in name:
            yield name, node


def in_rules():
    for rule in dict.fromkeys(BOOK.rules.values()):
        for form in rule.forms:
            for name, call in calls_in(form.to, ("mint", "F", "init")):
                yield pytest.param(name, call, rule, id=f"{rule.name}-{name}")


def in_support():
    for path in sorted(SUPPORT.glob("ascend/*.py")):
        for name, call in calls_in(ast.parse(path.read_text()), ("mint", "F", "ops")):
            yield pytest.param(name, call, None, id=f"{path.stem}-{name}")


def signatures(name, target):
    """An overloaded function takes anything, and gives its signatures only in its docstring."""
    own = inspect.signature(target)
    if list(own.parameters) != ["args", "kwargs"]:
        return [own]
    written = re.findall(rf"\b{name.rpartition('.')[2]}\((.*?)\) ->", target.__doc__)
    texts = (re.sub(r"(\*\w+), \*,", r"\1,", text) for text in written)
    return [inspect.signature(eval(f"lambda {text}: 0")) for text in texts] or [own]


def bound_to(signature, call):
    """`same(p)` may become a keyword, so MindSpore must call that parameter `p` too."""
    kept = {n: a.args[0].id for n, a in enumerate(call.args) if ast.unparse(a).startswith("same(")}
    if any(list(signature.parameters)[place : place + 1] != [name] for place, name in kept.items()):
        raise TypeError("a keyword differs")
    given = [argument for argument in call.args if not isinstance(argument, ast.Starred)]
    bind = signature.bind if len(given) == len(call.args) else signature.bind_partial
    return bind(*given, **{keyword.arg: keyword.value for keyword in call.keywords})


@pytest.mark.parametrize(("name", "call", "rule"), [*in_rules(), *in_support()])
def test_a_call_binds_and_is_listed_for_ascend(name, call, rule):
    target, problems = operator.attrgetter(name)(LIBRARIES), []
    platforms = re.findall(r"Supported Platforms:\s*\n *(``.*)", target.__doc__ or "")
    assert all("Ascend" in line for line in platforms)
    for signature in signatures(name, target):
        try:
            bound = bound_to(signature, call)
        except TypeError as error:
            problems.append(f"{signature}: {error}")
            continue
        # An argument that a call omits is left out, so the two defaults must agree.
        for key, value in bound.arguments.items() if rule else ():
            default = rule.signature.defaults.get(getattr(value, "id", None))
            if default and literal(default) not in (NOT_LITERAL, None):
                assert literal(default) == signature.parameters[key].default, key
        return
    pytest.fail("\n".join(problems))


def test_each_operator_with_a_stand_in_has_a_kernel_for_ascend():
    plugin = Path(ms.__file__).parent / "lib" / "plugin" / "libmindspore_ops_ascend.so"
    operators = [name for name in STAND_INS if "." not in name]
    with plugin.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as symbols:
        kernels = set(re.findall(rb"pyboost\d+(\w+?)Ascend", symbols))
    # MindSpore composes those whose names start so from other operators.
    missing = [n for n in operators if n.encode() not in kernels and not n.startswith("Func")]
    assert not missing

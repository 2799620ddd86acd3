"""Comments, layout and encodings survive, and warnings land where they can be read."""

import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parity.snippets import HEAD, codes, convert_files, ported, ported_body

WARNING = "# ms-port: MP101 torch.nope has no MindSpore rule; port it by hand"


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize(
    ("head", "encoding"), [("", "utf-8"), ("", "utf-8-sig"), ("# coding: gbk\n", "gbk")]
)
def test_line_ends_and_encodings(line_end, head, encoding):
    def saved(imports, name):
        text = f"{head}{imports}\nif  1 :\n\t名 = '中文'; y = {name}.sigmoid( 名 )  # 注释\n\x0cz=1"
        return text.encode(encoding).replace(b"\n", line_end)

    assert ported(saved("import torch", "torch")) == saved("from mindspore import ops", "ops")


def test_a_rewritten_call_keeps_its_lines_and_comments():
    text = "y = torch.cat(  # join\n    [a, b],  # both\n    dim=1,  # wide\n)"
    assert ported_body(text) == "y = ops.cat(  # join\n    [a, b],  # both\n    axis=1,  # wide\n)"


def test_the_comment_of_a_dropped_argument_moves_above():
    port = ported_body("y = torch.ones(\n    3,\n    device=d,  # fast\n    dtype=torch.int64,\n)")
    assert port.startswith("# fast\ny = ops.ones(\n    3,\n")


def test_aligned_arguments_stay_aligned():
    text = "y = torch.cat([a, b],\n              dim=1)"
    assert ported_body(text) == "y = ops.cat([a, b],\n            axis=1)"


def test_a_chain_keeps_one_method_to_a_line():
    text = "y = (torch.sigmoid(x)\n     .transpose(0, 1)  # swap\n     .sum())"
    assert ported_body(text) == text.replace("torch.", "ops.").replace("transpose", "swapaxes")


def test_a_comment_on_a_removed_import_stays():
    assert ported("import os\nimport torch  # needed\n") == "import os\n# needed\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("y = f(\n    a,\n    torch.nope,\n)", f"y = f(\n    a,\n    {WARNING}\n    ms_support."),
        ("y = 1 + \\\n    torch.nope", f"{WARNING}\ny = 1 + \\\n"),
        ('y = """a\nb""" + torch.nope', f'{WARNING}\ny = """a\nb"""'),
        ("if a: y = torch.nope; z = torch.nope", f"{WARNING}\nif a: y"),
        ("y = torch.cat(\n    [torch.nope],\n    dim=1)", f"y = ops.cat(\n    {WARNING}\n    ["),
    ],
)
def test_where_a_warning_lands(text, expected):
    port = ported_body(text)
    assert port.startswith(expected)
    assert port.count(WARNING) == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("y = torch.nope  # ms-port: ignore[MP101]", []),
        ("# ms-port: ignore[MP201, MP101]\ny = torch.nope", []),
        ("y = f(  # ms-port: ignore\n    torch.nope)", []),
        ("y = torch.nope  # ms-port: ignore[MP201]", ["MP101"]),
    ],
)
def test_silencing(text, expected):
    assert codes(text) == expected


def test_a_warning_is_not_written_twice():
    once = ported("import einops\n")
    assert once.count("MP103") == 1
    assert ported(once) == once


@pytest.mark.parametrize(
    "text",
    [
        "def first[T: (int, str)](x: T) -> T:\n    return SIGMOID(x)",
        "type Pair[T] = tuple[T, T]\ny = SIGMOID(x)",
        'y = f"é {SIGMOID(d["k"])!r:>{width}}" "tail"',
        "try: ...\nexcept* ValueError:\n    y = SIGMOID(x)",
        "class Box[\n    T,\n]:\n    y = SIGMOID(x)",
    ],
)
def test_syntax_newer_than_this_python(text):
    assert ported_body(text.replace("SIGMOID", "torch.sigmoid")) == text.replace(
        "SIGMOID", "ops.sigmoid"
    )


@pytest.mark.parametrize(
    "text",
    [
        'y = f"{SIGMOID(x)}"',
        'y = ("a"\n     f"b {SIGMOID(x)} c"\n     f"{SIGMOID(z)!s:>3}")',
        'y = f"""a\n  {SIGMOID(x)}\n{SIGMOID(z)}"""',
    ],
)
def test_fields_of_f_strings(text):
    assert ported_body(text.replace("SIGMOID", "torch.sigmoid")) == text.replace(
        "SIGMOID", "ops.sigmoid"
    )


@pytest.mark.parametrize(
    ("data", "line", "cause"),
    [
        (b"x = 1\ndef f(:\n", 2, "invalid syntax"),
        (b"x = 1\nprint 'a'\n", 2, "Python 2"),
        (b"x = 1\n\n'\xff'\n", 3, "not utf-8"),
    ],
)
def test_a_file_that_is_not_python_is_copied_and_the_rest_converts(data, line, cause):
    bad, good = convert_files({"a.py": data, "b.py": HEAD + "torch.sigmoid(x)"}).files
    (finding,) = bad.findings
    assert (bad.content, finding.code, finding.line) == (data, "MP601", line)
    assert cause in finding.message
    assert good.changed


def _bare_if_call(text):
    return text if isinstance(ast.parse(text, mode="eval").body, ast.Call) else f"({text})"


_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "div": "/"}
_EXPRESSIONS = st.recursive(
    st.sampled_from([("T", "T"), ("-T", "-T")]),
    lambda inner: (
        st.builds(
            lambda name, a, b: (
                f"torch.{name}({a[0]}, {b[0]})",
                f"({a[1]}) {_OPERATORS[name]} ({b[1]})",
            ),
            st.sampled_from(sorted(_OPERATORS)),
            inner,
            inner,
        )
        | st.builds(
            lambda form, a: (form.format(_bare_if_call(a[0])), form.format(f"({a[1]})")),
            st.sampled_from(["{} ** 2", "-{}", "{}[0]", "2 * {}", "T - {}", "{} if c else T"]),
            inner,
        )
    ),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(_EXPRESSIONS)
def test_calls_that_become_operators_keep_their_grouping(pair):
    text, grouped = pair
    port = ported_body(f"T = torch.ones(2, dtype=torch.float32)\ny = {text}").splitlines()[-1]
    assert ast.dump(ast.parse(port)) == ast.dump(ast.parse(f"y = {grouped}"))

"""A file that is too large, too deep, not Python or the cause of a bug costs only itself."""

import pytest

import ms_port
from ms_port.transpiler.pipeline import one_file as file_port
from ms_port.transpiler.pipeline import stages
from ms_port.transpiler.rewrite import passes
from ms_port.transpiler.source import limits
from parity.notebooks import notebook
from parity.snippets import write_files

GOOD = "import torch\ny = torch.sigmoid(x)\n"


@pytest.fixture
def refusal(tmp_path):
    """Converts a file between two good ones, and gives its one finding."""

    def run(data, name="m.py"):
        source = write_files(tmp_path / "src", {"a.py": GOOD, name: data, "z.py": GOOD})
        result = ms_port.convert(source, jobs=1)
        ms_port.write_tree(result, tmp_path / "port")
        assert (tmp_path / "port" / name).read_bytes() == (source / name).read_bytes()
        assert [file.path for file in result.files if file.changed] == ["a.py", "z.py"]
        [finding] = result.failures
        return finding

    return run


DEEP = {
    "sum": lambda n: "x = a" + " + a" * n,
    "methods": lambda n: "x = a" + ".abs()" * (n // 2),
    "signs": lambda n: "x = " + "-" * n + "a",
    "choices": lambda n: "x = " + "a if a else " * n + "a",
    "brackets": lambda n: "x = " + "torch.relu(" * (n // 3) + "a" + ")" * (n // 3),
    "newer syntax": lambda n: "type T = int; x = a" + " + a" * n,
}


@pytest.mark.parametrize("count", [limits.MOST_DEPTH + 110, 30_000])
@pytest.mark.parametrize("kind", DEEP)
def test_past_the_limit_on_depth(refusal, kind, count):
    finding = refusal(f"import torch\n{DEEP[kind](count)}\n")
    assert finding.code == "MP603"
    assert finding.line == 2


@pytest.mark.parametrize("kind", DEEP)
def test_just_within_the_limit_on_depth(tmp_path, kind):
    text = f"import torch\na = torch.ones(2)\n{DEEP[kind](limits.MOST_DEPTH - 10)}\n"
    [file] = ms_port.convert(write_files(tmp_path, {"a.py": text}), debug=True).files
    assert file.changed and not file.findings


def test_past_the_limit_on_statements(refusal):
    finding = refusal(f"{GOOD}def traced(x):\n" + "    x = 1\n" * (limits.MOST_STATEMENTS + 1))
    assert (finding.code, finding.line) == ("MP603", 3)


def test_past_the_limit_on_size(refusal):
    finding = refusal(GOOD.encode() + b"#" * limits.MOST_CODE_BYTES)
    assert (finding.code, "4,000,000" in finding.message) == ("MP603", True)


@pytest.mark.parametrize(
    ("data", "line", "cause"),
    [
        (b"x = 1\ny = '\0'\n", 2, "null byte"),
        (GOOD.encode("utf-16"), 1, "UTF-16"),
        (b"# coding: nope\n", 1, "unknown encoding"),
        (b"# coding: hex\n", 1, "not a text encoding"),
        (b"# coding: ascii\r\r'\xff'", 3, "not ascii"),
        (b"x = 1\nraise ValueError, 'no'\n", 2, "Python 2"),
        (b"try: pass\nexcept OSError, error: pass\n", 2, "Python 2"),
        (b"mode = 0755\n", 1, "Python 2"),
        (b"x = ur'a'\n", 1, "Python 2"),
        (b"if a <> b: pass\n", 1, "Python 2"),
        (b"def f[T](x): pass\n\nx = = 1\n", 3, "invalid syntax"),
    ],
)
def test_what_is_not_python(refusal, data, line, cause):
    finding = refusal(data)
    assert (finding.code, finding.line) == ("MP601", line)
    assert cause in finding.message


# Each stage is given a bug that only the name `trips` sets off.
TRIPPING = f"{GOOD}\ndef trips(): ...\nz = 1\n"


def _fail_on(node):
    if getattr(node, "name", "") == "trips":
        raise KeyError("planted")


def _failing_pass(port):
    for statement in port.source.tree.body:
        _fail_on(statement)


def _garbling_pass(port):
    for statement in port.source.tree.body:
        if getattr(statement, "name", "") == "trips":
            port.edits.replace_statement(statement, ["def ?"])


@pytest.mark.parametrize("bug", [_failing_pass, _garbling_pass])
def test_a_bug_in_a_pass_costs_one_statement(tmp_path, monkeypatch, bug):
    monkeypatch.setattr(passes, "PASSES", (*passes.PASSES, bug))
    result = ms_port.convert(write_files(tmp_path, {"m.py": TRIPPING + "w = torch.ones(2)\n"}))
    [finding], [file] = result.failures, result.files
    assert (finding.code, finding.line) == ("MP602", 4)
    *_, comment, kept, _, last = file.content.decode().splitlines()
    assert comment.startswith("# ms-port: MP602 ms-port failed on this statement")
    assert (kept, last) == ("def trips(): ...", "w = ops.ones(2)")
    assert b"import torch" not in file.content


def test_a_bug_that_no_statement_explains_costs_the_file(refusal, monkeypatch):
    def bug(draft):
        if draft.facts.module == "m":
            raise KeyError("planted")

    monkeypatch.setattr(passes, "PASSES", (*passes.PASSES, bug))
    assert "failed on this file" in refusal(TRIPPING).message


def test_a_bug_in_a_notebook_names_its_cell(tmp_path, monkeypatch):
    monkeypatch.setattr(passes, "PASSES", (*passes.PASSES, _failing_pass))
    source = write_files(tmp_path, {"m.ipynb": notebook("%ls", TRIPPING)})
    [finding] = ms_port.convert(source).failures
    assert (finding.code, finding.cell, finding.cell_line) == ("MP602", 2, 4)


def test_a_bug_in_summarising(refusal, monkeypatch):
    def summarise(tree, book, real=file_port.summarise):
        for statement in tree.body:
            _fail_on(statement)
        return real(tree, book)

    monkeypatch.setattr(file_port, "summarise", summarise)
    finding = refusal(TRIPPING)
    assert (finding.code, finding.line, "planted" in finding.message) == ("MP602", 4, True)


def test_a_bug_in_a_stage_that_sees_the_whole_project(refusal, monkeypatch, tmp_path):
    def plan_training(context, read, debug, real=stages.plan_training):
        if any(name.endswith(":trips") for name in context.calls.functions):
            raise KeyError("planted")
        return real(context, read, debug)

    monkeypatch.setattr(stages, "plan_training", plan_training)
    finding = refusal(TRIPPING)
    assert (finding.code, finding.path) == ("MP602", "m.py")
    with pytest.raises(KeyError, match="planted"):
        ms_port.convert(tmp_path / "src", debug=True)

"""Bundles of the support package itself."""

import ast
import subprocess
import sys

import pytest

import ms_port
from ms_port.transpiler.bundle.package import build_support, names_provided, select, write_package
from ms_port.transpiler.bundle.placement import Placement
from ms_port.transpiler.bundle.sources import Sources
from ms_port.transpiler.rulebook.loading import load_rulebook
from ms_port.transpiler.rulebook.support_index import support_exports
from parity import ports
from parity.places import CHECKOUT
from parity.snippets import convert_files, write_files

MOST_LINES_FOR_DIGITS = 2500


@pytest.fixture(scope="module")
def everything():
    sources = Sources()
    names = [
        name for name, home in support_exports().items() if home or sources.is_namespace((name,))
    ]
    return select(load_rulebook(), names)


def test_every_exported_name_is_bundled_and_imports(everything, tmp_path):
    names = everything.offered()
    assert {"Cell", "init.normal_", "optim.lr_scheduler.StepLR"} <= set(names)
    script = f"import ms_support, operator\nresult = len(operator.attrgetter(*{names})(ms_support))"
    write_files(tmp_path / "ms_support", write_package(everything))
    lint = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select=F,E9"]
    linted = subprocess.run([*lint, "--target-version=py39", tmp_path], capture_output=True)
    assert linted.returncode == 0, linted.stdout.decode()
    assert ports.run_script(write_files(tmp_path, {"main.py": script}) / "main.py") == len(names)
    assert names_provided(tmp_path / "ms_support") == set(names)


def test_every_mark_names_definitions_that_exist(everything):
    extras = [extra for definition in everything.definitions for extra in definition.extras]
    assert extras and set(extras) == everything.sources.extras_taken
    names = {symbol.name for symbol in everything.symbols()}
    assert {name for extra in extras for name in extra.triggers} <= names
    assert b"Bundled only" not in b"".join(write_package(everything).values())


def test_no_adapter_has_an_undefined_name():
    book = load_rulebook()
    selection = select(book, [book.adapter_name(r) for r in book.rules.values() if r.signature])
    for definition in selection.definitions:
        resolved = {use.reference for use in selection.sources.uses(definition)}
        names = {each.parts[0] for each in definition.references if each not in resolved}
        assert definition.module.path != ("adapters",) or not names, definition.names


def test_a_class_has_the_same_name_in_every_bundle(everything):
    """Checkpoints name classes, so two of one name must not meet in a file."""
    trees = map(ast.parse, write_package(everything).values())
    bundled = [node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef)]
    nodes = (definition.node for definition in everything.definitions)
    assert sorted(bundled) == sorted(node.name for node in nodes if isinstance(node, ast.ClassDef))


def test_code_that_reads_and_writes_stays_out_of_the_files_that_checkpoints_may_name(everything):
    for file, definitions in Placement(everything).files().items():
        if file[:1] and file[0] in "core tensors math random training init nn".split():
            subjects = {definition.module.path[0] for definition in definitions}
            assert not subjects & {"checkpoints", "distributed", "hub"}, file


def test_the_digits_example_pays_only_for_what_it_uses():
    support = ms_port.convert(CHECKOUT / "examples/digits", jobs=1).support
    lines = {name: content.count(b"\n") for name, content in support.items()}
    assert sum(lines.values()) <= MOST_LINES_FOR_DIGITS, lines


def test_a_port_gets_the_members_of_a_namespace_that_it_names():
    named = convert_files({"a.py": "from torch import optim\noptim.SGD(p, lr=1)\n"}).support
    assert b"class SGD" in named["ms_support/optim.py"]
    assert b"class Adam" not in named["ms_support/optim.py"]
    chosen = convert_files({"a.py": "from torch import optim\ngetattr(optim, name)(p)\n"}).support
    assert b"class Adam(" in b"".join(chosen.values())


@pytest.mark.parametrize(("release", "is_refused"), [("2.7.1.post1", True), ("2.10.0rc1", False)])
def test_an_old_mindspore_is_told_the_release_that_the_port_needs(release, is_refused, tmp_path):
    files = build_support(load_rulebook(), ["unsupported_error"])
    write_files(tmp_path / "ms_support", files)
    write_files(tmp_path, {"mindspore.py": f"__version__ = {release!r}"})
    command = [sys.executable, "-c", "import ms_support"]
    errors = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    message = f"ImportError: this port needs MindSpore 2.9 or later, and this is {release}\n"
    assert errors.endswith(message) == is_refused

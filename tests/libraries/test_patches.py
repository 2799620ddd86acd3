"""What rule files say of a library."""

import json
from importlib.metadata import version

import pytest

from ms_port.transpiler.libraries.choosing import Chooser
from ms_port.transpiler.libraries.knowledge import Knowledge, Patch
from ms_port.transpiler.libraries.patching import apply_patches
from ms_port.transpiler.options import Options
from ms_port.transpiler.pipeline.library_source import LibrarySource
from ms_port.transpiler.rulebook.loading import load_rulebook

WITH = ("--with", "blocks")
MODULE = '''"""About."""
from __future__ import annotations
try:
    from absent import LIMIT
except ImportError:
    LIMIT = 1
class Box:
\t@staticmethod
\tdef size(
\t\tscale=1,
\t):
\t\t"""Its size."""
\t\treturn LIMIT * scale'''


def size_after(*patches, newline="\n"):
    knowledge = Knowledge(
        patches=[Patch(f"kit{name}", *rest, "a reason") for name, *rest in patches]
    )
    source = MODULE.replace("\n", newline).encode()
    files, missing = apply_patches(knowledge, ["kit.py"], lambda path: source)
    assert missing == []
    exec(files["kit.py"].content, names := {})
    return names["Box"].size(), names["Box"].size.__doc__


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("patches", "result"),
    [
        ([(".Box.size", "returns", "return 7")], (7, "Its size.")),
        ([(".Box.size", "prepend", "scale = 3")], (3, "Its size.")),
        ([(".Box.size", "replace", "def size():\n    return 4")], (4, None)),
        ([(".LIMIT", "replace", "LIMIT = 5")], (5, "Its size.")),
        ([("", "append", "LIMIT = 6"), ("", "prepend", "LIMIT = 0")], (6, "Its size.")),
        ([(".Box", "append", "size = lambda: 8")], (8, None)),
        (
            [(".Box.size", "returns", "return 1"), (".Box.size", "returns", "return 2")],
            (2, "Its size."),
        ),
        (
            [(".Box.size", "returns", "return scale"), (".Box.size", "prepend", "scale = 9")],
            (9, "Its size."),
        ),
        (
            [("", "replace", "class Box:\n    size = lambda: 0"), (".LIMIT", "replace", "1 / 0")],
            (0, None),
        ),
    ],
)
def test_actions(patches, result, newline):
    assert size_after(*patches, newline=newline) == result


def test_a_patch_is_converted_and_findings_keep_their_installed_lines(site):
    site.rules("""
        [[patch]]
        name = "blocks.layers.doubled"
        why = "it shows why"
        prepend = "x = torch.sigmoid(x)\\nx = ms_support.call_std(x)"
    """)
    site.convert(*WITH)
    port = site.read("src_ms/blocks/layers.py")
    assert "# Changed by ms-port: it shows why\n    x = ops.sigmoid(x)\n" in port
    assert "call_std" in site.read("src_ms/ms_support/__init__.py")
    [library] = json.loads(site.run("check", "src", *WITH, "--format", "json").stdout)["libraries"]
    assert [finding["line"] for finding in library["findings"]] == [23]


def test_another_version_is_tried_with_a_warning(site):
    site.rules("""
        versions = [">=2,<3", "==4.1"]
        leave_out = ["blocks/*.json", "blocks/layers.py", "!*.py"]
        [[patch]]
        name = ["blocks.layers.gone", "blocks.gone.too"]
        why = "for a later version"
        returns = "1"
        [[patch]]
        name = "blocks.layers.also_gone"
        versions = ">=2"
        why = "not tried"
        returns = "1"
        [[patch]]
        name = "blocks.layers.exported"
        why = "never run"
        harmless = ["MP101"]
    """)
    output = site.convert(*WITH)
    assert "2 files, no finding" in output
    assert "ms-port knows blocks >=2,<3 or ==4.1, not 1.0" in output
    assert "do not fit blocks 1.0: blocks.gone.too, blocks.layers.gone." in output
    assert not (site.root / "src_ms/blocks/names.json").exists()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('versions = "two"', "'two' is no range of versions"),
        ("leave_out = 1", "`leave_out` must be a string or a list"),
        ("patches = []", "unknown key 'patches'"),
        ("[patch]", "write [[patch]]"),
        ('[[patch]]\nname = "other.f"', "[patch 1] `name` must be a dotted name that starts with"),
        ('[[patch]]\nname = "blocks.f"\nreturns = "1"', "needs `why`"),
        ('[[patch]]\nname = "blocks.f"\nwhy = ""', "needs exactly one of"),
        ('[[patch]]\nname = "blocks.f"\nwhy = ""\nreplace = "def"', "`replace` is not Python"),
        ('[[patch]]\nname = "blocks.f"\nwhy = ""\nharmless = "MP1"', "unknown code 'MP1'"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(site, text, said):
    site.rules(text)
    output = site.convert(*WITH, status=2)
    assert "library.toml" in output and said in output


@pytest.mark.parametrize("name", ["einops", "einx", "timm", "torchvision"])
def test_our_patches_fit_the_installed_version(name):
    library = Chooser(Options(), load_rulebook()).installed.imported_as(name)
    source = LibrarySource(library, ())
    assert source.knowledge.covers(version(name)) and source.unapplied_patches == []


def test_a_copy_of_another_library_takes_its_patches(site):
    site.install("bundle", {"__init__.py": "import torch", "inner.py": "def size():\n    return 1"})
    site.rules('[[patch]]\nname = "blocks.size"\nwhy = "a reason"\nreturns = "77"')
    site.write("more.toml", 'version = 1\nlibrary = "bundle"\ncopies = {"bundle.inner" = "blocks"}')
    site.write("pyproject.toml", '[tool.ms-port]\nrules = ["library.toml", "more.toml"]')
    site.convert("--with", "bundle")
    assert "return 77" in site.read("src_ms/bundle/inner.py")

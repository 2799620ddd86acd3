"""What a person has ported in the port on disk no longer counts as work, and nothing else does."""

import re
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from ms_port import convert, write_tree
from ms_port.transpiler.output.merging import BASES
from ms_port.transpiler.report.progress import files_on_disk
from parity.notebooks import notebook
from parity.snippets import write_files

SOURCE = """\
import timm
import torch

def first(x):
    return torch.odd(x)

def second(x):
    return torch.odd(x + 2)

def third():
    return torch.ones(2, 2).lu(pivot=False)
"""
FIRST, SECOND = (rf"ms_support.unsupported\(.torch.odd.\)\({a}\)" for a in ("x", r"x \+ 2"))


class Port:
    def __init__(self, folder, files):
        self.source, self.folder = write_files(folder / "src", files), folder / "src_ms"
        write_tree(convert(self.source, jobs=1), self.folder)

    def edit(self, pattern, new, name="main.py"):
        text, count = re.subn(pattern, new, (self.folder / name).read_text(), count=1)
        assert count, text
        (self.folder / name).write_text(text)

    def done(self):
        conversion = convert(self.source, jobs=1)
        files = files_on_disk(conversion.files + conversion.other_files, self.folder)
        return sorted((f.code, f.cell or f.line) for file in files.values() for f in file.done)


@pytest.fixture
def port(tmp_path):
    return Port(tmp_path, {"main.py": SOURCE})


@pytest.mark.parametrize(
    ("pattern", "new", "done"),
    [
        (SECOND, "x", [("MP101", 8)]),
        (rf"# ms-port: MP101.*\n.*{FIRST}", "return x", [("MP101", 5)]),
        (r"# ms-port: MP101.*", "", []),  # it still raises
        (r"\(x \+ 2\)", "(x + 3)", []),
        (r"(?s)(def first.*?\n\n)(.*)", r"\2\n\1", []),  # only moved
        ("import timm", "import mindcv", [("MP103", 1)]),
        (r"# ms-port: MP201.*", "", [("MP201", 11)]),
        (r"\(2, 2\)", "(3, 3)", []),  # the warning still stands
    ],
)
def test_a_place_is_done_when_its_mark_is_gone(port, pattern, new, done):
    port.edit(pattern, new)
    assert port.done() == done


def test_a_place_that_the_port_never_had_is_not_done(port):
    port.edit(FIRST, "x")
    (port.source / "main.py").write_text(f"import einops\n{SOURCE}\ntorch.odd(3)\n")
    assert port.done() == [("MP101", 6)]


def test_without_the_text_that_was_edited_only_a_replaced_call_counts(port):
    port.edit(FIRST, "x")
    port.edit(r"# ms-port: MP201.*", "")
    (port.folder / ".ms-port.json").unlink()
    shutil.rmtree(port.folder / BASES)
    assert port.done() == [("MP101", 5)]


def test_notebooks_requirements_and_files_that_were_only_copied(tmp_path):
    files = {
        "a.ipynb": notebook("import torch", "torch.odd(1)", "torch.odd(2)"),
        "requirements.txt": "numpy\ntorch\ntorchvision\n",
        "broken.py": "import torch\ndef (:\n",
    }
    port = Port(tmp_path, files)
    port.edit(r"ms_support.unsupported\([^)]*\)\(2\)", "2", "a.ipynb")
    port.edit("torch\n", "mindspore\n", "requirements.txt")
    port.edit(r"def \(:", "pass", "broken.py")
    assert port.done() == [("MP101", 3), ("MP607", 2)]
    port.edit("import torch", "import mindspore", "broken.py")
    assert ("MP601", 2) in port.done()


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(chosen=st.sets(st.integers(2, 9)), keeps_comments=st.booleans())
def test_exactly_the_calls_that_were_replaced_are_done(tmp_path_factory, chosen, keeps_comments):
    text = "import torch\n" + "".join(f"x = torch.odd({line})\n" for line in range(2, 10))
    port = Port(tmp_path_factory.mktemp("port"), {"main.py": text})
    for line in chosen:
        comment = "" if keeps_comments else r"#.*\n"
        port.edit(rf"{comment}x = ms_support.*\({line}\)", f"x = {line}")
    assert port.done() == [("MP101", line) for line in sorted(chosen)]


@pytest.mark.parametrize("command", ["check", "convert"])
def test_the_report_counts_what_is_left_in_the_port(port, command, blank_page, write_report):
    port.edit(FIRST, "by_hand(x)")
    page = blank_page
    page.goto(write_report(command, port.source, "--device", "cpu"))
    expect(page.locator("h1:visible")).to_have_text("3 places in 1 file need a person")
    expect(page.locator(".lead")).to_contain_text("At 2 places the port raises an error")
    page.click("text=1 of 4 places")
    page.click("#work li:visible a")
    expect(page.locator(".finding[aria-current]")).to_contain_text("Ported by hand")
    expect(page.locator(".new", has_text="by_hand(x)")).to_be_visible()
    expect(page.locator("#file-status")).to_have_text("3 findings")

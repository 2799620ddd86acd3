"""The project as users get it: the wheel, the example, and docs that agree with the rules."""

import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from ms_port.transpiler.report.reference_pages import pages
from ms_port.transpiler.rulebook.loading import load_rulebook
from parity import ports

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    ignored = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "tests", "docs")
    checkout = shutil.copytree(ROOT, folder / "checkout", ignore=ignored)
    build = "import sys; from setuptools import build_meta; build_meta.build_wheel(sys.argv[1])"
    subprocess.run(
        [sys.executable, "-c", build, folder], cwd=checkout, check=True, capture_output=True
    )
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as archive:
        yield archive


def test_the_wheel_holds_one_package_with_all_of_its_files(wheel):
    names = {name for name in wheel.namelist() if ".dist-info/" not in name}
    sources = [ROOT / "cli.py", ROOT / "__init__.py", ROOT / "py.typed"]
    sources += [path for folder in ("rules", "transpiler") for path in (ROOT / folder).rglob("*")]
    files = (path for path in sources if path.is_file() and "__pycache__" not in path.parts)
    assert names == {f"ms_port/{path.relative_to(ROOT).as_posix()}" for path in files}


def test_the_wheel_converts_and_reports_with_no_framework(wheel, tmp_path):
    wheel.extractall(tmp_path)
    program = """
import os, sys
sys.modules.update(dict.fromkeys(["torch", "mindspore", "numpy"]))
from ms_port import cli
assert cli.__file__.startswith(os.getcwd())
cli.main()
"""
    options = ["convert", ROOT / "examples/digits", "--out", "port", "--report", "port.html"]
    subprocess.run([sys.executable, "-c", program, *options], cwd=tmp_path, check=True)
    assert "def construct" in (tmp_path / "port/model.py").read_text()
    assert "model.py" in (tmp_path / "port.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("mode", ports.MODES)
def test_the_example_learns(mode, tmp_path):
    assert not ports.port_folder(ROOT / "examples/digits", tmp_path).findings
    assert ports.run_script(tmp_path / "train.py", mode) > 0.9


def test_the_readme_shows_the_examples_real_port(tmp_path):
    ports.port_folder(ROOT / "examples/digits", tmp_path)
    (diff,) = re.findall(r"```diff\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    for sign, path in (("-", ROOT / "examples/digits"), ("+", tmp_path)):
        side = "\n".join(line[1:] for line in diff.splitlines() if line[:1] in (sign, " ", ""))
        assert side in (path / "model.py").read_text()


def test_generated_pages_are_current():
    for name, text in pages(load_rulebook()).items():
        is_current = (ROOT / "docs" / name).read_text(encoding="utf-8") == text
        assert is_current, "run: python -m ms_port.transpiler.report.reference_pages docs"


def test_links_between_pages_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        links = re.findall(r"\]\(([\w/.-]*)(?:#([\w-]+))?\)", prose_of(page))
        for name, section in links:
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name}: {name}"
            assert not section or section in sections_of(target), f"{page.name}: {name}#{section}"


def prose_of(page):
    return re.sub(r"```.*?```|`[^`\n]*\]\([^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)


def sections_of(page):
    titles = re.findall(r"^#+ (.+)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}

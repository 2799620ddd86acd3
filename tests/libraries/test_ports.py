"""What a port holds of its libraries, and what the project's own files learn from them."""

import json
import shutil

import pytest

from ms_port.transpiler.pipeline import libraries

WITH = ("--with", "blocks")
MODEL = """
from blocks import Block, doubled, shifted


class Net(Block):
    def forward(self, x):
        return {}(super().forward(x))
"""
TRAINING = """
import torch
import blocks

model = blocks.Block()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for step in range(2):
    loss = model(torch.ones(1, 2)).sum()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
"""


def test_a_library_keeps_its_name_data_licence_and_metadata(site):
    (site.root / "site/blocks/fast.so").write_bytes(b"\0libtorch_cpu.so\0")
    (site.root / "site/blocks/plain.so").write_bytes(b"\0libm.so\0")
    output = site.convert(*WITH)
    port = site.root / "src_ms"
    paths = {
        path.relative_to(port).as_posix() for path in port.glob("blocks*/**/*") if path.is_file()
    }
    assert paths == {
        *(f"blocks/{name}" for name in ("__init__.py", "layers.py", "names.json", "plain.so")),
        *(f"blocks-1.0.dist-info/{name}" for name in ("METADATA", "licenses/LICENSE")),
    }
    assert list(port.rglob("ms_support")) == [port / "ms_support"]
    assert "the port needs: pip install pyyaml\n" in output


def test_the_project_sees_a_librarys_types(site):
    site.write("src/main.py", MODEL.format("doubled") + "\nBlock().eval()\n")
    assert "Nothing in your code needs a person" in site.convert(*WITH)
    port = site.read("src_ms/main.py")
    assert "super().construct(x)" in port and "Block().set_train(False)" in port


def test_a_model_is_warned_of_a_function_that_no_model_of_the_library_calls(site):
    site.write("src/main.py", MODEL.format("shifted"))
    assert "main.py:6:16: MP203 the library's `shifted`" in site.convert(*WITH)
    assert "MP203" not in site.convert(*WITH, "--mode", "pynative")


def test_training_stays_compiled_unless_the_program_has_a_library_take_gradients(site):
    trainer = "class Trainer:\n    def fit(self, loss):\n        self._step(loss)\n"
    site.write(
        "site/blocks/fit.py", f"{trainer}    def _step(self, loss):\n        loss.backward()"
    )
    site.write("src/main.py", TRAINING)
    assert "Gradients use value_and_grad" in site.convert(*WITH)
    site.write("src/main.py", f"{TRAINING}from blocks.fit import Trainer\nTrainer()")
    assert "`Trainer` takes gradients too" in site.convert(*WITH)
    site.write("src/main.py", "from blocks.fit import Trainer\nclass Own(Trainer): pass\nOwn()")
    site.convert(*WITH)
    assert "set_up(tape=True)" in site.read("src_ms/main.py")


def test_a_librarys_findings_are_kept_apart(site):
    assert "With blocks 1.0: 2 files, 1 finding (stops the port: 1)." in site.convert(*WITH)
    assert site.run("check", "src", *WITH).stdout == ""
    found = json.loads(site.run("check", "src", *WITH, "--format", "json").stdout)
    [library] = found["libraries"]
    assert found["findings"] == [] and (library["name"], library["version"]) == ("blocks", "1.0")
    assert [(f["path"], f["line"], f["code"]) for f in library["findings"]] == [
        ("blocks/layers.py", 23, "MP101")
    ]


def test_a_library_is_converted_once_for_all_projects_until_it_changes(site, monkeypatch):
    converted, real = [], libraries.Libraries._convert
    monkeypatch.setattr(
        libraries.Libraries, "_convert", lambda *args: converted.append(1) or real(*args)
    )
    site.convert(*WITH)
    site.write("other/train.py", f"{TRAINING}torch.manual_seed(0)\nmodel.linear.in_features")
    site.run("convert", "other", *WITH)
    site.run("check", "other", *WITH)
    assert len(converted) == 1
    site.run("check", "other", *WITH, "--no-cache")
    site.write("site/blocks/__init__.py", "from .layers import Block")
    assert "1 file updated" in site.convert(*WITH)
    for path in (site.root / "cache/libraries").iterdir():
        path.write_bytes(path.read_bytes()[:-9])
    assert "no file changed" in site.convert(*WITH)
    assert len(converted) == 4
    site.run("convert", "other", *WITH)
    assert site.read("other_ms/blocks/layers.py") == site.read("src_ms/blocks/layers.py")


def test_libraries_that_were_not_committed_are_rebuilt_and_an_upgrade_replaces_them(site):
    site.convert(*WITH)
    site.write("src_ms/main.py", site.read("src_ms/main.py") + "# edited\n")
    shutil.rmtree("src_ms/blocks")
    assert "3 files added" in site.convert(*WITH)
    assert site.read("src_ms/main.py").endswith("# edited\n")
    for name in ("blocks", "blocks-1.0.dist-info"):
        shutil.rmtree(site.root / "site" / name)
    site.install("blocks", {"__init__.py": "Block = list"}, "2.0")
    site.convert(*WITH)
    assert json.loads(site.read("src_ms/.ms-port.json"))["libraries"] == {"blocks": "2.0"}
    assert sorted(path.name for path in site.root.glob("src_ms/blocks*/*")) == [
        "METADATA",
        "__init__.py",
        "licenses",
    ]


def test_an_edit_to_a_library_is_kept(site):
    site.convert(*WITH)
    site.write("src_ms/blocks/__init__.py", "# mine")
    site.write("site/blocks/__init__.py", "# theirs")
    assert "its library now converts differently" in site.convert(*WITH)
    assert site.read("src_ms/blocks/__init__.py") == "# mine"


def test_a_part_of_the_source_is_converted_with_the_ports_libraries(site):
    site.write("src/other.py", "")
    site.convert(*WITH)
    part = ("convert", "src/main.py", "--out", "src_ms")
    assert "was converted with --with blocks" in site.run(*part, status=2).output
    assert "no file changed" in site.run(*part, *WITH).output


def test_a_library_overwrites_nothing_of_the_projects(site):
    site.write("src/blocks/names.json", "mine")
    assert "the project has blocks/names.json" in site.convert(*WITH, status=2)
    assert "--in-place" in site.convert(*WITH, "--in-place", status=2)


@pytest.mark.parametrize(
    ("files", "home"),
    [
        (["pkg/__init__.py", "pkg/a.py", "pyproject.toml"], "."),
        (["src/pkg/__init__.py", "src/pkg/a.py", "setup.cfg"], "src"),
        (["__init__.py", "a.py"], "ms_libraries"),
    ],
)
def test_libraries_and_the_support_package_are_top_level_in_any_layout(site, files, home):
    for name in files:
        site.write(f"project/{name}", MODEL.format("doubled") * name.endswith("a.py"))
    site.run("convert", "project", *WITH)
    folder = site.root / "project_ms" / home
    assert (folder / "blocks").is_dir() and (folder / "ms_support").is_dir()
    assert ("sys.path.insert(1, " in site.read(f"project_ms/{files[0]}")) == (
        home == "ms_libraries"
    )

"""What users stored with the first release still opens. See tests/fixtures/released."""

import json
import shutil
from pathlib import Path

import pytest

from ms_port.transpiler.bundle.package import select
from ms_port.transpiler.rulebook.loading import load_rulebook
from parity import ports
from parity.places import FIXTURES

RELEASED = FIXTURES / "released"
RUN_IT = """
import os, mine, train
here = os.path.dirname(train.__file__)
result = {"resume": train.resume(here), "predict": train.predict(here), "rates": mine.rates()}
"""


def stored(name):
    return json.loads((RELEASED / name).read_text())


@pytest.fixture
def project(project):
    shutil.copytree(RELEASED / "project", project.root, dirs_exist_ok=True)
    shutil.unpack_archive(RELEASED / "port.tar.xz", project.root, filter="data")
    return project


def assert_computes_what_it_did(port):
    (port / "run_it.py").write_text(RUN_IT)
    result = ports.run_script(port / "run_it.py")
    for name, expected in stored("results.json").items():
        assert result[name] == pytest.approx(expected, rel=1e-5, abs=1e-6), name


def assert_extends(new, old, path=""):
    """JSON may gain keys. Measured errors are rounding, so only their type counts."""
    if isinstance(old, dict):
        for key in old:
            assert_extends(new[key], old[key], f"{path}.{key}")
    elif isinstance(old, list):
        assert len(new) == len(old), path
        for pair in zip(new, old):
            assert_extends(*pair, path)
    elif isinstance(old, float) or path.endswith((".worst.name", ".versions.mindspore")):
        assert type(new) is type(old), path
    elif not path.endswith(".rounding"):
        assert new == old, path


def test_settings_rules_and_baseline(project):
    result = project.run("check")
    assert (result.exit_code, result.stdout) == (0, "")
    assert "2 in the baseline" in result.stderr
    project.write("baseline.json", '{"version": 1, "findings": []}')
    found = json.loads(project.run("check", "--format", "json").stdout)
    expected = stored("check.json")
    for finding in expected["findings"]:
        if finding["code"] == "MP101":  # its wording is ours, and the other's is the rule file's
            del finding["message"], finding["remedy"]
    assert_extends(found, expected)


@pytest.mark.parametrize("edited", [(), ("model.py", "train.py")], ids=["renewed", "kept"])
def test_checkpoints_and_kept_files_work_with_the_renewed_package(project, edited):
    for name in edited:
        project.write(f"port/{name}", project.read(f"port/{name}") + "# mine\n")
    output = project.run("convert").stdout
    assert ("Kept 2 files" in output) == bool(edited)
    assert "class Cell(" in project.read("port/ms_support/core.py")
    assert not Path("port/ms_support/functions").exists()
    assert "ms_support.cumsum(x, 0)" in project.read("port/unported.py")
    assert "no file changed" in project.run("convert").stdout
    assert_computes_what_it_did(project.root / "port")


def test_a_saved_model_keeps_a_class_that_the_source_no_longer_uses(project):
    project.write("src/model.py", project.read("src/model.py").replace(", nn.Softplus()", ""))
    project.run("convert")
    assert "class Softplus(" in project.read("port/ms_support/nn.py")
    Path("port/whole.pt").unlink()
    project.run("convert")
    assert "class Softplus(" not in project.read("port/ms_support/nn.py")


def test_an_edited_module_of_the_package_keeps_all_of_it(project):
    project.write("port/ms_support/cell.py", project.read("port/ms_support/cell.py") + "# mine\n")
    before = {path: data for path, data in project.files().items() if "ms_support" in path.parts}
    assert "cell.py: edited, but the port needs a newer one" in project.run("convert").stdout
    assert before == {p: data for p, data in project.files().items() if "ms_support" in p.parts}


def test_a_manifest_of_version_1(project):
    names = list(json.loads(project.read("port/.ms-port.json"))["files"])
    project.write("port/.ms-port.json", json.dumps({"version": 1, "files": names}))
    project.write("port/train.py", project.read("port/train.py") + "# mine\n")
    assert "train.py: differs" in project.run("convert").stdout
    assert project.read("port/train.py").endswith("# mine\n")
    assert json.loads(project.read("port/.ms-port.json"))["version"] > 1
    project.run("convert", "--force")
    assert "class Cell(" in project.read("port/ms_support/core.py")
    assert not Path("port/ms_support/functions").exists()


def test_a_port_that_was_made_in_place_is_renewed_with_its_next_file(project):
    Path("port/.ms-port.json").unlink()
    project.write("port/ms_support/own.py", "# mine\n")
    project.write("port/late.py", "import torch\nf = torch.einsum\n")
    project.git("add", ".")
    assert project.run("convert", "port/late.py", "--in-place").exit_code == 0
    assert not Path("port/ms_support/functions").exists()
    assert project.read("port/ms_support/own.py") == "# mine\n"
    assert_computes_what_it_did(project.root / "port")


def test_a_partly_ported_source_gets_one_new_package(project):
    Path("port/.ms-port.json").unlink()
    project.write("port/late.py", "import torch\nf = torch.einsum\n")
    output = project.run("convert", "port", "--out", "again").stdout
    assert "port/ms_support was not copied" in output
    assert not Path("again/ms_support/functions").exists()
    assert "class Adam(" in project.read("again/ms_support/optim/__init__.py")


def test_a_recording_replays_on_the_renewed_port(project):
    project.run("convert")
    replay = ["--replay", str(RELEASED / "net.recording"), "--port", "port", "--mode", "pynative"]
    result = project.run("verify", *replay, "--format", "json")
    assert result.exit_code == 0, result.output
    assert_extends(json.loads(result.stdout), stored("verify.json"))


def test_every_support_name_is_still_there():
    names = (RELEASED / "support_names.txt").read_text().split()
    assert set(names) - set(select(load_rulebook(), names).offered()) == set()

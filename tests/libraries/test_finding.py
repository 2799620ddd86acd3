"""Which libraries are found, and which of them need torch."""

import json
import subprocess
import sys

import pytest

import ms_port
from ms_port.transpiler.libraries.environment import search_folders


def converted(site, *arguments):
    site.convert(*arguments)
    return json.loads(site.read("src_ms/.ms-port.json")).get("libraries", {})


def test_a_missing_library_says_what_to_install_and_nothing_is_written(site):
    assert "pip install --no-deps absent" in site.convert("--with", "absent", status=2)
    assert not (site.root / "src_ms").exists()


@pytest.mark.parametrize("name", ["torch", "functorch", "mindspore", "json"])
def test_frameworks_and_the_standard_library_are_refused(site, name):
    assert f"{name} cannot be converted" in site.convert("--with", name, status=2)


def test_a_library_goes_by_its_import_name_or_its_distribution(site):
    site.install("vision_kit", {"__init__.py": "import torch"}, "2.1", distribution="kit_for_eyes")
    assert converted(site, "--with", "Kit-For-Eyes") == {"vision_kit": "2.1"}
    assert converted(site, "--with", "vision_kit") == {"vision_kit": "2.1"}


def test_all_follows_imports_and_takes_only_what_needs_torch(site):
    site.install(
        "top",
        {"__init__.py": "import plain\ndef f():\n    import blocks, extra"},
        requires=["torch"],
    )
    site.install("plain", {"__init__.py": "def f():\n    import torch"})
    site.install("extra", {"__init__.py": "import torch"})
    site.install("unused", {"__init__.py": "import torch"})
    site.write(
        "src/main.py",
        "import top\ntry:\n    import timm_that_is_absent\nexcept ImportError:\n    pass",
    )
    assert converted(site, "--with", "all").keys() == {"top", "blocks", "extra"}
    site.rules('without = ["extra"]', "top")
    assert converted(site, "--with", "all").keys() == {"top", "blocks"}
    assert not (site.root / "src_ms/extra").exists()


def test_what_a_library_requires_comes_with_it(site):
    site.install("top", {"__init__.py": "import blocks"}, requires=["blocks>=1"])
    assert converted(site, "--with", "top").keys() == {"top", "blocks"}


def test_all_leaves_torchvision_to_the_rules_where_they_suffice(site):
    site.write("src/main.py", "from torchvision import transforms\nt = transforms.ToTensor()")
    assert converted(site, "--with", "all") == {}


def test_the_projects_own_copy_wins(site):
    site.write("src/blocks/__init__.py", "Block = list")
    assert converted(site, "--with", "all") == {}
    assert "the project has its own blocks" in site.convert("--with", "blocks", status=2)


def test_each_installed_library_that_needs_torch_gets_the_remedy(site):
    site.install("indirect", {"__init__.py": ""}, requires=["blocks"])
    site.install("unlisted", {"__init__.py": "from . import a", "a.py": "from torch import nn"})
    optional = {"__init__.py": '"""\nimport torch\n"""', "bridge.py": "import torch"}
    site.install("optional", optional, requires=['torch; extra == "all"'])
    site.install("bridged", optional)
    imports = ["blocks", "indirect", "unlisted", "optional", "bridged.bridge", "kornia"]
    for number, name in enumerate(imports):
        site.write(f"src/m{number}.py", f"import {name}")
    lines = site.run("check", "src", status=1).stdout.splitlines()
    assert [line.split()[:3] for line in lines if "main" not in line] == [
        [f"src/m{number}.py:1:1:", "MP103", imports[number].partition(".")[0]]
        for number in (0, 1, 2, 4, 5)
    ]
    assert lines[0].endswith("convert it too, with `--with blocks`")


def test_nothing_of_a_library_or_its_environment_is_run(site):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "env"], check=True)
    [packages] = (site.root / "env").glob("lib/*/site-packages")
    mark = f"open({str(site.root / 'ran')!r}, 'w')"
    site.write("site/blocks/__init__.py", mark)
    site.write(packages / "sitecustomize.py", mark)
    site.write(packages / "more.pth", f"import os; {mark}\n{site.root / 'site'}\n")
    options = ms_port.Options(libraries=("blocks",), python="env/bin/python")
    assert [library.label for library in ms_port.convert("src", options).libraries] == [
        "blocks 1.0"
    ]
    assert not (site.root / "ran").exists()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VIRTUAL_ENV", str(site.root / "env"))
        assert search_folders(None, [])[-2:] == [packages, site.root / "site"]


@pytest.mark.parametrize(
    ("python", "said"), [("absent/python", "no such interpreter"), ("false", "did not answer")]
)
def test_a_wrong_interpreter_is_named(site, python, said):
    output = site.convert("--with", "blocks", "--python", python, status=2)
    assert python in output and said in output


def test_a_checkout_or_a_single_file_needs_no_metadata(site):
    site.write("checkout/LICENSE.txt", "Terms")
    site.write("checkout/kit/__init__.py", "import torch")
    site.write("checkout/lone.py", "import torch\nx = torch.ones(1)")
    site.write(
        "pyproject.toml", '[tool.ms-port]\nwith = ["kit", "lone"]\nlibrary-path = ["checkout"]'
    )
    conversion = ms_port.convert("src", ms_port.transpiler.settings.find_settings([]).options())
    ms_port.write_tree(conversion, "port")
    assert site.read("port/kit/LICENSE.txt") == "Terms"
    assert "ops.ones" in site.read("port/lone.py")


def test_a_package_brings_those_of_its_distribution_that_it_imports(site):
    site.install("trainer", {"__init__.py": "import trainer_core"})
    site.write("site/trainer_core/__init__.py", "import torch")
    site.write("site/examples/__init__.py", "import torch")
    site.write("site/trainer-1.0.dist-info/top_level.txt", "trainer\ntrainer_core\nexamples")
    assert converted(site, "--with", "trainer").keys() == {"trainer", "trainer_core"}

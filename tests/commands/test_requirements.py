"""A list of what to install gets a finding on each line that names torch."""

import pytest

from parity.snippets import convert_files

# The lines that must be found are marked.
FILES = {
    "requirements-dev.txt": """
        numpy  # for torch
        # torch
        torch>=2.0,<3 ; python_version > "3.8"  # here
        TorchVision  # here
        --extra-index-url https://download.pytorch.org/whl/cu118
        https://example.com/whl/torch-2.1.0-cp311-linux_x86_64.whl  # here
        pytorch_lightning[extra] == 2.0  # here
    """,
    "requirements/gpu.txt": "torchaudio @ file:///a  # here",
    "pyproject.toml": """
        [project]
        keywords = ["torch"]
        dependencies = [
            "numpy",
            "torch>=2",  # here
        ]
        [project.optional-dependencies]
        vision = ['torchvision']  # here
        [tool.poetry.group.dev.dependencies]
        torch = { version = "2.1", source = "pytorch" }  # here
        [[tool.mypy.overrides]]
        module = ["torch"]
    """,
    "indented/pyproject.toml": """
        [project]
          name = "torch"
          "dependencies" = [
            "torch",  # here
          ]
          keywords = ["torch"]
          optional-dependencies.torch = ["numpy"]
        [tool]
        poetry.dependencies = { "torchvision" = { source = "pytorch" } }  # here
    """,
    "conda/requirements.txt": "pytorch=1.4=py37_0  # here",
    "conda.yaml": """
        channels: [pytorch]
        "dependencies": [numpy, pytorch 2.1]  # here
    """,
    "setup.py": """
        BASE_DEPS = ["numpy", "torch"]  # here
        setup(
            name="torch-things",
            keywords=["torch"],
            install_requires=BASE_DEPS + [f"torchaudio>={oldest}"],  # here
            extras_require={"vision": ["torchvision"]},  # here
        )
    """,
    "setup.cfg": """
        [metadata]
        keywords = torch
        [options]
        install_requires =
            torch >= 2  # here
        [options.extras_require]
        vision = torchvision  # here
        [isort]
        known_third_party = torch
    """,
    "environment.yml": """
        name: torch
        channels:
          - pytorch
        dependencies:
          - pytorch::pytorch=2.1  # here
          - pip:
            - torchvision==0.16  # here
    """,
    "Pipfile": """
        [[source]]
        name = "pytorch"
        [packages]
        torch = {version = "*", index = "pytorch"}  # here
    """,
    "notes.txt": "torch",
}


@pytest.mark.parametrize("name", FILES)
def test_the_lines_that_name_torch(name):
    lines = enumerate(FILES[name].strip().splitlines(), 1)
    expected = [(name, number, "MP607") for number, line in lines if line.endswith("# here")]
    findings = convert_files({"a.py": "", name: FILES[name]}).findings
    assert [(finding.path, finding.line, finding.code) for finding in findings] == expected


@pytest.mark.parametrize("name", ["pyproject.toml", "setup.cfg", "environment.yml"])
def test_a_list_that_cannot_be_read_says_so_if_it_names_torch(name):
    [finding] = convert_files({"a.py": "", name: 'a: [\n"torch"'}).findings
    assert (finding.line, finding.column) == (2, 2)
    assert "could not be read" in finding.message
    assert convert_files({"a.py": "", name: 'a: [\n"numpy"'}).findings == []


def test_a_list_that_powershell_wrote():
    files = {"a.py": "", "requirements.txt": "numpy\r\ntorch==2.1\r\n".encode("utf-16")}
    [finding] = convert_files(files).findings
    assert (finding.line, finding.remedy) == (2, "install mindspore 2.10 instead")


def test_only_a_check_that_covers_the_file_reports_it(project):
    project.write("src/a.py", "import torch")
    project.write("requirements.txt", "torch\ntorchvision  # ms-port: ignore[MP607]")
    assert project.codes() == project.codes("requirements.txt") == ["MP607"]
    assert project.codes("src/a.py") == project.codes("src") == []
    assert project.codes("--baseline", "known.json", "--update-baseline") == []
    assert project.run("convert", ".", "--out", "../port").exit_code == 0
    assert project.read("../port/requirements.txt") == project.read("requirements.txt")

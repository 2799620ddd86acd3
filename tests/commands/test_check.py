import json
import subprocess
import sys

import pytest

UNKNOWN = "import torch\n\ny = torch.no_such_function(1)\n"
MIXED = """
    import einops
    import torch

    class Net(torch.nn.Module):
        def forward(self, x):
            import os
            return torch.no_such_function(x)
"""


def test_prints_original_positions_and_writes_nothing(project):
    project.write(
        "src/a.py", 'import torch\nimport torch.nn\nx = ["é", torch.no_such_function(1)]\n'
    )
    before = project.files()
    result = project.run("check", "src")
    assert result.exit_code == 1
    assert result.stdout.startswith("src/a.py:3:11: MP101 torch.no_such_function has no")
    assert project.files() == before


def test_clean_code_passes(project):
    project.write("a.py", "import torch\nx = torch.ones(2)\n")
    assert project.codes() == []


@pytest.mark.parametrize(
    ("arguments", "codes"),
    [
        ([], ["MP103", "MP401", "MP101"]),
        (["--select", "MP1"], ["MP103", "MP101"]),
        (["--ignore", "mp101,MP4"], ["MP103"]),
        (["--select", "MP101", "--ignore", "MP1"], ["MP101"]),
        (["--mode", "pynative"], ["MP103", "MP101"]),
    ],
)
def test_select_and_ignore(project, arguments, codes):
    project.write("a.py", MIXED)
    assert project.codes(*arguments) == codes


def test_refuses_what_it_cannot_check(project):
    project.write("a.py", UNKNOWN)
    project.write("notes/a.txt", "")
    assert "unknown code 'MP199'" in project.refusal("check", "--select", "MP199")
    assert "is a Python file" in project.refusal("check", "--report", "a.py")
    assert "no Python file" in project.refusal("check", "notes")
    assert "no Python file" in project.refusal("check", "notes/a.txt")


def test_a_broken_file_is_a_finding(project):
    project.write("a.py", "def f(:\n")
    (project.root / "b.py").write_bytes(b"x = '\xff'\n")
    assert project.codes("--report", "report.html") == ["MP601", "MP601"]


def test_machine_formats(project):
    project.write("a b,c.py", UNKNOWN)

    def output(name):
        return project.run("check", "--format", name).stdout

    stored = json.loads(output("json"))
    assert stored["version"] == 1
    assert [(f["path"], f["line"], f["column"], f["severity"]) for f in stored["findings"]] == [
        ("a b,c.py", 3, 5, "error")
    ]
    sarif = json.loads(output("sarif"))
    [run] = sarif["runs"]
    [result] = run["results"]
    assert sarif["version"] == "2.1.0"
    assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"] == "MP101"
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "a%20b%2Cc.py"},
        "region": {"startLine": 3, "startColumn": 5},
    }
    assert output("github").startswith("::error file=a b%2Cc.py,line=3,col=5,title=ms-port MP101::")


def write_package(project):
    project.write("pkg/__init__.py", "")
    project.write("pkg/base.py", "from torch import nn\n\nclass Base(nn.Module):\n    pass\n")
    project.write("pkg/helpers.py", "def helper(x):\n    import os\n    return x\n")
    project.write(
        "pkg/models/net.py",
        """
        from pkg.base import Base
        from pkg.helpers import helper

        class Net(Base):
            def forward(self, x):
                return helper(x)
        """,
    )


def test_one_file_agrees_with_the_whole_tree(project):
    write_package(project)
    whole = project.run("check", ".").stdout
    assert whole.startswith("pkg/helpers.py:2:5: MP401")  # only net.py shows that it is compiled
    assert project.run("check", "pkg/helpers.py").stdout == whole
    assert project.codes("pkg/models/net.py") == project.codes("pkg/models") == []


def test_a_port_inside_the_project_is_left_out(project):
    project.write("src/a.py", MIXED)
    before = project.codes()
    project.run("convert", "src")
    assert project.codes() == before
    assert project.codes("--force-exclude", "src_ms/a.py") == []


def test_imports_no_framework(project):
    project.write("a.py", UNKNOWN)
    script = (
        "import sys; from ms_port.cli import main\n"
        "for command in 'check', 'convert':\n"
        "    try: main([command, 'a.py', '--report', 'report.html'])\n"
        "    except SystemExit: print('loaded', {'torch', 'mindspore', 'numpy'} & set(sys.modules))"
    )
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert output.count("loaded set()") == 2


def test_baseline_survives_moved_lines_and_stops_new_findings(project):
    project.write("a.py", UNKNOWN)
    project.settings('baseline = "known.json"')
    assert "--update-baseline" in project.refusal("check")
    assert project.codes("--update-baseline") == []
    moved = "import torch\n\n\ndef f():\n    y = torch.no_such_function(1)\n"
    project.write("a.py", moved)
    assert project.codes() == []
    project.write("a.py", f"{moved}    y = torch.no_such_function(1)\n")
    assert project.run("check").stdout.startswith("a.py:6:9: MP101")


def test_updating_part_of_a_baseline_keeps_the_rest(project, monkeypatch):
    for name in ("a.py", "gone.py", "sub/b.py"):
        project.write(name, UNKNOWN)
    project.codes("--baseline", "known.json", "--update-baseline")
    (project.root / "gone.py").unlink()
    project.write("a.py", "")
    project.codes("a.py", "--baseline", "known.json", "--update-baseline")
    assert [f["path"] for f in json.loads(project.read("known.json"))["findings"]] == ["sub/b.py"]
    monkeypatch.chdir("sub")
    assert project.codes("b.py", "--baseline", "../known.json") == []


@pytest.mark.parametrize(
    ("text", "complaint"),
    [("[", "not an ms-port baseline"), ("[]", "not an ms-port"), ('{"version": 2}', "version 2")],
)
def test_a_bad_baseline_is_refused_and_kept(project, text, complaint):
    project.write("a.py", UNKNOWN)
    project.write("known.json", text)
    assert complaint in project.refusal("check", "--baseline", "known.json", "--update-baseline")
    assert project.read("known.json") == text


def test_the_cache_follows_other_files_and_survives_damage(project, tmp_path):
    write_package(project)
    assert project.codes("pkg/helpers.py") == ["MP401"]
    [stored] = (tmp_path / "cache").iterdir()
    stored.write_bytes(stored.read_bytes().replace(b"forward", b"forwarb"))
    assert project.codes("pkg/helpers.py") == ["MP401"]
    project.write("pkg/models/net.py", "")
    assert project.codes("pkg/helpers.py") == []


def test_works_without_a_cache(project, tmp_path):
    project.write("a.py", UNKNOWN)
    assert project.codes("--no-cache") == ["MP101"]
    assert not (tmp_path / "cache").exists()
    (tmp_path / "cache").write_text("a file, so no folder can be made here")
    assert project.codes() == ["MP101"]


def test_code_hosts_get_paths_from_the_top_of_the_repository(project, monkeypatch):
    project.write("src/deep/a.py", "import torch\ntorch.nope(1)\n")
    monkeypatch.chdir("src/deep")
    assert project.run("check", ".").stdout.startswith("a.py:2:1")
    assert "file=src/deep/a.py," in project.run("check", ".", "--format", "github").stdout
    assert '"uri": "src/deep/a.py"' in project.run("check", ".", "--format", "sarif").stdout

import pytest

CODE = "import torch\nx = torch.no_such_function(torch.cat([a, b]))\n"


def test_settings_choose_source_output_and_excludes(project):
    project.settings('source = "src"\noutput = "port"\nexclude = ["src/old/", "*_test.py"]')
    for name in ("src/a.py", "src/old/b.py", "src/deep/c_test.py", "tools/d.py"):
        project.write(name, CODE)
    assert project.codes() == ["MP101"]
    assert project.run("convert").exit_code == 0
    ported = {path.name for path in (project.root / "port").iterdir()}
    assert ported == {".ms-port", ".ms-port.json", "a.py", "ms_support"}
    left_out = ("src/old/b.py", "tools/d.py", "port/a.py")
    assert project.codes("--force-exclude", *left_out) == []
    assert project.codes(*left_out[:2]) == ["MP101", "MP101"]


def test_the_command_line_wins(project):
    project.settings('mode = "pynative"\nignore = ["MP101"]\ndevices = ["cpu"]')
    project.write(
        "a.py",
        """
        import torch

        class Net(torch.nn.Module):
            def forward(self, x):
                import os
                return torch.no_such_function(x)

        y = torch.lgamma(torch.ones(2))
        """,
    )
    assert project.codes() == []
    assert project.codes("--mode", "graph") == ["MP401"]
    assert project.codes("--device", "ascend") == ["MP202"]
    assert project.codes("--select", "MP101") == ["MP101"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('excludes = ["a"]', "unknown key 'excludes'; did you mean 'exclude'?"),
        ('devices = ["acsend"]', "did you mean 'ascend'?"),
        ("devices = []", "is empty"),
        ('mode = "eager"', "choose from graph, pynative"),
        ('mode = ["graph"]', "must be a string"),
        ("ignore = [101]", "must be a list of strings"),
        ('ignore = ["MP1O1"]', "did you mean 'MP101'?"),
        ('rules = ["none.toml"]', "does not exist"),
        ("version = 2", "has version 2"),
        ("mode = ", "line 2"),
    ],
)
def test_bad_settings_name_their_file(project, text, complaint):
    project.write("a.py", CODE)
    project.settings(f"{text}\n")
    message = project.refusal("check")
    assert "pyproject.toml" in message
    assert complaint in message


def test_own_rules_extend_and_override(project):
    project.write("src/a.py", CODE)
    project.write(
        "mine.toml",
        """
        version = 1

        ["torch.no_such_function"]
        signature = "(input)"
        to = "ops.sigmoid(input)"

        ["torch.cat"]
        signature = "(tensors, dim=0)"
        to = "mint.cat(tensors, dim)"

        [[limitation]]
        code = "MP205"
        api = ["torch.cat"]
        message = "our kernel takes float32 only"
        remedy = "cast"
        evidence = "measured"
        """,
    )
    project.settings('rules = ["mine.toml"]')
    assert project.codes() == ["MP205"]
    assert "ops.sigmoid(mint.cat([a, b]))" in project.run("convert", "src", "--diff").stdout
    assert "our kernel" in project.run("explain", "torch.cat").stdout
    project.settings("")
    assert project.codes() == ["MP101"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('["torch.f"]\nto = "ops.f"', "needs `version = 1`"),
        ('version = 1\n["torch.f"]\nsignatur = "(x)"', "did you mean 'signature'?"),
        ('version = 1\n["torch.f"]\nsignature = "(input)"\nto = "inptu + 1"', "mean 'input'?"),
        ('version = 1\n["torch.f"]\nto = "ops.f"\nalso = [1]', "list of strings"),
        ('version = 1\n[torch.f]\nto = "ops.f"', "quoted name"),
        ('version = 1\n[limitation]\ncode = "MP201"', "[[limitation]]"),
    ],
)
def test_bad_rules_name_their_file(project, text, complaint):
    project.write("a.py", CODE)
    project.write("rules/mine.toml", text)
    project.settings('rules = ["rules"]')
    message = project.refusal("check")
    assert "mine.toml" in message
    assert complaint in message


def test_the_choice_of_random_numbers_holds_for_a_whole_port(project):
    for name in ("src/a.py", "src/b.py"):
        project.write(name, "import torch\nx = torch.svd_lowrank(torch.rand(3, 3))\n")
    project.settings('random = "pytorch"\ndevices = ["cpu"]')
    assert project.codes("src") == ["MP201", "MP201"]
    assert project.codes("src", "--random", "mindspore") == []
    assert project.run("convert", "src").exit_code == 0
    assert "ms_support.rand(" in project.read("src_ms/a.py")
    refusal = project.refusal("convert", "src/a.py", "--out", "src_ms", "--random", "mindspore")
    assert "b.py was converted with --random pytorch" in refusal
    assert project.run("convert", "src", "--random", "mindspore").exit_code == 0
    assert "ops.rand(" in project.read("src_ms/b.py")
    project.settings('random = "torch"')
    assert "unknown random 'torch'; did you mean 'pytorch'?" in project.refusal("check", "src")

"""No stage reaches back: each part of the converter imports only from those before it."""

import re
from pathlib import Path

TRANSPILER = Path(__file__).parents[1] / "transpiler"
LAYERS = """
    support errors wording verification atomic syntax flow
    kinds toml_files options findings workers rulebook source index libraries
    settings analysis rewrite bundle pipeline output checking weights ascend verify report commands
""".split()
IMPORT = re.compile(
    r"^ *(?:import ms_port\.transpiler\.([\w.]+)"
    r"|from ms_port\.transpiler\.?([\w.]*) import (\([^)]*\)|.*))",
    re.MULTILINE,
)


def layer_of(module):
    holders = [layer for layer in LAYERS if f"{module}.".startswith(f"{layer}.")]
    assert holders, f"give {module} its place in LAYERS"
    return LAYERS.index(max(holders, key=len))


def imported_by(path):
    for module, package, names in IMPORT.findall(path.read_text(encoding="utf-8")):
        members = re.findall(r"(\w+)(?: as \w+)?", names.partition("#")[0])
        yield from [module] if module else (f"{package}.{name}".lstrip(".") for name in members)


def test_imports_run_in_one_direction():
    imports = [
        (".".join(path.relative_to(TRANSPILER).with_suffix("").parts), target)
        for path in TRANSPILER.rglob("*.py")
        for target in imported_by(path)
    ]
    assert ("commands.converting", "output") in imports
    assert [(user, used) for user, used in imports if layer_of(used) > layer_of(user)] == []


def test_the_report_and_verify_share_only_their_records():
    imports = [name for path in TRANSPILER.glob("report/*.py") for name in imported_by(path)]
    assert "verification.Verification" in imports
    assert [name for name in imports if name.startswith("verify.")] == []

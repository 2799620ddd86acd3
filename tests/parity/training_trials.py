"""Runs one generated training program on both frameworks."""

from ms_port import Options, convert, write_tree
from parity import ports, reference
from parity.snippets import write_files
from parity.training_programs import generate
from parity.values import difference

MATCHES, SILENT, STOPS = "matches", "differs with no warning", "stops with no warning"
UNSTABLE = "differs, as PyTorch does from itself"
_ABOUT_GRAPHS = ("MP203", "MP4", "MP5")


def run_trial(seed, folder, mode="pynative"):
    """How it ended, and what differed. None if PyTorch itself refuses the program."""
    source = write_files(folder / "source", {"main.py": generate(seed)})
    try:
        _, *want = reference.run_script(source / "main.py")
    except (RuntimeError, ValueError, IndexError):
        return None
    options = Options("graph" if mode == "graph" or seed % 2 else mode, ("cpu",), random="pytorch")
    conversion = convert(source, options, jobs=1, debug=True)
    write_tree(conversion, folder / "port")
    codes = [finding.code for finding in conversion.findings]
    is_warned = any(mode == "graph" or not code.startswith(_ABOUT_GRAPHS) for code in codes)
    try:
        has_warned, *got = ports.run_script(folder / "port" / "main.py", mode)
    except ports.PortFailure as failure:
        return "stops with a warning" if is_warned else STOPS, str(failure)
    problem = difference(want, got)
    if problem is None:
        return MATCHES + (", with a warning" if is_warned or has_warned else ""), ""
    if _rounding_matters(seed, folder, want):
        return UNSTABLE, problem
    return "differs with a warning" if is_warned or has_warned else SILENT, problem


def _rounding_matters(seed, folder, want):
    """As when a weight lands exactly on the corner of `abs`."""
    for trial in range(3):
        nudged = write_files(folder / "nudged", {"main.py": generate(seed, nudge=trial + 1)})
        if difference(want, reference.run_script(nudged / "main.py")[1:]):
            return True
    return False

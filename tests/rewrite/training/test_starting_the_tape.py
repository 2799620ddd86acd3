"""A backward pass finds the tape running, wherever the program starts and whatever runs it."""

import pytest

from parity import ports, reference
from parity.snippets import convert_files, ported, write_files
from parity.values import difference

STEP = """
    import torch

    def step(loss):
        loss.backward()

    def main():
        w = torch.nn.Parameter(torch.tensor([1.0, 2.0]))
        step((w * w).sum())
        return w.grad
"""
PROGRAMS = {
    "a thread": {
        "main.py": STEP
        + """
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(main).result()
"""
    },
    "a script that a launcher runs without its guard": {
        "main.py": "import runpy\n\nresult = runpy.run_path('train.py')['main']()\n",
        "train.py": STEP + "\n    if __name__ == '__main__':\n        main()\n",
    },
    "a module that is imported by name": {
        "main.py": "import importlib\nprint()\nresult = importlib.import_module('lib.a').main()\n",
        "lib/__init__.py": "",
        "lib/a.py": STEP,
    },
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_gradient_is_recorded(name, tmp_path):
    source = write_files(tmp_path / "source", PROGRAMS[name])
    assert not ports.port_folder(source, tmp_path / "port").findings
    got = ports.run_script(tmp_path / "port" / "main.py")
    assert difference(reference.run_script(source / "main.py"), got) is None


def test_a_script_whose_library_takes_the_gradients_starts_the_tape():
    text = "import torch\nimport fitting\n\nfitting.fit(torch.optim.SGD(fitting.weights(), 0.1))\n"
    assert "ms_support.set_up(tape=True)" in ported(text)


def test_a_library_starts_it_when_its_trainer_is_built_and_not_on_import():
    text = """
        class Stepper:
            def __init__(self):
                self.count = 0

            def __call__(self, loss, twice):
                loss.backward(create_graph=twice)

        def fit(model, x):
            '''One step.'''
            model(x).sum().backward()
    """
    port = convert_files({"library.py": text}).files[0].content.decode()
    assert "def __init__(self):\n        ms_support.start_higher_derivatives()\n" in port
    assert "'''One step.'''\n    ms_support.start_tape()\n" in port
    assert "\nms_support.s" not in port


@pytest.mark.parametrize(
    "head",
    [
        "import os\nos.environ['A'] = '1'\nimport torch\n",
        "import os; import torch; print()\n",
        '"""Doc."""\nprint()\nimport torch\n',
        "try:\n    import torch\nexcept ImportError:\n    raise\n",
    ],
)
def test_the_set_up_follows_its_import(head):
    port = ported(head + "torch.ones(1, requires_grad=True).sum().backward()\n")
    assert port.index("import ms_support") < port.index("set_up") < port.index("requires_grad_")

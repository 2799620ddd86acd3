"""Lines of public programs that a reviewer would not want to see go to the support package."""

import textwrap

import pytest

from ms_port.transpiler.options import Options
from ms_port.transpiler.pipeline.conversion import convert
from parity.snippets import write_files

HEAD = "import random\nimport torch\nfrom torch import nn\n"


def port_of(text, folder):
    source = write_files(folder, {"main.py": HEAD + textwrap.dedent(text)})
    conversion = convert(source, Options(), debug=True)
    return conversion.files[0].content.decode(), conversion.findings


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (
            """
            def count(load):
                counts = load()
                counts["word"] += 1
            """,
            'counts["word"] += 1',
        ),
        (
            """
            class Net(nn.Module):
                def __init__(self, widths):
                    super().__init__()
                    for width in widths:
                        width //= 2
                        nn.init.xavier_uniform_(self.embedding.weight.data)
            """,
            "width //= 2\n            ms_support.init.xavier_uniform_(self.embedding.weight)\n",
        ),
        (
            """
            class Data:
                def draw(self):
                    self.chance = chance = random.random()
                    chance /= 0.15
            """,
            "chance /= 0.15",
        ),
        (
            "def read(model):\n    return model().detach().cpu().numpy()",
            "ops.stop_gradient(model())",
        ),
        (
            """
            def select(x: torch.Tensor, y):
                keep = x > 0
                return x[keep], y.masked_fill(keep, 0), torch.where(keep, x, y), x * keep
            """,
            "keep = x > 0",
        ),
        ("def read(a, b):\n    return (a * b).detach()", "ops.stop_gradient(a * b)"),
    ],
)
def test_it_stays_plain(text, line, tmp_path):
    assert line in port_of(text, tmp_path)[0]


@pytest.mark.parametrize(
    ("use", "codes"), [("apex.amp.initialize(model)", []), ("apex.other(model)", ["MP103"])]
)
def test_an_optional_import_is_flagged_only_if_the_port_still_uses_it(use, codes, tmp_path):
    text = f"try:\n    import apex\nexcept ImportError:\n    pass\ndef wrap(model):\n    {use}\n"
    assert [finding.code for finding in port_of(text, tmp_path)[1]] == codes

from hypothesis import given, settings
from hypothesis import strategies as st

from ms_port.transpiler.report.listing import rows

_LINES = st.lists(st.sampled_from(["x = 1", "f(x, y)", '"""', "", "\f# é", "y = 'a", "\tg(x)"]))


def text(pieces):
    return "".join(piece[1:] for piece in pieces)


@settings(derandomize=True, deadline=None)
@given(_LINES, _LINES)
def test_both_sides_keep_every_line_in_order(old, new):
    found = rows(*("".join(f"{line}\n" for line in side).encode() for side in (old, new)))
    assert [(row[0], text(row[2])) for row in found if row[0]] == list(enumerate(old, 1))
    assert [(row[1], text(row[-1])) for row in found if row[1]] == list(enumerate(new, 1))


def test_a_line_faces_its_own_port():
    found = rows(b"y = torch.cat(parts)\n", b"import mindspore\ny = ops.cat(parts)\n")
    assert [row[:2] for row in found] == [[0, 1], [1, 2]]

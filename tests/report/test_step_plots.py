"""A program's loss curves and errors, in headless Chromium."""

import pytest
from playwright.sync_api import expect

from ms_port.transpiler import verification as r
from ms_port.transpiler.checking.problems import Selection
from ms_port.transpiler.report.page import render

ODD = '</title></svg><img src=x onerror=alert(1)>"'


def measure(error):
    return r.Measure(ODD, error, None, 1e-4)


def step(number, losses, trains="net", **errors):
    layers = {name: measure(error) for name, error in errors.items()}
    differs = any(x.differs for x in layers.values())
    pairs = tuple(r.Pair(*pair) for pair in losses)
    return r.StepResult(number, differs, pairs, (r.Pair(0.1, 0.1),), trains, layers)


SHORT = (
    step(1, [(4.0, 4.0), (2.0, 2.0)], stem=1e-7, head=0.0, batch=0.0),
    step(2, [(2.0, 1.0)], stem=5e-5, head=1e-2, batch=0.0),
    step(3, [(0.0, None)], stem=1e-7),
    step(4, [(7.0, 7.0)], ODD, stem=1e-7),
)
LONG = tuple(
    step(n, [(1 / n, 1 / n)], **{f"blocks.{k}.attention": 1.0 * (n == k) for k in range(200)})
    for n in range(1, 121)
)
PLACE = r.Location("train.py", 3, "")
CULPRIT = r.Culprit(
    *("head.weight", "", None, "differs", measure(1e-2), PLACE, PLACE),
    step=2,
    stage="update",
    edits=(r.Edit(PLACE, ODD),),
)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    modes = (
        r.ModeResult("pynative", "differ", culprit=CULPRIT, steps=SHORT),
        r.ModeResult("graph", "differ", steps=LONG),
    )
    program = r.ModelResult("train.py", "train.py", modes, unit="step")
    path = tmp_path_factory.mktemp("steps") / "report.html"
    page = render(None, Selection(), 1, r.Verification((program,), None, "port"))
    path.write_text(page, encoding="utf-8")
    return path.as_uri()


def test_each_trained_model_has_both_loss_curves_where_the_axis_says(page):
    expect(page.locator(".culprit")).to_contain_text("In step 2 the update is at fault")
    expect(page.locator(".losses")).to_have_count(3)
    expect(page.locator("img")).to_have_count(0)
    plot = page.locator(".losses").first

    def boxes(selector):
        return plot.locator(selector).evaluate_all("all => all.map(e => e.getBoundingClientRect())")

    ticks = dict(zip(plot.locator(".tick").all_text_contents(), (x["y"] for x in boxes(".grid"))))
    (source,), (port,), marks = boxes(".of-source"), boxes(".of-port"), boxes("circle")
    assert [source["top"], source["bottom"]] == pytest.approx([ticks["3"], ticks["0"]], abs=1)
    assert [port["top"], port["bottom"]] == pytest.approx([ticks["3"], ticks["1"]], abs=1)
    assert boxes("line.blame")[0]["x"] == pytest.approx(marks[1]["x"] + 3, abs=1)


def test_the_grid_shades_each_layer_and_step(page):
    rows = page.locator(".heat >> nth=0 >> tbody tr")
    expect(rows.locator("th")).to_have_text(["batch", "stem", "head"])
    shades = rows.evaluate_all("all => all.map(row => [...row.cells].map(x => x.className))")
    assert shades[1:] == [["", "far", "near", "far", "far"], ["blamed", "exact", "past", "", ""]]


def test_many_steps_and_layers_fit_a_phone_and_keep_the_first_difference(page):
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    rows = page.locator(".heat >> nth=1 >> tbody tr")
    expect(rows).to_have_count(150)
    expect(rows.filter(has_text="blocks.1.attention").locator("td").first).to_have_text("✕")
    expect(rows.first.locator("td")).to_have_count(40)

"""The report's verification section, in headless Chromium."""

from dataclasses import replace
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from ms_port.transpiler import verification as r
from ms_port.transpiler.checking.problems import Selection
from ms_port.transpiler.output import write_tree
from ms_port.transpiler.pipeline.conversion import convert
from ms_port.transpiler.report.page import render

ODD = "</title></svg><img src=x onerror=alert(1)>\"'{{ 1 + 1 }}"
SOURCE = "import torch\n" + "pass\n" * 30 + "scale = 2\n" + "pass\n" * 30 + "torch.ones(1)\n"


def layer(path, error, inputs_match=True, phase="eval", rounding=1e-7):
    problem = "has shape (2,), not (3,)" if error is None else None
    measure = r.Measure("output", error, rounding, 1e-5, problem)
    return r.Layer(phase, path, "Linear", 0, measure, inputs_match)


LAYERS = (
    layer("exact", 0.0, rounding=0.0),
    layer("close", 1e-7),
    layer("limit", 1e-5),
    layer("wrong", 1e-3),
    layer(ODD, 1e-1, inputs_match=False),
    layer("", None, inputs_match=False, rounding=None),
    *(layer(f"blocks.{n}.attention.projection", 1e-6, phase="train") for n in range(300)),
)
CULPRIT = r.Culprit(
    *("wrong", "Linear", "eval", "gives a different output", LAYERS[3].output),
    r.Location("model.py", 32, "scale = 2"),
    r.Location("model.py", 1, ODD),
    warnings=(ODD,),
    hint=ODD,
).with_edit(r.Location("model.py", 33, "scale = 2"))
CHECKS = (
    r.Check("weights", 4, 0, LAYERS[0].output),
    r.Check("eval outputs", 2, 1, LAYERS[5].output),
    r.Check("train buffers", 0, 0, None),
)
FAILURE = r.Failure(ODD, "Try again.", r.Location("ms_support/cell.py", 7))
MODES = (
    r.ModeResult("pynative", "differ", CHECKS, LAYERS, CULPRIT, notes=(ODD,)),
    r.ModeResult("graph", "crash", failure=FAILURE),
)
MODELS = (
    r.ModelResult(ODD, "model:Net()", MODES),
    r.ModelResult("fine", "model:Fine()", (r.ModeResult("graph", "match", CHECKS[:1]),)),
    r.ModelResult("broken", "model:Broken()", failure=FAILURE),
)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """A port that was edited after its conversion, and beside it the report of a replay."""
    folder = tmp_path_factory.mktemp("verified")
    (folder / "model.py").write_text(SOURCE)
    conversion = convert(folder / "model.py", jobs=1)
    write_tree(conversion, folder / "port")
    port = folder / "port" / "model.py"
    port.write_text("edited = True\n" + port.read_text())
    verification = r.Verification(MODELS, "src", str(port.parent), versions={"torch": "2"})
    pages = {
        "report.html": render(conversion, Selection(), 1, verification),
        "report.html.replay.html": render(None, Selection(), 1, replace(verification, source=None)),
    }
    for name, text in pages.items():
        (folder / name).write_text(text, encoding="utf-8")
    return (folder / "report.html").as_uri()


def test_each_model_mode_and_check_has_its_verdict(page):
    expect(page.locator("h1:visible")).to_have_text("The port stops with an error")
    expect(page.locator("#verify h2 .code")).to_have_text(["Crashes", "Matches", "Incomplete"])
    modes = ["PyNative mode Differs", "GRAPH mode Crashes", "GRAPH mode Matches"]
    expect(page.locator("#verify h3")).to_have_text(modes)
    checks = ["✓ 4 match", "✕ 1 of 2 differs", "none compared", "✓ 4 match"]
    expect(page.locator(".checks td:nth-child(2)")).to_have_text(checks)
    expect(page.locator(".culprit")).to_contain_text("output: error 1.0e-3, threshold 1.0e-5")
    expect(page.locator(".cause")).to_have_text([ODD, ODD])
    expect(page.locator("img")).to_have_count(0)
    page.keyboard.press("1")
    expect(page.locator(".verified")).to_contain_text("1 of 3 models matched in full")
    page.click(".verified")
    expect(page.locator("#verify")).to_be_visible()


def test_the_culprit_leads_to_its_lines_in_the_source_and_the_edited_port(page):
    expect(page.locator(".culprit")).not_to_contain_text("Line 33")
    for line, side, text in (
        (32, "old", "scale = 2"),
        (1, "new", "edited = True"),
        (33, "new", "scale = 2"),
    ):
        page.click(f".culprit >> text='model.py:{line}'")
        expect(page.locator(f".{side}.marked")).to_have_text(text)
        expect(page.locator(".marked")).to_be_in_viewport()
        page.go_back()


def test_the_plot_puts_each_error_where_its_axis_says(page):
    def heights(selector):
        middle = "e => { const box = e.getBoundingClientRect(); return box.y + box.height / 2 }"
        return plot.locator(selector).evaluate_all(f"all => all.map({middle})")

    plot = page.locator(".plot").first
    ticks = dict(zip(plot.locator(".tick").all_text_contents(), heights(".grid")))
    expected = [ticks[name] for name in ("exact", "1e-7", "1e-5", "1e-3", "1e-1", "problem")]
    assert heights("circle, rect") == pytest.approx(expected, abs=1)
    assert heights(".threshold") == pytest.approx([ticks["1e-5"]], abs=1)
    assert heights(".rounding") == pytest.approx([(ticks["exact"] + ticks["1e-7"]) / 2], abs=1)
    expect(plot.locator(".starts")).to_contain_text("wrong (Linear)")
    expect(plot.locator("text.blame")).to_have_text("wrong")
    assert "3 beyond the threshold, starting in wrong" in plot.get_attribute("aria-label")
    expect(page.locator("figure >> nth=1").locator("tbody tr")).to_have_count(300)


@pytest.mark.parametrize("width", [360, 900])
def test_hundreds_of_layers_fit_the_window(page, width):
    page.set_viewport_size({"width": width, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    boxes = [name.bounding_box() for name in page.locator(".plot >> nth=1 >> .layer:visible").all()]
    assert len(boxes) > 1
    assert all(left["x"] + left["width"] < right["x"] for left, right in pairwise(boxes))


def test_a_replay_has_a_report_without_the_source(page, report):
    page.goto(f"{report}.replay.html")
    expect(page.locator("nav a")).to_have_text(["Verification"])
    expect(page.locator(".lead")).to_contain_text("against a recording")
    expect(page.locator(".culprit")).to_contain_text("model.py:32 scale = 2")
    expect(page.locator(".culprit a")).to_have_count(0)
    page.keyboard.type("/1jt")


def test_the_plot_names_the_culprit_and_not_the_first_call_that_it_misled(blank_page, tmp_path):
    layers = (layer("block.inner", 1e-2, inputs_match=False), layer("block", 1e-2))
    mode = r.ModeResult("pynative", "differ", (), layers, replace(CULPRIT, path="block"))
    verification = r.Verification((r.ModelResult("net", "net", (mode,)),), None, None)
    (tmp_path / "report.html").write_text(render(None, Selection(), 1, verification), "utf-8")
    blank_page.goto((tmp_path / "report.html").as_uri())
    expect(blank_page.locator(".culprit b, text.blame")).to_have_text(["block", "block"])
    expect(blank_page.locator("figcaption .quiet")).to_have_text(
        "2 calls: 2 beyond the threshold, starting in block"
    )

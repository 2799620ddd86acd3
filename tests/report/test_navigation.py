"""Finding one's way round the report: links, filters, keys, history and narrow windows."""

import pytest
from playwright.sync_api import expect

from parity.snippets import write_files

ODD_NAME = "a<img src=x>&'\"#%.py"
ODD_TEXT = 'text = "</script><img src=x onerror=alert(1)> {{ 1 + 1 }} é"; torch.other(text)'
FILES = {
    "clean.py": "import torch\n\nx = torch.cat([torch.ones(2)])\n" + "print(1)\n" * 50,
    "model.py": """
        import einops
        import torch

        class Net(torch.nn.Module):
            def forward(self, x):
                import os
                x = torch.no_such_function(x)
                return torch.no_such_function(torch.cat([x]))

        y = torch.lgamma(x)
        print(y)
    """,
    ODD_NAME: f"import torch\n{ODD_TEXT}\n",
}


@pytest.fixture(scope="module")
def report(tmp_path_factory, write_report):
    source = tmp_path_factory.mktemp("report") / "a_project_with_a_name_that_makes_the_header_wrap"
    return write_report("convert", write_files(source, FILES))


def test_the_overview_leads_to_filtered_work(page):
    expect(page.locator("#overview h1")).to_have_text("6 places in 2 files need a person")
    expect(page.locator(".cards")).to_contain_text("1 of 3")
    expect(page.locator(".unverified")).to_contain_text("Not run")
    places = ["4 places", "4 places", "5 places", "5 places", "5 places", "6 places"]
    expect(page.locator(".reach b")).to_have_text(places)
    page.click(".chart >> text=1 large")
    expect(page.locator("#work li:visible")).to_have_text(["model.py:1 import einops"])
    page.go_back()
    page.click(".start a >> nth=0")
    expect(page.locator("details:has(:focus) li")).to_have_count(2)


def test_filters_and_search(page):
    status = page.locator("#work [role=status]")
    page.click("nav >> text=Work list")
    page.select_option("[data-filter=severity]", "note")
    expect(status).to_have_text("2 of 6 places")
    page.select_option("[data-filter=device]", "cpu")
    expect(page.locator("#work li:visible")).to_have_text(["model.py:6 import os"])
    page.reload()
    expect(status).to_have_text("1 of 6 places")
    page.fill("#search", "nothing like this")
    expect(page.locator("#work .empty")).to_be_visible()
    page.click("nav >> text=APIs")
    page.fill("#search", "torch.cat")
    expect(page.locator("#apis td:visible")).to_contain_text(["torch.cat", "cat", "2", "0", "2"])
    page.click("nav >> text=Files")
    page.select_option("#files select", "clear")
    expect(page.locator("#files a:visible")).to_have_text(["clean.py"])
    page.click("#files a:visible")
    page.click("text=Show 38 unchanged lines")
    expect(page.locator(".old[data-line]")).to_have_count(53)


def test_keyboard_reaches_a_finding_whose_link_can_be_shared(page):
    page.keyboard.type("/mp101 model.py\n")
    page.keyboard.type("j\n")
    current = page.locator(".finding[aria-current]")
    expect(current).to_have_attribute("data-at", "7:13:MP101")
    page.keyboard.press("j")
    expect(current).to_have_attribute("data-at", "8:16:MP101")
    page.reload()
    expect(current).to_be_in_viewport()
    row = page.locator(".row:has(+ .finding[aria-current])")
    expect(row.locator(".old")).to_contain_text("torch.cat([x])")
    expect(row.locator(".new")).to_contain_text("ms_support.unsupported(")
    expect(row.locator(".new .k")).to_have_text("return")
    page.keyboard.press("1")
    expect(page.locator("#overview")).to_be_visible()


def test_source_and_names_stay_text(page):
    page.keyboard.press("4")
    page.locator("#files").get_by_text(ODD_NAME).click()
    expect(page.locator("#file-name")).to_have_text(ODD_NAME)
    expect(page.locator(".old[data-line='2']")).to_have_text(ODD_TEXT)
    expect(page.locator("img")).to_have_count(0)


def test_light_and_dark(page):
    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    light = background()
    page.emulate_media(color_scheme="dark")
    assert background() != light
    page.click("#theme")
    assert background() == light
    page.reload()
    assert background() == light


def test_a_narrow_window_needs_no_sideways_scrolling(page, report):
    page.set_viewport_size({"width": 360, "height": 700})
    for view in ("overview", "work", "apis", "files", "breakdown", "file"):
        page.goto(f"{report}#view={view}&path=model.py")
        expect(page.locator(".row >> nth=0" if view == "file" else f"#{view}")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, view


def test_a_narrow_window_signs_the_lines_of_source_and_port(page, report):
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(f"{report}#view=file&path=model.py")
    sign = "cell => getComputedStyle(cell, '::after').content"
    sides = [page.locator(f".changed > .{side}[data-line]").first for side in ("old", "new")]
    assert [side.evaluate(sign) for side in sides] == ['"\N{MINUS SIGN}"', '"+"']


@pytest.mark.parametrize("width", [865, 1060])
def test_a_wrapped_header_does_not_cover_a_files_name_and_buttons(page, report, width):
    page.set_viewport_size({"width": width, "height": 300})
    page.goto(f"{report}#view=file&path=model.py&at=10:5:MP202")
    page.wait_for_function("() => scrollY > 100")
    header = page.locator("header").bounding_box()
    assert header["height"] > 70
    for part in ("#file-name", "#next"):
        assert page.locator(part).bounding_box()["y"] >= header["height"]


def test_a_search_in_a_file_stays_there_and_steps_through_its_lines(page, report):
    page.goto(f"{report}#view=file&path=clean.py")
    expect(page.locator(".fold")).to_be_visible()
    page.keyboard.type("/print(1\n\n")
    expect(page.locator("#file-status")).to_have_text("3 of 50 matching lines")
    expect(page.locator(".row[aria-current] .old")).to_have_attribute("data-line", "6")
    page.fill("#search", "")
    expect(page.locator("#file-status")).to_have_text("0 findings")


def test_a_tab_returns_to_its_section_with_the_filters(page):
    page.click("nav >> text=Work list")
    page.select_option("[data-filter=severity]", "note")
    page.click("#work li:visible a >> nth=1")
    page.click("nav >> text=Work list")
    expect(page.locator("#work [role=status]")).to_have_text("2 of 6 places")
    expect(page.locator("#work li:visible a >> nth=1")).to_be_focused()
    page.keyboard.press("1")
    page.reload()
    page.keyboard.press("2")
    expect(page.locator("[data-filter=severity]")).to_have_value("note")

"""The tables by API, folder and library, their sorting, and the way back to a row."""

import pytest
from playwright.sync_api import expect

from parity.snippets import HEAD, write_files

FILES = {
    "main.py": f"{HEAD}F.relu(torch.ones(2))\ntorch.cat([], no_such_option=1)\ntorch.cat([])\n",
    "odd/nodes.py": HEAD + "torch.odd.Node\n" * 2 + "torch.odd.NodeList\n" * 3,
    "odd/deep/many.py": HEAD + "".join(f"torch.odd.name{n:02}()\n" for n in range(60)),
    "odd kin/model.py": "import timm\nimport torch\ntorch.no_such_function(torch.ones(1))\n",
}


@pytest.fixture(scope="module")
def report(tmp_path_factory, write_report):
    return write_report("check", write_files(tmp_path_factory.mktemp("tables") / "source", FILES))


def column(page, table, number):
    return page.locator(f"#by-{table} td:nth-child({number}):visible")


def test_the_api_table_adds_up_to_its_card_with_calls_that_do_not_fit(page):
    expect(page.locator(".card >> nth=0")).to_contain_text("4 of 71 uses")
    page.click(".card >> nth=0")
    uses, refused = (column(page, "api", number).all_text_contents() for number in (3, 4))
    assert (sum(map(int, uses)), sum(map(int, refused))) == (71, 67)
    page.click("text=1 use not converted")
    expect(page.locator("#work li:visible code")).to_have_text(["torch.cat([], no_such_option=1)"])


def test_an_api_leads_to_its_own_places_and_is_found_as_people_spell_it(page):
    page.keyboard.type("3/F.relu")
    expect(column(page, "api", 1)).to_have_text(["torch.nn.functional.relu"])
    page.fill("#search", "")
    page.click("tr:has(code:text-is('torch.odd.Node')) >> text=no rule")
    expect(page.locator("#work li:visible code")).to_have_text(["torch.odd.Node"] * 2)
    page.click(".chip:visible")
    expect(page.locator("#work [role=status]")).to_have_text("68 places")


def test_folders_and_libraries_lead_to_their_places(page):
    status = page.locator("#work [role=status]")
    expect(page.locator(".leaders >> nth=0 >> b")).to_have_text(["65", "2", "1"])
    page.keyboard.press("5")
    expect(column(page, "folder", 1)).to_have_text(["odd/", "odd kin/", "*"])
    page.select_option("[data-filter=by]", "folder")
    expect(column(page, "folder", 1)).to_have_text(["odd/", "odd/deep/", "odd/*", "odd kin/", "*"])
    for folder, count in (("odd/", 65), ("odd/*", 5), ("odd kin/", 2), ("*", 1)):
        page.click(f"#by-folder a:text-is('{folder}')")
        expect(status).to_have_text(f"{count} of 68 places")
        page.go_back()
    page.select_option("[data-filter=by]", "library")
    expect(column(page, "library", 1)).to_have_text(["torch.odd", "torch", "timm", "torch.nn"])
    page.click("#by-library a:text-is('timm')")
    expect(page.locator("#work li:visible code")).to_have_text(["import timm"])


def test_a_table_sorts_by_number_and_keeps_its_order(page):
    page.keyboard.press("4")
    names = column(page, "file", 1)
    page.click("#by-file >> text=Left to do")
    most_first = ["odd/deep/many.py", "odd/nodes.py", "odd kin/model.py", "main.py"]
    expect(names).to_have_text(most_first)
    page.click("#by-file >> text=Left to do")
    page.reload()
    expect(names).to_have_text(most_first[::-1])
    expect(page.locator("[aria-sort=ascending]")).to_have_text("Left to do")


@pytest.mark.parametrize(
    ("key", "link", "following"),
    [
        ("2", "li:has-text('name50') a", "summary:has-text('name51')"),
        ("3", "tr:has-text('name50') a", "tr:has-text('name51') a"),
    ],
)
def test_back_returns_to_the_same_row_and_j_goes_on(page, key, link, following):
    page.keyboard.press(key)
    if key == "2":
        page.click("summary:has-text('name50')")
    row = page.locator(f"section:visible {link}")
    row.scroll_into_view_if_needed()
    before = row.bounding_box()
    assert page.evaluate("scrollY") > 500
    row.click()
    page.reload()
    page.go_back()
    expect(row).to_be_focused()
    assert row.bounding_box() == before
    page.keyboard.press("j")
    expect(page.locator(f"section:visible {following}")).to_be_focused()

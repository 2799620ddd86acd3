"""The report claims nothing of what its run did not look at."""

from playwright.sync_api import expect

from ms_port import convert
from parity.notebooks import MARKDOWN, notebook
from parity.snippets import write_files

STOPS = {"main.py": "import torch\ntorch.no_such_function(torch.ones(1))\n"}


def test_the_headline_keeps_to_the_chosen_codes(blank_page, write_report, tmp_path):
    blank_page.goto(write_report("check", write_files(tmp_path / "src", STOPS), "--select", "MP3"))
    expect(blank_page.locator("h1:visible")).to_have_text("No place has the chosen codes (MP3)")
    expect(blank_page.locator(".lead")).to_have_text(
        "This report leaves out 1 place with other codes,"
        " and at 1 of them the port raises an error."
    )
    expect(blank_page.locator("#by-file td >> nth=1")).to_have_text("None of the chosen codes")


def test_a_file_that_was_not_read_is_not_counted_as_converted(blank_page, write_report, tmp_path):
    files = {"main.py": "import torch\ndef (:\n", "small.py": "import torch\ntorch.ones(1)\n"}
    blank_page.goto(write_report("check", write_files(tmp_path / "src", files)))
    expect(blank_page.locator(".card >> nth=0")).to_contain_text("In part 1 file not read")
    blank_page.click(".lead >> text=1 file could not be converted")
    expect(blank_page.locator("#work li:visible a")).to_have_text(["main.py:2"])


def test_there_is_no_filter_for_a_mode_or_device_that_was_not_checked(
    blank_page, write_report, tmp_path
):
    options = ("--mode", "pynative", "--device", "cpu", "--device", "gpu")
    report = write_report("check", write_files(tmp_path / "src", STOPS), *options)
    blank_page.goto(f"{report}#view=work&device=ascend")
    expect(blank_page.locator("[data-filter=mode]")).to_have_count(0)
    devices = blank_page.locator("[data-filter=device]")
    expect(devices.locator("option")).to_have_text(["Any device", "CPU", "GPU"])
    expect(devices).to_have_value("")


def test_a_notebooks_finding_has_the_terminals_line_and_cell(blank_page, write_report, tmp_path):
    text = notebook("import torch", MARKDOWN, "x = 1\ntorch.no_such_function(x)")
    source = write_files(tmp_path / "src", {"a.ipynb": text})
    (finding,) = convert(source).findings
    blank_page.goto(f"{write_report('check', source)}#view=work")
    expect(blank_page.locator("#work li")).to_contain_text(
        f"a.ipynb:{finding.line} (cell 3, line 2)"
    )
    blank_page.click("#work li a")
    expect(blank_page.locator(".finding")).to_contain_text(
        f"line {finding.line} of the file (cell 3"
    )
    flagged = blank_page.locator(".row:has(+ .finding[aria-current]) .old")
    expect(flagged).to_have_text("torch.no_such_function(x)")
    expect(flagged).to_have_attribute("data-label", "2")

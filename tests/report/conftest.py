"""Opens reports from file:// in headless Chromium. Set MS_PORT_CHROMIUM if it is not on PATH."""

import os
import shutil

import pytest
from click.testing import CliRunner
from playwright.sync_api import sync_playwright

from ms_port.cli import main


@pytest.fixture(scope="module")
def tab():
    """It ends with its module: a process that a later test forks would hold its pipe open."""
    names = (os.environ.get("MS_PORT_CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    assert program, "these tests need Chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program).new_page()


@pytest.fixture
def blank_page(tab):
    """Every test also shows that the page logs nothing and asks for nothing but itself."""
    noise = []
    listeners = {
        **dict.fromkeys(["console", "pageerror", "dialog"], lambda event: noise.append(str(event))),
        "request": lambda request: request.is_navigation_request() or noise.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    tab.set_viewport_size({"width": 1280, "height": 720})
    tab.emulate_media(color_scheme="light")
    yield tab
    if tab.url.startswith("file:"):
        tab.evaluate("localStorage.clear(); sessionStorage.clear()")
    tab.goto("about:blank")
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert noise == []


@pytest.fixture
def page(blank_page, report):
    blank_page.goto(report)
    return blank_page


@pytest.fixture(scope="session")
def write_report():
    """Runs a command on a source folder, and gives its report's address."""

    def write(command, source, *options):
        path = source.with_name("report.html")
        options += ("--no-cache",) if command == "check" else ()
        arguments = [command, str(source), "--jobs", "1", "--report", str(path), *options]
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code in (0, 1), result.output
        return path.as_uri()

    return write

"""Headless Chromium. Set MS_PORT_CHROMIUM if it is not on PATH."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    names = (os.environ.get("MS_PORT_CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    assert program, "these tests need Chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser, report):
    """Every test also shows that the page logs nothing and asks for nothing but itself."""
    page, noise = browser.new_page(), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda happening: noise.append(str(happening)))
    page.on("request", lambda request: request.url.startswith(report) or noise.append(request.url))
    page.goto(report)
    yield page
    page.close()
    assert noise == []

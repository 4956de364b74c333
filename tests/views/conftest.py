"""A real browser with the network off."""

import shutil

import pytest


@pytest.fixture(scope="package")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if program is None:
        pytest.skip("no Chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """`visit(path)` opens a page. The test fails if the page logs anything, or loads anything."""
    context = browser.new_context(offline=True, viewport={"width": 1500, "height": 900})
    page = context.new_page()
    faults = []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda it: it.is_navigation_request() or faults.append(it.url))

    def open_page(path):
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert faults == []

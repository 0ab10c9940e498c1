import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """Fails the test on a script's error, a breach of the page's policy, or a request that leaves the machine."""
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    page.set_default_timeout(60_000)
    faults = []
    page.requested = []
    page.on("console", lambda message: "status of 4" in message.text or faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: page.requested.append(request.url))
    yield page
    page.close()
    assert faults == []
    assert all(url.startswith(("file:", "data:", "http://127.0.0.1:")) for url in page.requested)

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.browser import launch_chromium
from tests.support.system import PATIENCE_S

expect.set_options(timeout=PATIENCE_S * 1000)


# Not for longer than a module: Playwright holds this thread's event loop, and other tests run their own.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def page(browser):
    """Fails its test on a script's error, a breach of the page's policy, or a request to another site."""
    faults = []
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        context.set_default_timeout(PATIENCE_S * 1000)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        own = ("http://127.0.0.1:", "data:")
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        yield page
    assert faults == []

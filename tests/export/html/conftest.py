import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def visit(browser):
    """Opens an exported page, and in the end checks that it asked for nothing and logged nothing."""
    pages, files, requests, logged = [], set(), [], []

    def open_page(path, fragment="", **options):
        pages.append(page := browser.new_page(**options))
        files.add(path.as_uri())
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: logged.append(message.text))
        page.on("pageerror", logged.append)
        page.goto(path.as_uri() + fragment)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert {url.partition("#")[0] for url in requests if not url.startswith("data:")} == files
    assert not logged

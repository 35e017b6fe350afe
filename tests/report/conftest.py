import os

import pytest

from tests.report.browser import chromium, chromium_path


@pytest.fixture(scope="module")
def browser():
    """Only outside CI may its absence be a skip."""
    if chromium_path() is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH.")
    with chromium() as started:
        yield started


@pytest.fixture
def view(browser, folder):
    """Open a page offline. It may ask for nothing but itself, and the browser may not complain."""
    contexts, mishaps = [], []

    def opened(name="page.html", **options):
        address = (folder.path / name).as_uri()
        contexts.append(browser.new_context(offline=True, **options))
        tab = contexts[-1].new_page()
        tab.on("request", lambda request: request.url == address or mishaps.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            tab.on(event, lambda happened: mishaps.append(str(happened)))
        tab.goto(address)
        tab.mishaps = mishaps
        return tab

    yield opened
    for context in contexts:
        context.close()
    assert not mishaps

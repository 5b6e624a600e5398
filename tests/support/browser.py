import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

_NAMES = ("chromium", "chromium-browser", "google-chrome")
_ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
_PATIENCE_MS = 60_000


@contextmanager
def launched_browser():
    browser_path = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, _NAMES)), None)
    if not browser_path:
        give_up = pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip
        give_up("No browser: put Chromium on PATH, or name it in CHROMIUM.")
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=browser_path, args=[_ONLY_LOOPBACK, "--disable-quic"]
        )
        yield browser
        browser.close()


@contextmanager
def open_page(browser, locale="en-US"):
    """Open a page in a profile of its own, and fail if any script there throws."""
    context = browser.new_context(locale=locale)
    context.set_default_timeout(_PATIENCE_MS)
    script_errors = []
    context.on("weberror", lambda error: script_errors.append(error.error))
    yield context.new_page()
    context.close()
    assert script_errors == []

import os
import re
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

_NAMES = ("chromium", "chromium-browser", "google-chrome")
_ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
_PATIENCE_MS = 60_000
BLOCKED_STORAGE = """
Object.defineProperty(window, "localStorage", {get() { throw new DOMException("Blocked") }})
"""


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
    # Chromium can miss a request while interception is being turned on or off, so it stays on.
    context.route("**/never-requested", lambda route: route.abort())
    script_errors = []
    context.on("weberror", lambda error: script_errors.append(error.error))
    yield context.new_page()
    context.close()
    assert script_errors == []


def heading(page, name):
    expect(page.get_by_role("heading", name=name)).to_be_visible()


def alert(page, text):
    expect(page.get_by_role("alert")).to_contain_text(text)


def click_again(button):
    """Make the second click of a double click, as if the first had changed the screen in time."""
    button.hover()
    button.page.mouse.down(click_count=2)
    button.page.mouse.up(click_count=2)


def lose_answers(page, path, times=1):
    """Let requests reach the stack, and drop their answers. Returns the requests, as they come."""
    lost = []

    def lose(route):
        route.fetch()
        lost.append(route.request)
        route.abort()

    page.route(f"**{path}", lose, times=times)
    return lost


def hold_requests(page, pattern):
    """Let requests hang. Returns their routes, as they come."""
    held = []
    page.route(pattern, lambda route: held.append(route))
    return held


def contrast(locator):
    """Return WCAG's ratio between an element's text and its ground, and whether that is dark."""
    colours = locator.evaluate("""(element) => {
        let ground = element;
        const fill = () => getComputedStyle(ground).backgroundColor;
        while (fill() === "rgba(0, 0, 0, 0)") ground = ground.parentElement;
        return [getComputedStyle(element).color, fill()];
    }""")
    text, ground = map(_luminance, colours)
    return (max(text, ground) + 0.05) / (min(text, ground) + 0.05), ground < text


def _luminance(colour):
    red, green, blue = ((int(part) / 255) ** 2.2 for part in re.findall(r"\d+", colour)[:3])
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue

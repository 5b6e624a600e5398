import pytest

from tests.console.console import KEYS, Console
from tests.support.keys import store_keys

REPORT_VIOLATIONS = """addEventListener("securitypolicyviolation", (event) => {
  throw new Error(`The page broke its own policy: ${event.violatedDirective}`);
});"""


@pytest.fixture
def console(served, page):
    """The console in Chromium. It may break no rule of its CSP, and ask no other origin."""
    store_keys(served, KEYS)
    page.add_init_script(REPORT_VIOLATIONS)
    console = Console(served, page)

    yield console

    own = (f"{console.base_url}/", "data:")
    assert [url for url in console.urls if not url.startswith(own)] == []
    assert [url for url in console.urls if "otk_" in url] == []

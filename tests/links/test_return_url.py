"""Where the link page offers to send a person afterwards."""

import pytest
from playwright.sync_api import expect

from tests.support.app import EMAIL

pytestmark = pytest.mark.stack(
    AllowedOrigins="https://shop.example,https://*.preview.example,com.shop.app://*,http://localhost:*"
)


@pytest.mark.parametrize(
    "url",
    [
        "https://shop.example",
        "HTTPS://Shop.Example:443/welcome?from=mail#top",
        "https://pr-7.preview.example/환영",
        "com.shop.app://verified?user=1",
        "com.shop.app:///verified",
        "http://localhost:3000/",
    ],
)
def test_a_listed_place_comes_back_with_the_confirmation_and_its_retry(app, url):
    created = app.link("Kim@Example.com", return_url=url)
    token = app.token()

    assert created["to"] == EMAIL
    assert [app.confirm(token, key="k")["return_url"] for _ in range(2)] == [url, url]


def test_any_other_place_is_refused_and_nothing_is_mailed(app):
    for url in [
        "https://evil.example",
        "http://shop.example",
        "https://shop.example:8443",
        "https://shop.example.evil.example",
        "https://shop.example@evil.example",
        "https://evil.example\\.preview.example",
        "https://evil.example#.preview.example",
        "https://evil.example?.preview.example",
        "http://localhost:1@evil.example",
        "https://shop.example/\nSet-Cookie",
        "https:///evil.example",
        "//evil.example",
        "/welcome",
        "otherapp://verified",
        "",
    ]:
        refused = app.link(return_url=url)
        assert (refused.status, "`return_url`" in refused["detail"]) == (422, True), url
    app.drain()
    assert app.messages() == []


@pytest.mark.stack(AllowedOrigins="*,javascript://*")
@pytest.mark.parametrize("url", ["javascript://x/%0Aalert(1)", "data://x/", "intent://x/"])
def test_a_star_admits_no_script_and_no_app(app, url):
    assert app.link(return_url=url).status == 422


def test_the_page_offers_it_when_done_also_after_a_reload(served, page):
    url = 'https://shop.example/welcome?q="><b>x'
    served.link(return_url=url)
    served.drain()
    offer = page.get_by_role("link", name="Back to Onetime")

    page.goto(served.messages()[-1]["link"])
    expect(offer).to_be_hidden()
    page.get_by_role("button", name="Continue").click()

    expect(offer).to_have_attribute("href", url)
    page.reload()
    expect(offer).to_have_attribute("href", url)

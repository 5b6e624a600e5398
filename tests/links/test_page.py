"""The confirmation page, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.support.app import EMAIL, PASSWORD


def heading(page, name):
    expect(page.get_by_role("heading", name=name)).to_be_visible()


def newest_link(served):
    served.drain()
    return served.messages()[-1]["link"]


def test_loading_changes_nothing_and_pressing_the_button_verifies(served, page):
    created, requests = served.link(), []
    page.on("request", lambda request: requests.append(request))

    page.goto(newest_link(served), wait_until="networkidle")
    assert page.url == f"{served.stack.url}/verify-email"
    assert served.link_status(created) == "pending"

    page.reload()
    page.get_by_role("button", name="Continue").click()
    heading(page, "All done")

    assert served.link_status(created) == "confirmed"
    assert [request.method for request in requests] == ["GET", "GET", "POST"]
    assert all(request.url.startswith(f"{served.stack.url}/v") for request in requests)
    assert not any(request.all_headers().get("referer") for request in requests)
    expect(page.locator("#done h1")).to_be_focused()

    page.goto(newest_link(served))
    page.get_by_role("button", name="Continue").click()
    heading(page, "This link does not work")


def test_the_password_form_refuses_a_weak_password_and_keeps_the_link(served, page):
    served.post("/v1/accounts", {"email": EMAIL})
    page.goto(newest_link(served))
    page.get_by_role("button", name="Continue").click()

    page.get_by_label("New password").fill("short")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("12 to 128")
    page.get_by_label("New password").fill(PASSWORD)
    page.get_by_role("button", name="Save the password").click()

    heading(page, "All done")
    assert served.log_in().status == 200


@pytest.mark.parametrize("method", ["HEAD", "GET"])
def test_a_scanner_gets_a_page_that_cannot_be_framed_and_touches_nothing(app, method):
    page = app.request(method, "/verify-email?utm_source=mail")

    assert (page.status, page.calls, page.headers["Referrer-Policy"]) == (200, [], "no-referrer")
    for rule in ("default-src 'none'", "frame-ancestors 'none'", "connect-src 'self'"):
        assert rule in page.headers["Content-Security-Policy"]


def test_the_page_is_in_the_browsers_language(app):
    page = app.get("/verify-email", headers={"Accept-Language": "ko-KR"})

    assert '<html lang="ko">' in page.text
    assert "계속하기" in page.text

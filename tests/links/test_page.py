"""The confirmation page, in a real browser."""

import json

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


def test_a_link_works_wherever_its_token_survives(served, page):
    bent = [
        "%23token={0}{1}",
        "%2523token%253D{0}{1}",
        "#token={0}{1}.",
        "#token={0}{1}?utm_source=mail",
        "#token=3D{0}=%0D%0A{1})",
        "#token={0}%20{1}",
        "?utm_source=mail#token={0}{1}&x=1",
        "?token={0}{1}",
    ]
    for number, ending in enumerate(bent):
        to = f"kim{number}@example.com"
        created, token = served.link(to), served.token(to)

        page.goto("about:blank")
        page.goto(f"{served.stack.url}/verify-email" + ending.format(token[:20], token[20:]))
        page.get_by_role("button", name="Continue").click()
        heading(page, "All done")

        assert (served.link_status(created), page.url) == (
            "confirmed",
            f"{served.stack.url}/verify-email",
        )
        assert token[20:] not in json.dumps(served.logs)
    page.reload()
    heading(page, "All done")


def test_a_link_that_has_lost_its_token_says_that_it_was_cut(served, page):
    served.link()
    link = newest_link(served)

    for cut in (link[:-1], link.partition("#")[0], link.replace("#", "%23")[:-20]):
        page.goto("about:blank")
        page.goto(cut)
        heading(page, "This link was cut short")


@pytest.mark.parametrize("ending", [".", "?utm_source=mail", "\u200b\n"])
def test_a_teams_own_page_may_pass_on_what_was_added_to_the_token(app, ending):
    app.link()

    assert app.confirm(app.token() + ending).status == 200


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

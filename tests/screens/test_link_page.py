"""The confirmation page and its mail, in a real browser."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.app import EMAIL, NEW_PASSWORD, PASSWORD
from tests.support.browser import (
    BLOCKED_STORAGE,
    alert,
    click_again,
    contrast,
    heading,
    hold_requests,
    lose_answers,
)

CONFIRM = "/v1/links/confirm"


def press_continue(page):
    page.get_by_role("button", name="Continue").click()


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
    press_continue(page)
    heading(page, "All done")

    assert served.link_status(created) == "confirmed"
    assert [request.method for request in requests] == ["GET", "GET", "POST"]
    assert all(request.url.startswith(f"{served.stack.url}/v") for request in requests)
    assert not any(request.all_headers().get("referer") for request in requests)
    expect(page.locator("#done h1")).to_be_focused()


def test_a_confirmed_link_stays_done_after_a_reload_going_back_and_reopening(served, page):
    served.link()
    link = newest_link(served)
    page.goto(link)
    page.goto(link)  # A second press in the mail, which leaves an earlier entry in the history.
    other_tab = page.context.new_page()
    other_tab.goto(link)
    press_continue(page)
    heading(page, "All done")

    for again in (page.reload, page.go_back, lambda: page.goto(link)):
        again()
        heading(page, "All done")
    press_continue(other_tab)
    heading(other_tab, "All done")

    expect(page.get_by_text("You have used this link already.")).to_be_visible()
    assert served.token()[12:] not in page.evaluate("JSON.stringify(localStorage)")


def test_a_link_that_was_confirmed_elsewhere_gets_a_text_that_allows_for_it(served, page):
    served.link()
    served.confirm(served.token())

    page.goto(newest_link(served))
    press_continue(page)

    heading(page, "This link is used or out of date")
    expect(page.get_by_text("If you have already confirmed it, you are done")).to_be_visible()


@pytest.mark.parametrize("storage", ["works", "blocked"])
def test_after_a_lost_answer_the_retry_succeeds_even_after_a_reload(served, page, storage):
    if storage == "blocked":
        page.add_init_script(BLOCKED_STORAGE)
    created = served.link()
    page.goto(newest_link(served))
    lose_answers(page, CONFIRM)

    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    alert(page, "We cannot tell whether that went through")
    expect(page.get_by_role("button", name="Continue")).to_be_focused()
    assert served.link_status(created) == "confirmed"
    page.reload()
    press_continue(page)

    heading(page, "All done")


@pytest.mark.parametrize("retyped", [PASSWORD, NEW_PASSWORD])
def test_after_a_lost_answer_the_page_says_which_password_was_saved(served, page, retyped):
    served.post("/v1/accounts", {"email": EMAIL})
    page.goto(newest_link(served))
    press_continue(page)
    page.get_by_label("New password").fill(PASSWORD)
    lose_answers(page, CONFIRM)
    page.keyboard.press("Enter")
    alert(page, "We cannot tell")

    page.reload()
    page.get_by_label("New password").fill(retyped)
    page.keyboard.press("Enter")

    heading(page, "All done")
    expect(page.get_by_text("Your earlier try went through")).to_be_visible(
        visible=retyped != PASSWORD
    )
    assert served.log_in(PASSWORD).status == 200


def test_a_hanging_request_shows_that_it_runs_and_then_offers_a_retry(served, page):
    served.link()
    page.clock.install()
    page.goto(newest_link(served))
    held = hold_requests(page, f"**{CONFIRM}")
    button = page.get_by_role("button", name="Continue")

    button.press("Enter")
    button.press("Enter")
    expect(page.get_by_role("status")).to_have_text("One moment…")
    page.clock.fast_forward(10_000)

    alert(page, "Try again in a moment")
    expect(button).to_be_focused()
    assert len(held) <= 1
    page.unroute_all()
    page.keyboard.press("Enter")
    heading(page, "All done")


def test_the_firewalls_refusal_is_told_as_a_wait(served, page):
    served.link()
    page.goto(newest_link(served))
    refusal = {"status": 429, "code": "RATE_LIMITED", "retry_after": 60}
    page.route(f"**{CONFIRM}", lambda route: route.fulfill(status=429, json=refusal))

    press_continue(page)

    alert(page, "Wait a few minutes")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_page_and_the_mails_follow_the_colour_scheme(served, page, scheme):
    served.send(EMAIL)
    served.link()
    page.emulate_media(color_scheme=scheme)
    page.goto(newest_link(served))
    seen = [contrast(text) for text in page.locator("#ask :is(h1, p)").all()]

    for mail in served.messages():
        page.goto("about:blank")
        page.set_content(mail["html"])
        seen += [contrast(text) for text in page.locator("h1, p").all()]

    assert {is_dark for _, is_dark in seen} == {scheme == "dark"}
    assert min(ratio for ratio, _ in seen) >= 4.5


def test_the_html_mail_shows_an_address_to_copy_that_fits_a_phone(served, page):
    served.link()
    link = newest_link(served)
    page.set_viewport_size({"width": 320, "height": 640})

    page.set_content(served.messages()[-1]["html"])

    assert f"copy this address into your browser:\n\n{link}\n" in page.inner_text("body")
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_the_password_form_refuses_a_weak_password_and_keeps_the_link(served, page):
    served.post("/v1/accounts", {"email": EMAIL})
    page.goto(newest_link(served))
    press_continue(page)

    for password, fault in [
        ("short", "This password is too short. Use at least 12 characters."),
        ("x" * 129, "This password is too long. Use at most 128 characters."),
    ]:
        page.get_by_label("New password").fill(password)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text(fault)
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
        press_continue(page)
        heading(page, "All done")

        assert (served.link_status(created), page.url) == (
            "confirmed",
            f"{served.stack.url}/verify-email",
        )
        assert token[20:] not in json.dumps(served.logs)
    page.reload()
    heading(page, "All done")


def test_a_link_that_has_lost_its_token_leads_back_to_the_mail(served, page):
    served.link()
    link = newest_link(served)

    for cut in (link[:-1], link.partition("#")[0], link.replace("#", "%23")[:-20]):
        page.goto("about:blank")
        page.goto(cut)
        heading(page, "This page needs the link from your mail")


def test_a_confirmed_links_bare_address_is_not_called_broken(served, page):
    served.link()
    served.confirm(served.token())

    page.goto(f"{served.stack.url}/verify-email")

    expect(
        page.get_by_text("If you have already confirmed that link, you are done")
    ).to_be_visible()


def test_a_link_works_with_a_final_slash_and_in_its_mails_language(served, page):
    served.link(locale="ko")

    page.goto(newest_link(served).replace("/verify-email", "/verify-email/"))
    page.get_by_role("button").click()

    heading(page, "완료")


def test_a_double_click_does_not_press_the_next_steps_button(served, page):
    served.post("/v1/accounts", {"email": EMAIL})
    page.goto(newest_link(served))
    page.get_by_role("button").click()
    page.get_by_label("New password").fill(PASSWORD)
    page.evaluate("addEventListener('submit', () => { throw new Error('Pressed') })")

    click_again(page.get_by_role("button"))

    heading(page, "Choose a password")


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


def test_a_password_for_a_link_that_ran_out_meanwhile_is_said_to_be_unsaved(served, page):
    served.account()
    served.post("/v1/recovery/email", {"login": EMAIL})
    page.goto(newest_link(served))
    press_continue(page)
    page.get_by_label("New password").fill(NEW_PASSWORD)
    served.advance(3600)

    page.keyboard.press("Enter")

    expect(page.get_by_text("This password was not saved.")).to_be_visible()
    expect(page.get_by_text("you are done").filter(visible=True)).to_have_count(0)
    expect(page.locator("#password")).to_have_value("")


def test_a_link_that_was_refused_once_can_be_tried_again_from_its_mail(served, page):
    served.link()
    page.goto(newest_link(served))
    refusal = {"status": 400, "code": "LINK_INVALID"}
    page.route(f"**{CONFIRM}", lambda route: route.fulfill(status=400, json=refusal), times=1)
    press_continue(page)
    heading(page, "This link is used or out of date")

    page.goto(newest_link(served))
    press_continue(page)

    heading(page, "All done")

"""The captcha page when its widget does not come, in a real browser."""

from playwright.sync_api import expect

from tests.support.app import with_captcha
from tests.support.browser import alert, hold_requests

pytestmark = with_captcha
SCRIPT = "**/turnstile/v0/api.js*"


def test_a_blocked_script_gets_a_message_and_a_retry_that_works(served, page):
    page.route(SCRIPT, lambda route: route.abort(), times=1)
    page.goto(f"{served.stack.url}/captcha?action=send_code")
    alert(page, "The security check could not run")

    page.get_by_role("button", name="Try again").click()

    expect(page.frame_locator("iframe").get_by_label("I am human")).to_be_visible()
    expect(page.get_by_role("alert")).to_be_hidden()


def test_a_script_that_hangs_is_waited_for_and_then_given_up(served, page):
    page.clock.install()
    hold_requests(page, SCRIPT)
    page.goto(f"{served.stack.url}/captcha?action=send_code", wait_until="domcontentloaded")
    expect(page.get_by_role("status")).to_have_text("Loading the security check…")

    page.clock.fast_forward(10_000)

    alert(page, "The security check could not run")


def test_the_widgets_own_error_is_told_in_the_language_asked_for(served, page):
    failing = "turnstile = {render: (_, options) => options['error-callback']()}; showWidget()"
    page.route(SCRIPT, lambda route: route.fulfill(body=failing, content_type="text/javascript"))

    page.goto(f"{served.stack.url}/captcha?action=send_code&locale=ko")

    alert(page, "보안 확인을 실행하지 못했습니다")
    expect(page.get_by_role("button", name="다시 시도")).to_be_visible()

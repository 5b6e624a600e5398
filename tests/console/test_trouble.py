"""Answers that are slow, lost or refused."""

import pytest
from playwright.sync_api import expect

from tests.support.app import EMAIL, PHONE
from tests.support.browser import hold_requests
from tests.support.faults import fault, outage

pytestmark = pytest.mark.slow

LOOKUP = "/v1/admin/lookup"
# An answer that is already on its way when its request is dropped can still arrive.
HOLD_THE_NEXT_ANSWER = """() => {
  const real = fetch;
  window.fetch = async (url, options) => {
    window.fetch = real;
    const response = await real(url, { ...options, signal: null });
    const text = await response.text();
    await new Promise((resolve) => { window.deliver = resolve; });
    return { ok: response.ok, status: response.status, text: async () => text };
  };
}"""


def test_a_late_answer_never_shows_under_a_later_question(console, served, page):
    served.send()
    console.sign_in()
    page.evaluate(HOLD_THE_NEXT_ANSWER)
    console.look_up(PHONE)
    console.shows("Loading")

    console.look_up(EMAIL)
    console.shows("No message to this address")
    page.evaluate("""async () => {
      while (!window.deliver) await new Promise(requestAnimationFrame);
      deliver();
      await new Promise(requestAnimationFrame);
    }""")

    assert page.get_by_role("heading", level=2).first.inner_text() == EMAIL
    assert PHONE not in page.get_by_role("main").inner_text()


def test_an_outage_and_a_timeout_are_named_and_can_be_retried(console, served, page):
    served.send()
    page.clock.install()
    console.sign_in()

    with fault(served, "dynamodb:Query", outage):
        console.look_up(PHONE)
        expect(console.alert).to_contain_text("The service is unavailable")

    console.hold_back(LOOKUP)
    with page.expect_request(f"**{LOOKUP}"):
        console.button("Try again").click()
    page.clock.fast_forward(30_000)
    expect(console.alert).to_contain_text("did not answer within 30 seconds")

    console.button("Try again").click()
    console.shows("A code by SMS was")


def test_an_outage_at_sign_in_is_not_blamed_on_the_key(console, served):
    console.visit()

    with fault(served, "secretsmanager:", outage):
        console.enter("otk_desk")
        expect(console.alert).to_contain_text("The service is unavailable")
    console.button("Try again").click()

    expect(console.tabs).to_have_count(4)


def test_a_change_whose_answer_is_lost_is_not_called_a_failure(console, served, page):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    served.campaign()
    console.sign_in("marketing")
    console.button("Pause spring").click()
    page.route("**/campaigns/spring", lose_the_answer, times=2)

    console.confirm("Pause")
    expect(console.alert).to_contain_text("The change may or may not have been made.")
    console.confirm("Close")
    expect(console.region("spring")).to_contain_text("Paused")

    console.button("Resume spring").click()
    console.confirm("Resume")
    console.confirm("Try again")
    expect(page.get_by_role("status")).to_have_text("Resumed spring.")
    assert served.admin("GET", "/campaigns/spring")["paused"] is False


@pytest.mark.parametrize("gets_through", [True, False])
def test_a_slow_change_stays_in_view_until_it_is_answered(console, page, gets_through):
    console.sign_in("night")
    page.get_by_label("What to block").fill("+82 10")
    console.button("Block…").click()
    held = hold_requests(page, "**/v1/admin/blocks")
    with page.expect_request("**/v1/admin/blocks"):
        console.dialog.get_by_role("button", name="Block", exact=True).click()

    for _ in range(3):  # A page may refuse only the first Escape.
        page.keyboard.press("Escape")
        expect(page.get_by_role("dialog")).to_contain_text("Working…")

    if gets_through:
        held[-1].continue_()
        expect(page.get_by_role("status")).to_contain_text("Blocked")
    else:
        page.route("**/v1/admin/blocks", lambda route: route.abort())
        held[-1].abort()
        expect(console.alert).to_contain_text("The change may or may not have been made.")
        page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_at_an_address_that_the_stack_does_not_allow_it_names_the_right_one(console, served):
    console.host_at("https://elsewhere.example.test")
    console.sign_in()

    console.look_up(PHONE)

    expect(console.alert).to_contain_text(f"Open {served.stack.url}/console instead.")

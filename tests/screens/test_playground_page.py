"""The page around the playground's phone."""

import pytest
from playwright.sync_api import expect

from onetime_tools.local.app import served_stack
from tests.screens.playground import press, type_in
from tests.support.app import with_captcha, with_routes
from tests.support.browser import heading
from tests.support.command import onetime

pytestmark = pytest.mark.slow

OVERFLOWING = """[...document.querySelectorAll(".panel, .choices, #screen, html")]
    .filter((box) => box.scrollWidth > box.clientWidth
        || (box.matches(".panel") && box.scrollHeight > box.clientHeight)
        || box.getBoundingClientRect().right > innerWidth)
    .map((box) => box.outerHTML.slice(0, 80))"""


@with_routes
def test_the_conditions_follow_changes_that_are_made_elsewhere(served, page):
    page.goto(served.stack.url)
    pressed = page.get_by_role("group", name="SMS", exact=True).get_by_role("button", pressed=True)
    expect(pressed).to_have_text("Works")
    page.get_by_role("button", name="+1 min").focus()

    served.post("/_local/faults", {"sms": "opt_out", "providers": {"pool": "refuse"}})

    expect(pressed).to_have_text("Opted out")
    expect(page.locator("#conditions")).to_contain_text("Also set: pool: refuse")
    expect(page.get_by_role("button", name="+1 min")).to_be_focused()


@with_routes
@with_captcha
def test_nothing_overflows_at_any_width(served, page):
    served.link()
    page.goto(served.stack.url)
    press(page, "Send code")
    for _ in range(8):  # Enough to fill the list of requests.
        type_in(page, "Code", "abc")
        press(page, "Verify")
    expect(page.locator("#inbox li")).to_have_count(2)

    for width in (320, 390, 768, 1024, 1200, 1440):
        page.set_viewport_size({"width": width, "height": 800})
        assert (width, page.evaluate(OVERFLOWING)) == (width, [])


def test_a_stack_that_is_down_is_told_and_a_new_run_starts_afresh(served, page):
    page.goto(served.stack.url)
    press(page, "Send code")
    heading(page, "Enter your code")

    page.route("**/_local/config", lambda route: route.abort())
    expect(page.get_by_role("status")).to_contain_text("The local stack does not answer")
    restarted = served.get("/_local/config").json | {"run": "another"}
    page.route("**/_local/config", lambda route: route.fulfill(json=restarted))

    heading(page, "make sure it’s you")
    expect(page.get_by_role("status")).to_be_hidden()


def test_a_webhook_that_the_teams_receiver_refuses_is_shown(receiver, page):
    receiver.goes_down()
    with served_stack(parameters={"WebhookUrl": receiver.url}) as stack:
        page.goto(stack.url)

        press(page, "Send code", "Fill in this code", "Verify")

        expect(page.locator("#events")).to_contain_text("503code.verifiedwebhook, refused")


def test_the_api_reference_says_where_a_code_arrives(served, page):
    served.send()
    page.goto(f"{served.stack.url}/_local/docs/")

    with page.expect_popup() as popup:
        page.get_by_role("link", name="playground's inbox").click()

    expect(popup.value.locator("#inbox")).to_contain_text(served.code())


def test_its_link_opens_the_console_signed_in_with_a_key_of_three_scopes(served, page):
    page.goto(served.stack.url)

    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Console").click()

    expect(opened.value.get_by_role("banner")).to_contain_text("blocks, campaigns, support")
    assert opened.value.url == f"{served.stack.url}/console"


def test_the_consoles_key_and_the_commands_keys_leave_each_other_working(served, page):
    def create(name):
        options = ["--scope", "support", "--json", "--url", served.stack.url]
        return onetime("keys", "create", name, *options).json["key"]

    first = create("first")
    page.goto(f"{served.stack.url}/_local/console")
    expect(page.get_by_role("banner")).to_contain_text("local-console")
    second = create("second")

    page.get_by_role("textbox").fill("kim@example.com")
    page.get_by_role("button", name="Look up").click()

    expect(page.get_by_role("main")).to_contain_text("No message to this address")
    assert [served.get("/v1/admin/key", bearer=key).status for key in (first, second)] == [200, 200]


@pytest.mark.stack(Accounts="off", RedeemCodes="off")
def test_it_has_no_flow_for_a_feature_that_is_off(served, page):
    page.goto(f"{served.stack.url}/#accounts")

    expect(page.locator("#flows a")).to_have_text(["Codes", "Links"])

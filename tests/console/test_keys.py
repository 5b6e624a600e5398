"""Which keys the console takes, and where a key never ends up."""

import shlex

import pytest
from playwright.sync_api import expect

from onetime_tools.local.provision import ADMIN_KEY
from tests.console.console import KEYS
from tests.support.app import PHONE
from tests.support.command import onetime
from tests.support.keys import store_keys

pytestmark = pytest.mark.slow

ALL_THAT_THE_PAGE_KEEPS = """async () => JSON.stringify([
  document.documentElement.outerHTML, [...document.querySelectorAll("input")].map((i) => i.value),
  location.href, history.state, name, document.cookie, localStorage, sessionStorage,
  RegExp.input, await indexedDB.databases(),
])"""


def test_a_key_with_the_accounts_scope_is_refused_with_a_command_that_works(console, page):
    console.visit()

    for key, name in [("otk_people", "people"), (ADMIN_KEY, "admin")]:
        console.enter(key)
        expect(console.alert).to_contain_text(f"The key {name} has the accounts scope")
        expect(console.tabs).to_have_count(0)
        page.keyboard.press("Control+Z")
        page.keyboard.press("Control+Shift+Z")
        assert key not in page.evaluate(ALL_THAT_THE_PAGE_KEEPS)

    command = shlex.split(console.alert.locator("pre").inner_text())
    console.enter(onetime(*command[1:], "--json").json["key"])
    expect(console.tabs).to_have_count(4)


def test_a_key_that_cannot_be_used_is_told_why(console):
    console.visit()

    for key, cause in [
        ("otk_unknown", "does not know that key"),
        ("otk_shop", "none of the console's scopes"),
        ("otk_열쇠", "does not know that key"),
    ]:
        console.enter(key)
        expect(console.alert).to_contain_text(cause)

    console.enter(" otk_desk\u200b ")
    expect(console.tabs).to_have_count(4)


def test_a_key_is_offered_only_what_its_scopes_allow(console, served, page):
    served.block("US")
    served.campaign()

    console.sign_in("night")
    expect(console.tabs).to_have_text(["Blocks"])
    expect(console.button("Unblock United States (US)")).to_be_visible()

    console.sign_in("marketing")
    expect(console.tabs).to_have_text(["Campaigns"])
    expect(console.button("Pause spring")).to_be_visible()

    console.sign_in("desk")
    for view, listed in [("Blocks", "United States"), ("Campaigns", "spring")]:
        console.open(view)
        console.shows(listed)
        console.shows(f"ask someone whose key has the {view.lower()} scope")
        expect(page.get_by_role("main").get_by_role("button")).to_have_text(["Refresh"])


def test_the_key_is_only_in_memory_and_signing_out_or_leaving_forgets_it(console, served, page):
    served.send()
    console.visit()
    assert page.locator("input[type=password], input[name]").count() == 0
    expect(console.key_field).to_have_attribute("autocomplete", "off")
    console.key_field.fill("otk_desk")
    expect(console.key_field).to_have_css("-webkit-text-security", "disc")
    console.key_field.press("Enter")
    console.look_up(PHONE)
    console.shows("Timeline")

    assert "otk_desk" not in page.evaluate(ALL_THAT_THE_PAGE_KEEPS)
    assert page.context.cookies() == []

    console.button("Sign out").click()
    expect(console.key_field).to_be_focused()
    assert PHONE not in page.evaluate(ALL_THAT_THE_PAGE_KEEPS)

    console.enter("otk_desk")
    expect(console.tabs).to_have_count(4)
    # Headless Chromium keeps no page for the Back button, so this is the event that it would get.
    page.evaluate("dispatchEvent(new PageTransitionEvent('pagehide', { persisted: true }))")
    expect(console.key_field).to_be_visible()


def test_a_key_revoked_in_mid_use_returns_to_the_form_and_clears_the_page(console, served, page):
    served.send()
    console.sign_in("desk")
    console.look_up(PHONE)
    console.shows("Timeline")

    store_keys(served, {"night": KEYS["night"]})
    served.advance(10)
    console.button("Look up").click()

    expect(console.alert).to_contain_text("The key desk no longer works")
    expect(console.key_field).to_be_focused()
    assert PHONE not in page.evaluate(ALL_THAT_THE_PAGE_KEEPS)


def test_a_link_signs_in_on_loopback_and_its_key_leaves_the_history(console, page):
    console.visit("#key=otk_on-call")
    expect(console.tabs).to_have_count(4)
    assert page.url == f"{console.base_url}/console"

    console.visit("#key=otk_night")
    expect(console.tabs).to_have_text(["Blocks"])

    history = page.context.new_cdp_session(page).send("Page.getNavigationHistory")["entries"]
    assert [entry["url"] for entry in history if "otk_" in entry["url"]] == []


def test_anywhere_else_a_links_key_is_removed_and_not_used(console, page):
    console.host_at("https://verify.example.test")

    console.visit("#key=otk_on-call")

    expect(console.alert).to_contain_text("The key in the link was not used")
    assert page.url == "https://verify.example.test/console"
    assert [url for url in console.urls if "/v1/" in url] == []

    console.enter(ADMIN_KEY)
    expect(console.alert).to_contain_text(
        "--scope support blocks surge campaigns --stack onetime-local"
    )


def test_another_page_of_the_origin_can_neither_keep_hold_of_it_nor_frame_it(served, page):
    page.goto(f"{served.stack.url}/.well-known/jwks.json")

    with page.context.expect_page() as opening:
        page.evaluate("() => { window.opened = open('/console'); }")
    expect(opening.value.get_by_label("API key")).to_be_visible()
    assert opening.value.evaluate("opener === null")
    assert page.evaluate("opened.closed")

    assert page.evaluate("""() => new Promise((resolve) => {
      const frame = Object.assign(document.createElement("iframe"), { src: "/console" });
      frame.onload = () => resolve(frame.contentDocument === null);
      document.body.append(frame);
    })""")

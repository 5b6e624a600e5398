"""The page itself: where it works, for whom, and what it does with users' text."""

import re

import pytest
from playwright.sync_api import expect

from tests.console.console import empty_a_range, spend_budget
from tests.support.app import PHONE

pytestmark = pytest.mark.slow
with_few_mails = pytest.mark.stack(MailsPerHour="5")

MARKUP = '<img src=x onerror="document.title=1"><b>10%</b></script>'
VIEWS = {"Traffic": "By country", "Blocks": "Gains one", "Campaigns": "Redeemed"}
LOWEST_CONTRAST = """() => {
  const parts = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const linear = (c) => (c <= 10 ? c / 3294 : (c / 269 + 0.052) ** 2.4);
  const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
  const behind = (element) => {
    const colour = parts(getComputedStyle(element).backgroundColor);
    return colour[3] === 0 ? behind(element.parentElement) : colour;
  };
  const hasText = (element) => [...element.childNodes].some((node) => node instanceof Text);
  const texts = [...document.querySelectorAll("body :not(noscript)")].filter(hasText);
  return Math.min(...texts.map((e) => {
    const ratio = light(parts(getComputedStyle(e).color)) / light(behind(e));
    return Math.max(ratio, 1 / ratio);
  }));
}"""
SPILLING = """() => {
  const boxes = document.querySelectorAll("html, dialog, .card, .segments, .brand bdi, nav");
  const pen = document.createElement("canvas").getContext("2d");
  const isCut = (select) => {
    const { font, paddingLeft, paddingRight } = getComputedStyle(select);
    const room = select.clientWidth - parseFloat(paddingLeft) - parseFloat(paddingRight);
    pen.font = font;
    return pen.measureText(select.selectedOptions[0].text).width > room;
  };
  return [
    ...[...boxes].filter((box) => box.scrollWidth > box.clientWidth),
    ...[...document.querySelectorAll("select")].filter(isCut),
  ].map((element) => element.cloneNode().outerHTML);
}"""


def every_screen(console, served):
    """Fill the stack with long texts, and yield the name of each screen while it is shown."""
    address = f"{'a' * 60}@{'b' * 50}.example.com"
    served.account(email=address)
    served.guess_wrong(served.send(address))
    served.block(f"@{address.partition('@')[2]}")
    served.campaign("c" * 64, benefit={"text": "W" * 140})
    empty_a_range(served)
    spend_budget(served, "kim{}@example.com")
    served.drain()

    console.visit()
    console.enter("otk_people")
    console.shows("onetime keys create")
    yield "key form"
    console.enter("otk_on-call")
    console.look_up(address)
    console.shows("Timeline")
    yield "Lookup"
    for view, loaded in VIEWS.items():
        console.open(view)
        console.shows(loaded)
        yield view
    console.button(f"Pause {'c' * 64}").click()
    yield "dialog"
    console.confirm("Cancel")
    served.admin("POST", "/surge", {"factor": 20, "seconds": 3600})
    console.open("Blocks")
    console.shows("20 times the usual budgets")
    yield "surge"
    console.button("Replace surge…").click()
    yield "surge's dialog"


@with_few_mails
def test_nothing_overflows_a_narrow_phone(console, served, page):
    spilling = []

    for screen in every_screen(console, served):
        for width in (320, 360, 390):
            page.set_viewport_size({"width": width, "height": 740})
            spilling += [(screen, width, element) for element in page.evaluate(SPILLING)]

    assert spilling == []


@with_few_mails
def test_it_follows_dark_mode_and_is_legible_in_both(console, served, page):
    for screen in every_screen(console, served):
        for scheme, background in [("dark", "rgb(9, 9, 11)"), ("light", "rgb(244, 244, 245)")]:
            page.emulate_media(color_scheme=scheme)
            expect(page.locator("body")).to_have_css("background-color", background)
            assert page.evaluate(LOWEST_CONTRAST) >= 4.5, (screen, scheme)


def test_it_works_by_keyboard_alone(console, served, page):
    def tab_to(control, key="Tab"):
        expect(control).to_be_visible()
        for _ in range(12):
            page.keyboard.press(key)
            if control.evaluate("control => control === document.activeElement"):
                return expect(control).to_have_css("outline-style", "solid")
        pytest.fail(f"{key} does not reach {control}")

    served.account()
    console.visit()
    page.keyboard.type("otk_on-call\n")
    expect(page.get_by_label("Phone number")).to_be_focused()
    for key in ("Shift+Tab", "ArrowRight", "Tab"):
        page.keyboard.press(key)
    page.keyboard.type("kim\n")
    console.shows("The account is active")

    tab_to(console.button("Blocks"), "Shift+Tab")
    page.keyboard.press("Enter")
    tab_to(page.get_by_label("What to block"))
    page.keyboard.type("sms\n")
    expect(console.button("Cancel")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.get_by_label("What to block")).to_be_focused()
    page.keyboard.press("Enter")
    tab_to(console.button("Block"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_be_focused()
    tab_to(console.button("Unblock SMS"))

    assert [block["target"] for block in served.listed("/blocks")] == ["sms"]


@pytest.mark.stack(AppName="Tom's $hop")
def test_markup_and_bidi_characters_in_users_text_stay_text(console, served, page):
    (code,) = served.coupons(benefit=f"{MARKUP}\u202eevil\n")
    served.redeem(code, MARKUP, order_id="שלום 12")
    console.sign_in()

    console.look_up(code, "Redeem code")
    expect(console.region("Timeline")).to_contain_text(MARKUP)
    expect(page.get_by_text("שלום 12")).to_have_css("unicode-bidi", "isolate")
    expect(page.get_by_text("שלום 12")).to_have_js_property("tagName", "BDI")
    console.open("Campaigns")
    expect(console.region("spring")).to_contain_text(rf"{MARKUP}\u202eevil\u000a")

    assert page.locator("body img, body b").count() == 0
    assert page.title() == "Console · Tom's $hop"


@pytest.mark.stack(AllowedOrigins="https://*.example.test")
@pytest.mark.parametrize("base_url", ["https://api.example.test/live", "https://id.example.test"])
def test_it_works_under_a_stage_prefix_and_on_a_custom_domain(console, served, base_url):
    served.send()
    console.host_at(base_url)
    console.sign_in()

    console.look_up(PHONE)

    console.shows("A code by SMS was")
    assert f"{base_url}/v1/admin/lookup" in console.urls


def test_the_page_is_the_same_for_everyone_and_allows_only_its_own_code(app):
    first, second = app.get("/console"), app.get("/console?key=x", bearer="otk_desk")
    policy = first.headers["Content-Security-Policy"]

    assert (first.status, first.calls) == (200, [])
    assert len({re.sub(r'nonce="[\w-]+"', "", page.text) for page in (first, second)}) == 1
    assert policy != second.headers["Content-Security-Policy"]
    assert re.sub(r"nonce-[\w-]+", "nonce", policy).split("; ") == [
        "default-src 'none'",
        "script-src 'nonce'",
        "style-src 'nonce'",
        "img-src data:",
        "base-uri 'none'",
        "form-action 'none'",
        "frame-ancestors 'none'",
        "connect-src 'self'",
        "require-trusted-types-for 'script'",
        "trusted-types 'none'",
    ]


@pytest.mark.stack(Accounts="off", RedeemCodes="off")
def test_it_offers_nothing_of_a_feature_that_is_off(console):
    console.sign_in()

    expect(console.tabs).to_have_text(["Lookup", "Traffic", "Blocks"])
    expect(console.page.get_by_role("radio")).to_have_count(1)

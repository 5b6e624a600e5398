"""Brands' mails and pages, the playground's inbox and the preview, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.screens.playground import press
from tests.support.app import EMAIL, PASSWORD, with_captcha
from tests.support.brands import PARTNER, with_brands, write_files
from tests.support.browser import contrast, heading
from tests.support.command import onetime

pytestmark = with_brands("[brands.tokenshop]\ncolor = '#000'")
IS_LOADED = "image => image.complete && image.naturalWidth > 0"
SCROLLS_SIDEWAYS = "document.documentElement.scrollWidth > innerWidth"


@pytest.fixture
def stack_options(stack_options, tmp_path):
    write_files(tmp_path)
    return stack_options


def mailed(served, **more):
    served.link(**more)
    served.drain()
    return served.messages()[-1]


def test_a_links_page_keeps_its_look_over_a_reload_and_loads_nothing_else(served, page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))

    page.goto(mailed(served, brand="partner", locale="ko")["link"])
    page.reload()
    assert page.locator("img").evaluate(IS_LOADED)
    page.get_by_role("button", name="계속하기").click()

    heading(page, "완료되었습니다")
    expect(page.locator("#close")).to_contain_text("오크 프로")
    assert page.url == f"{served.stack.url}/verify-email?locale=ko&brand=partner"
    assert all(url.startswith(f"{served.stack.url}/v") for url in requests)


def test_a_sign_up_in_one_language_makes_an_account_of_it_in_any_browser(served, page):
    served.post("/v1/accounts", {"email": EMAIL, "locale": "ja"})
    served.drain()

    page.goto(served.messages()[0]["link"])
    page.get_by_role("button").click()
    page.get_by_label("新しいパスワード").fill(PASSWORD)
    page.keyboard.press("Enter")

    heading(page, "完了しました")
    assert [account["locale"] for account in served.listed("/accounts")] == ["ja"]


@pytest.mark.parametrize("mangle", [lambda link: link, lambda link: link.replace("#", "%23")])
def test_the_brand_in_a_link_is_not_taken_for_its_token(served, page, mangle):
    page.goto(mangle(mailed(served, brand="tokenshop", locale="es")["link"]))
    page.reload()

    page.get_by_role("button", name="Continuar").click()

    heading(page, "Todo listo")


def test_every_brands_button_can_be_read_in_light_and_dark_on_a_small_phone(served, page):
    page.set_viewport_size({"width": 320, "height": 600})
    for number, brand in enumerate(["default", "partner", "tokenshop"]):
        mail = mailed(served, to=f"kim{number}@example.com", subject=brand, brand=brand)
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)

            page.goto("about:blank")
            page.set_content(mail["html"])
            assert contrast(page.get_by_role("link"))[0] >= 4.5
            assert not page.evaluate(SCROLLS_SIDEWAYS)

            page.goto(mail["link"])
            assert contrast(page.get_by_role("button"))[0] >= 4.5
            assert not page.evaluate(SCROLLS_SIDEWAYS)


def test_a_mail_without_its_styles_and_images_still_names_its_sender_and_has_its_link(served, page):
    mail = mailed(served)
    page.set_viewport_size({"width": 320, "height": 600})

    page.set_content(re.sub(r'(?s)<style>.*?</style>| (style|src)="[^"]*"', "", mail["html"]))

    expect(page.get_by_role("img", name="Acorn")).to_be_visible()
    assert page.locator("h1").bounding_box()["width"] <= 320
    expect(page.get_by_role("link", name="Confirm my address")).to_have_attribute(
        "href", mail["link"]
    )


def test_the_playground_sends_as_a_brand_and_shows_the_mail_as_it_looks(served, page):
    page.goto(f"{served.stack.url}/#links")
    press(page, "Oak Pro")
    page.get_by_label("E-mail address").fill(EMAIL)
    page.keyboard.press("Enter")

    expect(page.locator("#inbox")).to_contain_text(f"From {PARTNER}")
    mail = page.frame_locator("#inbox iframe")
    assert mail.locator("img").evaluate(IS_LOADED)
    expect(mail.locator("h1")).to_have_text("Confirm your e-mail address")
    page.wait_for_function("document.querySelector('#inbox iframe').style.height")
    with page.expect_popup() as popup:
        mail.get_by_role("link").click()
    expect(popup.value).to_have_title("Oak Pro")


@with_captcha
def test_the_client_names_its_brand_in_its_messages_and_its_captcha(served, client):
    client.reload(brand="partner")
    served.account(email="lee@example.com")

    sent = client.sendCode({"channel": "email", "to": EMAIL})
    client.signUp("new@example.com")
    client.logIn({"login": "lee@example.com", "password": PASSWORD})
    client.changeEmail({"email": "moved@example.com", "password": PASSWORD})
    served.drain()
    assert [mail["from"] for mail in served.messages()] == [PARTNER] * 3

    served.guess_wrong(sent, times=3)
    client.page.evaluate("(sent) => { onetime.checkCode(sent, '000000') }", sent)
    expect(client.page.frame_locator("iframe").locator(".app")).to_have_text("Oak Pro")


def test_the_preview_shows_each_state_and_switches_to_dark(page, tmp_path):
    onetime("preview", "--out", tmp_path / "all.html")
    page.goto((tmp_path / "all.html").as_uri())
    choosing = page.frame_locator('[title="link_page:choose"]')

    expect(choosing.get_by_role("heading")).to_have_text("Choose a password")
    for is_dark in (True, False):
        page.get_by_label("Dark").set_checked(is_dark)
        assert contrast(choosing.get_by_role("heading"))[1] == is_dark

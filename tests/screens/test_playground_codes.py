"""The playground's code and link screens."""

import tomllib

import pytest
from playwright.sync_api import expect

from onetime_tools.local import switches
from tests.screens.playground import enter_the_code, follow_the_link, phone_screen, press, type_in
from tests.support.app import EMAIL, PHONE, with_captcha
from tests.support.browser import alert, click_again, heading, hold_requests

pytestmark = pytest.mark.slow


def test_a_phone_number_is_verified_from_the_inbox_across_a_reload(served, page):
    page.goto(served.stack.url)
    heading(page, "make sure it’s you")
    press(page, "Send code")
    type_in(page, "Code", "00000")
    press(page, "Verify")
    alert(page, "Tries left: 4")
    heading(page, "Enter your code")

    page.reload()
    expect(phone_screen(page)).to_contain_text("Expires in 10:00 · Tries left: 4")
    press(page, "Fill in this code", "Verify")

    heading(page, "Verified")
    expect(page.locator("#events")).to_contain_text("code.verified")


def test_what_was_typed_is_kept_and_its_faults_are_told_in_plain_words(served, page):
    page.goto(served.stack.url)
    type_in(page, "Mobile number", "+1 202 555 0143")
    press(page, "E-mail", "SMS", "Send code")
    type_in(page, "Code", "abc")
    press(page, "Verify")
    alert(page, "That is not a code. Enter the digits from the message.")

    press(page, "Back")
    page.reload()

    expect(page.get_by_label("Mobile number")).to_have_value("+1 202 555 0143")
    type_in(page, "Mobile number", "0" * 400)
    press(page, "한국어", "Send code")
    alert(page, "입력한 내용을 읽을 수 없습니다")


@pytest.mark.parametrize("death", ["last guess", "guessed elsewhere", "expired"])
def test_a_dead_code_loses_its_input_and_countdown_and_offers_a_new_one(served, page, death):
    page.goto(served.stack.url)
    with page.expect_response("**/v1/codes") as answer:
        press(page, "Send code")
    heading(page, "Enter your code")
    if death == "expired":
        press(page, "+10 min")
    else:
        served.guess_wrong(answer.value.json(), times=4 if death == "last guess" else 5)
        type_in(page, "Code", "00000")
        press(page, "Verify")

    heading(page, "You need a new code")
    page.reload()
    heading(page, "You need a new code")
    expect(phone_screen(page).get_by_role("textbox")).to_have_count(0)
    expect(phone_screen(page)).not_to_contain_text("Expires in")
    served.advance(5)
    press(page, "Send a new code")
    enter_the_code(served, page, PHONE)
    heading(page, "Verified")


def test_a_send_that_comes_too_soon_offers_the_earlier_code_only_while_it_works(served, page):
    page.goto(served.stack.url)
    with page.expect_response("**/v1/codes") as answer:
        press(page, "Send code")
    press(page, "Back", "Send code")
    heading(page, "Enter your code")
    alert(page, "The code that we sent earlier still works.")

    served.check(answer.value.json())
    press(page, "Back", "Send code")

    heading(page, "make sure it’s you")
    expect(page.get_by_role("alert")).to_have_text(
        "It is too soon for another message. You can ask again in 5 seconds."
    )


def test_a_call_takes_the_place_of_an_sms_that_never_came(served, page, monkeypatch, tmp_path):
    # With another number in it, the overlay cannot be mistaken for a copy in the page's script.
    overlay = (switches.OVERLAYS / "calls.toml").read_text("utf-8").replace("0100", "0199")
    (tmp_path / "calls.toml").write_text(overlay, "utf-8")
    monkeypatch.setattr(switches, "OVERLAYS", tmp_path)
    page.goto(served.stack.url)
    page.get_by_role("group", name="SMS", exact=True).get_by_text("Drops").click()
    expect(page.get_by_role("button", name="Drops", pressed=True)).to_be_visible()
    press(page, "Send code", "Call me instead")
    heading(page, "Calls are off")
    shown = tomllib.loads(phone_screen(page).locator("pre").inner_text())
    assert shown == {"policy": tomllib.loads(overlay)}
    served.advance(5)

    press(page, "Turn on for this run", "Call me instead")

    expect(phone_screen(page)).to_contain_text(f"We are calling {PHONE}")
    expect(page.locator("#inbox")).to_contain_text(f"Call to {PHONE}")
    press(page, "Fill in this code", "Verify")
    heading(page, "Verified")
    assert [message["channel"] for message in served.messages()] == ["voice"]


def test_a_message_that_fails_is_followed_by_the_offer_of_another_channel(served, page):
    page.goto(served.stack.url)
    press(page, "KakaoTalk", "Turn on for this run")
    page.get_by_role("group", name="KakaoTalk", exact=True).get_by_text("Drops").click()
    expect(page.get_by_role("button", name="Drops", pressed=True)).to_be_visible()

    press(page, "Send code")

    alert(page, f"The message did not reach {PHONE}. Try another way.")
    expect(phone_screen(page)).not_to_contain_text("We sent")
    expect(page.get_by_role("button", name="Text me instead")).to_have_class("primary")
    served.advance(5)
    press(page, "Text me instead", "Fill in this code", "Verify")
    heading(page, "Verified")


def test_a_message_that_arrives_is_not_said_to_have_failed(served, page):
    page.goto(served.stack.url)
    press(page, "WhatsApp", "Turn on for this run")
    with page.expect_response("**/v1/codes/status"):
        press(page, "Send code")

    expect(page.locator("#inbox")).to_contain_text(f"WhatsApp to {PHONE}")
    expect(phone_screen(page)).to_contain_text("We sent 6 digits")


@pytest.mark.stack((switches.OVERLAYS / "calls.toml").read_text("utf-8"))
def test_after_three_lost_sms_a_call_waits_only_for_the_pause(served, page):
    def after_the_pause(button):
        expect(page.get_by_role("button", name=f"{button} in 0:05")).to_be_disabled()
        served.advance(5)
        press(page, button)

    call = page.get_by_role("button", name="Call me instead")
    served.faults["sms"] = "drop"
    page.goto(served.stack.url)
    press(page, "Send code")
    after_the_pause("Send again")
    after_the_pause("Send again")
    expect(page.get_by_role("button", name="Send again in 9:50")).to_be_disabled()
    expect(call).to_be_disabled()
    served.advance(5)
    expect(call).to_be_enabled()
    alert(page, "did not reach")  # If this news came later, it would replace the refusal below.

    press(page, "Back", "Send code")
    alert(page, "You can also get the code another way.")
    expect(page.get_by_role("button", name="Send again in 9:45")).to_be_disabled()
    press(page, "Call me instead")

    expect(phone_screen(page)).to_contain_text(f"We are calling {PHONE}")
    expect(page.get_by_role("button", name="Text me instead")).to_be_disabled()
    press(page, "Fill in this code", "Verify")
    heading(page, "Verified")


def test_a_first_call_that_is_refused_can_be_asked_for_again(served, page):
    page.goto(served.stack.url)
    press(page, "Send code", "Call me instead", "Turn on for this run", "Call me instead")
    alert(page, "You can ask again in 5 seconds.")
    served.advance(5)

    press(page, "Call me instead")

    expect(phone_screen(page)).to_contain_text(f"We are calling {PHONE}")


@with_captcha
def test_the_captcha_opens_once_can_be_closed_and_lets_the_fourth_guess_through(served, page):
    page.goto(served.stack.url)
    with page.expect_response("**/v1/codes") as answer:
        press(page, "Send code")
    served.guess_wrong(answer.value.json(), times=3)
    press(page, "Fill in this code")
    held = hold_requests(page, "**/v1/codes/check")

    with page.expect_request("**/v1/codes/check"):
        page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    page.unroute_all()
    expect(page.get_by_role("dialog")).to_have_count(1)
    assert len(held) <= 1
    page.keyboard.press("Escape")
    alert(page, "The security check was closed.")
    expect(page.get_by_label("Code", exact=True)).to_be_focused()

    page.set_viewport_size({"width": 320, "height": 640})
    press(page, "Verify")
    assert page.locator("dialog iframe").bounding_box()["width"] >= 300
    page.get_by_role("button", name="Cancel").click()
    press(page, "Verify")
    page.frame_locator("iframe").frame_locator("iframe").get_by_label("I am human").click()
    heading(page, "Verified")


def test_a_teams_link_is_corrected_resent_and_confirmed(served, page):
    page.goto(f"{served.stack.url}/#links")
    heading(page, "Confirm your e-mail")
    type_in(page, "E-mail address", "kim@exampel.com")
    press(page, "Send link", "Correct the address", "Back")
    expect(phone_screen(page)).to_contain_text("kim@exampel.com")
    press(page, "Correct the address")
    expect(page.get_by_label("E-mail address")).to_have_value("kim@exampel.com")
    type_in(page, "E-mail address", EMAIL)
    press(page, "Send link")
    heading(page, "Check your inbox")

    press(page, "Send it again")
    alert(page, "You can ask again in 1 minute.")
    served.advance(60)
    press(page, "Send it again")
    expect(page.get_by_role("link", name="Open this link")).to_have_count(3)
    follow_the_link(page)

    heading(page, "The link is confirmed")


@pytest.mark.parametrize("fault", ["refuse", "drop"])
def test_a_mail_that_did_not_arrive_is_not_shown_as_sent_or_expired(served, page, fault):
    served.faults["email"] = fault
    page.goto(f"{served.stack.url}/#links")

    press(page, "Send link")

    heading(page, "The mail did not get through")
    served.faults["email"] = "ok"
    served.advance(60)
    press(page, "Send it again")
    heading(page, "Check your inbox")


def test_the_earlier_link_is_still_watched_when_a_resend_fails(served, page):
    page.goto(f"{served.stack.url}/#links")
    press(page, "Send link")
    heading(page, "Check your inbox")
    served.advance(60)
    served.faults["email"] = "refuse"
    press(page, "Send it again")
    heading(page, "The mail did not get through")
    expect(phone_screen(page)).not_to_contain_text("expired")

    follow_the_link(page)

    heading(page, "The link is confirmed")


def test_an_answer_for_one_flow_does_not_replace_anothers_screen(served, page):
    page.goto(served.stack.url)
    hold_requests(page, "**/v1/codes")
    with page.expect_request("**/v1/codes"):
        press(page, "Send code")
    page.get_by_role("link", name="Checkout").click()

    page.unroute_all()

    page.wait_for_function("sessionStorage['playground:flow:codes'].includes('enterCode')")
    heading(page, "Your cart")
    page.get_by_role("link", name="Codes").click()
    heading(page, "Enter your code")


def send_three(served, page):
    page.goto(served.stack.url)
    press(page, "Send code")
    for sent in (2, 3):
        expect(page.get_by_role("button", name="Send again in 0:05")).to_be_visible()
        served.advance(5)
        press(page, "Send again")
        expect(page.locator("#inbox li")).to_have_count(sent)
    expect(page.get_by_role("button", name="Send again in")).to_be_visible()


def test_a_new_tab_that_is_told_of_the_earlier_code_can_enter_it(served, page):
    send_three(served, page)
    other = page.context.new_page()
    other.goto(served.stack.url)

    press(other, "Send code")

    alert(other, "The code that we sent earlier still works.")
    enter_the_code(served, other, PHONE)
    heading(other, "Verified")
    heading(page, "You need a new code")


def test_an_older_code_says_that_it_cost_a_try_and_typing_clears_that(served, page):
    send_three(served, page)

    type_in(page, "Code", served.messages()[1]["code"])
    press(page, "Verify")

    alert(page, "That is an older code. Enter the one in the newest message. Tries left: 4.")
    type_in(page, "Code", "1")
    expect(page.get_by_role("alert")).to_be_hidden()


@with_captcha
def test_a_captcha_that_is_down_is_named_and_holds_nobody_once_it_is_back(served, page):
    def send_with_the_captcha():
        press(page, "Send again")
        page.frame_locator("dialog iframe").frame_locator("iframe").get_by_label("human").click()

    send_three(served, page)
    served.advance(5)
    served.faults["captcha"] = "timeout"
    send_with_the_captcha()
    alert(page, "The security check is not working right now. Try again in 10 seconds.")

    served.faults["captcha"] = "ok"
    served.advance(10)
    send_with_the_captcha()

    expect(page.locator("#inbox li")).to_have_count(4)


@with_captcha
def test_escape_closes_the_captcha_from_inside_its_frame(served, page):
    send_three(served, page)
    served.advance(5)
    press(page, "Send again")
    frame = page.frame_locator("dialog iframe")
    expect(frame.locator("#widget iframe")).to_be_visible()

    frame.locator(".app").click()
    page.keyboard.press("Escape")

    alert(page, "The security check was closed.")


@pytest.mark.stack((switches.OVERLAYS / "calls.toml").read_text("utf-8"))
def test_a_call_that_the_provider_refuses_stays_on_offer(served, page):
    served.faults["voice"] = "refuse"
    page.goto(served.stack.url)
    press(page, "Send code")
    heading(page, "Enter your code")
    served.advance(5)
    press(page, "Call me instead")
    alert(page, "We could not send it.")

    served.faults["voice"] = "ok"
    press(page, "Call me instead")

    expect(phone_screen(page)).to_contain_text(f"We are calling {PHONE}")


def test_a_double_click_acts_once(served, page):
    page.goto(served.stack.url)
    press(page, "Send code")
    type_in(page, "Code", "00000")
    press(page, "Verify")
    alert(page, "Tries left: 4")

    page.get_by_label("Code", exact=True).press("Enter")
    type_in(page, "Code", "00000")
    for button in ("Verify", "Back"):
        click_again(page.get_by_role("button", name=button))

    press(page, "Verify")
    alert(page, "Tries left: 3")
    assert len(served.logged("challenge_rejected")) == 2


def test_a_message_that_arrives_out_of_sight_is_announced_until_it_is_seen(served, page):
    page.set_viewport_size({"width": 360, "height": 420})
    page.goto(served.stack.url)
    notice = page.get_by_role("button", name="New message in the inbox")
    served.send()

    notice.click()

    expect(page.locator("#inbox .bubble")).to_be_in_viewport()
    expect(notice).to_be_hidden()

"""The playground's account screens."""

import pytest
from playwright.sync_api import expect

from tests.screens.playground import (
    enter_the_code,
    follow_the_link,
    log_in,
    phone_screen,
    press,
    type_in,
)
from tests.support.app import EMAIL, NEW_PASSWORD, PASSWORD, PHONE, limits
from tests.support.browser import alert, heading

pytestmark = pytest.mark.slow


def test_an_account_is_made_given_a_phone_and_recovered(served, page):
    page.goto(f"{served.stack.url}/#accounts")
    heading(page, "Create your account")
    type_in(page, "E-mail address", EMAIL)
    press(page, "Sign up")
    heading(page, "Check your inbox")
    follow_the_link(page, PASSWORD)
    press(page, "Continue")
    heading(page, "Welcome back")
    type_in(page, "Password", PASSWORD)
    press(page, "Log in", "Add phone")
    heading(page, "Add a phone")
    press(page, "Send code")
    enter_the_code(served, page, PHONE)
    heading(page, "Save this number")
    type_in(page, "Password", "mistyped")
    press(page, "Save")
    alert(page, "That is not your current password.")
    type_in(page, "Password", PASSWORD)
    press(page, "Save")
    expect(page.locator("#inbox")).to_contain_text("A phone number was added")

    press(page, "Log out")
    type_in(page, "E-mail or username", EMAIL.upper())
    press(page, "Forgot your password?")
    heading(page, "Get back in")
    expect(page.get_by_label("E-mail or username")).to_have_value(EMAIL.upper())
    press(page, "Text me a temporary password")
    heading(page, "Check your texts")
    expect(phone_screen(page)).to_contain_text("Enter its digits as your password.")
    expect(page.get_by_label("E-mail or username")).to_have_value(EMAIL.upper())
    expect(page.get_by_text("Onetime temporary password")).to_be_visible()
    press(page, "Fill in this code", "Log in")
    heading(page, "Choose a new password")
    page.reload()
    type_in(page, "New password", NEW_PASSWORD)
    press(page, "Save")

    heading(page, "Your account")
    stored = page.evaluate("JSON.stringify([localStorage, sessionStorage])")
    assert [secret for secret in (PASSWORD, NEW_PASSWORD) if secret in stored] == []


@limits(failed_logins_per_login=(2, 2))
def test_a_reload_keeps_the_session_and_the_device_token(served, page):
    served.account()
    log_in(served, page)
    served.advance(3601)
    page.reload()
    heading(page, "Your account")
    press(page, "Log out")
    heading(page, "Welcome back")
    assert [served.log_in("a stranger's guess").status for _ in range(3)] == [401, 401, 429]

    page.reload()
    type_in(page, "Password", PASSWORD)
    press(page, "Log in")

    heading(page, "Your account")


@pytest.mark.parametrize("then", ["a change", "a reload"])
def test_an_ended_session_leads_back_to_the_login(served, page, then):
    served.account()
    log_in(served, page)
    served.me(served.log_in(), "/password", current_password=PASSWORD, new_password=NEW_PASSWORD)

    if then == "a reload":
        page.reload()
    else:
        press(page, "Change e-mail")
        heading(page, "Change your e-mail")
        type_in(page, "New e-mail address", "new@example.com")
        type_in(page, "Password", PASSWORD)
        press(page, "Send link")

    heading(page, "Welcome back")
    alert(page, "Your session has ended. Log in again.")
    type_in(page, "Password", NEW_PASSWORD)
    press(page, "Log in")
    heading(page, "Your account")


def test_a_code_logs_in_and_stands_in_for_the_password_in_a_change(served, page):
    page.goto(f"{served.stack.url}/#accounts")
    press(page, "Use a code, with no password")
    heading(page, "Code login is off")
    press(page, "Turn on for this run")
    heading(page, "Log in with a code")
    type_in(page, "E-mail or mobile number", "010-2345-6789")
    press(page, "Send code")
    enter_the_code(served, page, PHONE)
    heading(page, "Your account")

    press(page, "Add e-mail")
    enter_the_code(served, page, PHONE)
    type_in(page, "New e-mail address", EMAIL)
    press(page, "Send link")
    heading(page, "Check your inbox")
    follow_the_link(page)
    press(page, "Continue")

    expect(phone_screen(page)).to_contain_text(f"e-mail{EMAIL}phone{PHONE}passwordnone")


def test_an_authenticator_is_added_asked_for_and_removed(served, page):
    served.account()
    log_in(served, page)
    press(page, "Add authenticator")
    enter_the_code(served, page, EMAIL)
    heading(page, "Add an authenticator")
    type_in(page, "Password", PASSWORD)
    press(page, "Continue")
    heading(page, "Scan this code")
    page.wait_for_function("document.querySelector('.qr').naturalWidth")
    press(page, "Fill in the app’s code", "Turn on")
    heading(page, "Keep these backup codes")
    first, second, *_ = page.inner_text(".backup-codes").split()

    press(page, "I have kept them", "Log out")
    type_in(page, "Password", PASSWORD)
    press(page, "Log in")
    heading(page, "Enter your app’s code")
    type_in(page, "Code", first)
    press(page, "Log in", "Remove authenticator")
    heading(page, "Remove your authenticator")
    type_in(page, "Code", second)
    press(page, "Remove")

    expect(phone_screen(page)).to_contain_text("authenticatoroff")


def test_a_second_tab_follows_a_logout_and_the_next_persons_login(served, page):
    served.account()
    served.account(username="lee", email="lee@example.com", phone=None)
    log_in(served, page)
    other = page.context.new_page()
    other.goto(f"{served.stack.url}/#accounts")
    press(other, "Change password")

    press(page, "Log out")
    heading(other, "Welcome back")
    type_in(page, "E-mail or username", "lee")
    type_in(page, "Password", PASSWORD)
    press(page, "Log in")

    expect(phone_screen(other)).to_contain_text("lee@example.com")

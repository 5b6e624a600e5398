"""The playground's account screens."""

import re

import pytest
from playwright.sync_api import expect

from tests.screens.playground import (
    enter_the_code,
    enter_the_password,
    follow_the_link,
    log_in,
    phone_screen,
    press,
    type_in,
)
from tests.support.app import EMAIL, NEW_PASSWORD, PASSWORD, PHONE, limits
from tests.support.browser import alert, heading, hold_requests, lose_answers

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
    enter_the_password(page)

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
    enter_the_password(page, NEW_PASSWORD)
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
    expect(phone_screen(page)).to_contain_text("This address had no account, so we have made one.")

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
    enter_the_password(page)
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


def scan_a_new_app(served, page, to=EMAIL):
    enter_the_code(served, page, to)
    heading(page, "Add an authenticator")
    type_in(page, "Password", PASSWORD)
    press(page, "Continue")
    heading(page, "Scan this code")


def test_the_next_person_finds_nothing_of_the_last_in_a_tab_that_was_away(served, page):
    served.account()
    served.account(username="lee", email="lee@example.com", phone=None)
    log_in(served, page)
    press(page, "Change phone")
    type_in(page, "Mobile number", "010-9999-1234")
    press(page, "Back", "Add authenticator")
    scan_a_new_app(served, page)
    press(page, "Fill in the app’s code", "Turn on")
    backup_code = page.inner_text(".backup-codes").split()[0]
    page.goto(f"{served.stack.url}/_local/config")
    other = page.context.new_page()
    other.goto(f"{served.stack.url}/#accounts")
    press(other, "Log out")
    enter_the_password(other, login="lee")
    heading(other, "Your account")

    page.goto(f"{served.stack.url}/#accounts")

    expect(phone_screen(page)).to_contain_text("lee@example.com")
    kept = page.evaluate("JSON.stringify(sessionStorage)")
    assert [text for text in (backup_code, EMAIL, "9999-1234") if text in kept] == []
    for tab in (page, other):
        expect(tab.locator("#authenticator")).to_be_hidden()


def test_each_person_has_their_own_stand_in_app(served, page):
    people = {"kim": EMAIL, "lee": "lee@example.com"}
    page.goto(f"{served.stack.url}/#accounts")
    press(page, "I have an account")
    for login, email in people.items():
        served.account(username=login, email=email, phone=None)
        enter_the_password(page, login=login)
        press(page, "Add authenticator")
        scan_a_new_app(served, page, email)
        press(page, "Fill in the app’s code", "Turn on", "I have kept them", "Log out")
        heading(page, "Welcome back")
        expect(page.locator("#requests")).not_to_contain_text("backup_codes")
    served.advance(60)

    enter_the_password(page, login="KIM")

    expect(page.locator("#app-label")).to_contain_text(EMAIL)
    press(page, "Fill in the app’s code", "Log in")
    heading(page, "Your account")


def test_a_replaced_address_is_offered_for_adding_an_authenticator(served, page):
    served.account(phone=None)
    session = served.log_in()
    proof = served.proof(purpose="change_phone")
    served.me(session, "/phone", proof=proof, password=PASSWORD)
    served.me(session, "/email", email="new@example.com", password=PASSWORD)
    served.confirm(served.token("new@example.com"))
    log_in(served, page, login="kim")

    press(page, "Add authenticator")

    expect(phone_screen(page)).to_contain_text("Your new one counts from Mar 9, 2026")
    expect(phone_screen(page)).to_contain_text(f"we can send the code to {EMAIL}")
    press(page, "Send code")
    scan_a_new_app(served, page)


def test_an_account_with_only_a_new_address_is_told_its_wait_before_any_password(served, page):
    served.account(email=None, phone=None)
    proof = served.proof(purpose="change_phone")
    served.me(served.log_in(login="kim"), "/phone", proof=proof, password=PASSWORD)
    log_in(served, page, login="kim")

    press(page, "Add authenticator")

    expect(phone_screen(page)).to_contain_text("Your new one counts from Mar 9, 2026")
    expect(phone_screen(page).get_by_role("button")).to_have_text(["Back"])


@pytest.mark.parametrize("then", [["Turn on"], ["Back", "Show my backup codes"]])
def test_backup_codes_are_shown_although_the_answer_with_them_was_lost(served, page, then):
    served.account()
    log_in(served, page)
    press(page, "Add authenticator")
    scan_a_new_app(served, page)
    lose_answers(page, "/authenticator/confirm", times=2)
    press(page, "Fill in the app’s code", "Turn on")
    alert(page, "No answer came.")
    used = page.inner_text("#app-code")
    served.advance(600)
    page.reload()
    expect(page.locator("#app-code")).to_have_text(re.compile(rf"^(?!{used})\d{{6}}$"))

    press(page, *then[:-1], "Fill in the app’s code", then[-1])

    backup_code = page.inner_text(".backup-codes").split()[0]
    assert served.log_in(code=backup_code).status == 200


@pytest.mark.parametrize("ending", ["cancelled", "expired"])
def test_a_pending_change_of_address_goes(served, page, ending):
    served.account(email=None)
    served.me(served.log_in(login="kim"), "/email", email=EMAIL, password=PASSWORD)
    token = served.token()
    log_in(served, page, login="kim")
    expect(phone_screen(page)).to_contain_text(f"to confirm{EMAIL}")

    if ending == "cancelled":
        press(page, "Cancel the change of e-mail")
        type_in(page, "Password", PASSWORD)
        press(page, "Cancel the change")
    else:
        served.advance(86_400)
        page.reload()

    heading(page, "Your account")
    expect(phone_screen(page)).not_to_contain_text(EMAIL)
    assert served.confirm(token).outcome == "LINK_INVALID"


def test_a_sign_up_mail_can_be_asked_for_again_only_when_one_would_come(served, page):
    page.goto(f"{served.stack.url}/#accounts")
    press(page, "Sign up", "Correct the address", "Back")
    for mails in range(2, 6):
        expect(page.get_by_role("button", name="Send it again in 1:00")).to_be_disabled()
        served.advance(60)
        press(page, "Send it again")
        expect(page.locator("#inbox li")).to_have_count(mails)

    expect(page.get_by_role("button", name="Send it again in 56:00")).to_be_disabled()


@limits(failed_logins_per_login=(1, 1))
def test_a_wait_counts_down_and_then_clears(served, page):
    served.log_in("a stranger's guess")
    page.goto(f"{served.stack.url}/#accounts")
    press(page, "I have an account")
    enter_the_password(page)
    alert(page, "Try again in 10 minutes.")

    served.advance(570)
    alert(page, "Try again in 30 seconds.")
    served.advance(30)

    expect(page.get_by_role("alert")).to_be_hidden()


def hold_after(page, pattern, *buttons):
    """Press the buttons, and return what lets their request end once the test has gone on."""
    held = hold_requests(page, pattern)
    with page.expect_request(pattern):
        press(page, *buttons)

    def release():
        with page.expect_request_finished(lambda request: request == held[-1].request):
            held[-1].continue_()
        # Some steps look at the stack before they go on, and looks take turns.
        page.evaluate("import('/_local/playground/stack.js').then(({ look }) => look().then(look))")

    return release


@pytest.mark.parametrize(
    ("request_to", "buttons"),
    [("/v1/sessions/revoke", ["Log out"]), ("/v1/me/sessions?*", ["Where you are logged in"])],
)
def test_a_slow_answer_does_not_wipe_the_next_login(served, page, request_to, buttons):
    served.account()
    log_in(served, page)
    release = hold_after(page, f"**{request_to}", *buttons)
    if buttons != ["Log out"]:
        press(another_tab(served, page), "Log out")
    heading(page, "Welcome back")
    type_in(page, "Password", PASSWORD)

    release()

    expect(page.get_by_label("Password")).to_have_value(PASSWORD)
    enter_the_password(page)
    heading(page, "Your account")


def test_a_slow_login_leaves_alone_whoever_has_logged_in_by_another_tab(served, page):
    served.account()
    page.goto(f"{served.stack.url}/#accounts")
    press(page, "I have an account")
    type_in(page, "E-mail or username", EMAIL)
    type_in(page, "Password", PASSWORD)
    release = hold_after(page, "**/v1/sessions", "Log in")
    other = another_tab(served, page)
    press(other, "I have an account")
    enter_the_password(other)
    heading(page, "Your account")
    press(page, "Change password")
    type_in(page, "New password", NEW_PASSWORD)

    release()

    expect(page.get_by_label("New password")).to_have_value(NEW_PASSWORD)


def test_an_ended_session_is_no_complaint_in_another_flow(served, page):
    served.account()
    log_in(served, page)
    release = hold_after(page, "**/v1/me/sessions?*", "Where you are logged in")
    page.get_by_role("link", name="Codes").click()
    press(another_tab(served, page), "Log out")
    page.wait_for_function("sessionStorage['playground:owner'].endsWith('nobody')")

    release()

    expect(page.get_by_role("alert")).to_be_hidden()


def another_tab(served, page):
    other = page.context.new_page()
    other.goto(f"{served.stack.url}/#accounts")
    return other


@pytest.mark.parametrize(
    ("flow", "request_to", "button"),
    [
        ("accounts", "/v1/accounts", "Sign up"),
        ("accounts", "/v1/me/sessions?*", "Where you are logged in"),
        ("accounts", "/v1/codes", "Delete account"),
        ("links", "/v1/admin/links", "Send link"),
    ],
)
def test_a_late_answer_for_one_person_is_not_shown_to_the_next(
    served, page, flow, request_to, button
):
    served.account()
    served.account(username="lee", email="lee@example.com", phone=None)
    if button != "Sign up":
        log_in(served, page)
    page.goto(f"{served.stack.url}/#{flow}")
    release = hold_after(page, f"**{request_to}", button)
    other = another_tab(served, page)
    press(other, "I have an account" if button == "Sign up" else "Log out")
    enter_the_password(other, login="lee")
    page.get_by_role("link", name="Accounts").click()
    expect(phone_screen(page)).to_contain_text("lee@example.com")
    press(page, "Change password")
    type_in(page, "New password", NEW_PASSWORD)
    remembered = page.evaluate("({ ...sessionStorage })")

    release()

    assert page.evaluate("({ ...sessionStorage })") == remembered
    expect(page.get_by_label("New password")).to_have_value(NEW_PASSWORD)
    expect(page.get_by_role("alert")).to_be_hidden()
    assert EMAIL not in page.locator("#requests").text_content()

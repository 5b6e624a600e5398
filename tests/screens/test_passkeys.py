"""The playground's passkey screens, and what a passkey vouches for."""

import pytest
from playwright.sync_api import expect

from tests.screens.authenticator import at_localhost
from tests.screens.playground import enter_the_code, log_in, phone_screen, press, type_in
from tests.support.app import EMAIL, PASSWORD
from tests.support.browser import alert, click_again, heading, hold_requests, lose_answers

pytestmark = pytest.mark.slow

# The virtual authenticator answers an autofill by itself, so a test says when one may start.
AUTOFILL_ON_DEMAND = """
PublicKeyCredential.isConditionalMediationAvailable = async () => Boolean(sessionStorage.autofill);
"""


@pytest.fixture
def account_id(served, page, authenticator):
    """The playground, at the screen that is about to make the account's first passkey."""
    path = served.account()
    page.add_init_script(AUTOFILL_ON_DEMAND)
    log_in(served, page, url=at_localhost(served.stack.url))
    press(page, "Passkeys", "Add a passkey")
    enter_the_code(served, page, EMAIL)
    heading(page, "Add a passkey")
    type_in(page, "Name", "<b>Laptop</b>")
    return path.rpartition("/")[2]


def add_and_log_out(page):
    press(page, "Create the passkey")
    expect(page.get_by_role("group", name="<b>Laptop</b>")).to_contain_text("no login yet")
    press(page, "Back", "Log out")
    heading(page, "Welcome back")


def allow_autofill(page):
    page.evaluate("sessionStorage.autofill = 'yes'")
    page.reload()


def test_a_passkey_is_added_and_logs_in_by_the_button_and_by_autofill(page, account_id):
    add_and_log_out(page)

    press(page, "Log in with a passkey")
    heading(page, "Your account")
    press(page, "Log out")
    heading(page, "Welcome back")
    expect(page.get_by_label("E-mail or username")).to_have_attribute(
        "autocomplete", "username webauthn"
    )
    allow_autofill(page)
    heading(page, "Your account")


def test_a_cancel_says_so_and_costs_no_proof(served, page, authenticator, account_id):
    authenticator.unlocks(False)
    press(page, "Create the passkey")
    alert(page, "No passkey was added.")
    authenticator.unlocks(True)
    add_and_log_out(page)

    authenticator.unlocks(False)
    press(page, "Log in with a passkey")
    alert(page, "No passkey was used.")
    assert len(served.events("passkey.changed")) == 1


@pytest.mark.parametrize("by_autofill", [False, True])
def test_a_removed_passkey_says_so_and_is_no_longer_offered(
    served, page, authenticator, account_id, by_autofill
):
    add_and_log_out(page)
    served.admin("POST", "/passkeys/remove", {"account_id": account_id})

    allow_autofill(page) if by_autofill else press(page, "Log in with a passkey")

    alert(page, "It may have been removed.")
    assert authenticator.passkeys == []


def test_a_passkey_is_renamed_refuses_a_twin_and_vouches_for_its_removal(
    page, authenticator, account_id
):
    press(page, "Create the passkey", "Rename")
    type_in(page, "Name", "Desk")
    press(page, "Save", "Add a passkey", "Use a passkey", "Create the passkey")
    alert(page, "This device already has a passkey")

    press(page, "Back", "Passkeys")
    expect(page.get_by_role("group", name="Desk")).to_be_visible()
    press(page, "Remove", "Use a passkey")
    heading(page, "Remove this passkey")
    press(page, "Remove")
    expect(phone_screen(page)).to_contain_text("You have none.")
    assert authenticator.passkeys == []


def test_a_lost_answer_adds_the_passkey_that_the_device_has(page, authenticator, account_id):
    lose_answers(page, "/v1/me/passkeys", times=2)
    type_in(page, "Name", "Another name")
    press(page, "Create the passkey")
    alert(page, "No answer came.")
    type_in(page, "Name", "<b>Laptop</b>")

    add_and_log_out(page)

    press(page, "Log in with a passkey")
    heading(page, "Your account")


def test_a_cancel_costs_no_proof_though_the_apps_code_has_changed(served, page, authenticator):
    served.account()
    page.add_init_script(AUTOFILL_ON_DEMAND)
    log_in(served, page, url=at_localhost(served.stack.url))
    token = page.evaluate(
        "import('/_local/playground/clients.js').then((m) => m.app.accessToken())"
    )
    enrolment, _ = served.add_authenticator({"token": token})
    served.drain()
    page.reload()
    press(page, "Passkeys", "Add a passkey")
    enter_the_code(served, page, EMAIL)

    authenticator.unlocks(False)
    type_in(page, "Your app’s code", served.totp(enrolment))
    press(page, "Create the passkey")
    alert(page, "No passkey was added.")

    authenticator.unlocks(True)
    type_in(page, "Your app’s code", served.totp(enrolment, steps=1))
    press(page, "Create the passkey")

    heading(page, "Your passkeys")


def test_a_deletion_whose_answer_is_lost_is_told_as_done(page, authenticator, account_id):
    press(page, "Create the passkey")
    heading(page, "Your passkeys")
    lose_answers(page, "/v1/me/delete", times=2)
    press(page, "Back", "Delete account", "Use a passkey", "Delete it for good")
    alert(page, "No answer came.")

    press(page, "Delete it for good")

    heading(page, "Your account is deleted")
    assert authenticator.passkeys == []


@pytest.mark.parametrize("goes_on", [False, True])
def test_a_slow_deletion_is_told_unless_the_next_login_has_begun(page, account_id, goes_on):
    press(page, "Create the passkey")
    heading(page, "Your passkeys")
    press(page, "Back", "Delete account", "Use a passkey")
    heading(page, "Delete your account")
    page.evaluate(
        "() => { PublicKeyCredential.signalUnknownCredential = async () => (window.isDone = true) }"
    )
    deletions = hold_requests(page, "**/v1/me/delete")
    with page.expect_request("**/v1/me/delete"):
        press(page, "Delete it for good")
    hold_requests(page, "**/v1/passkeys/options")  # Asked for, so that the device can forget.
    with page.expect_request("**/v1/passkeys/options"):
        deletions[-1].continue_()
    heading(page, "Welcome back")
    phone_screen(page).get_by_role("heading").click()
    click_again(page.get_by_role("button", name="Log in", exact=True))
    if goes_on:
        type_in(page, "Password", PASSWORD)

    page.unroute_all()

    if goes_on:
        page.wait_for_function("window.isDone")
        expect(page.get_by_label("Password")).to_have_value(PASSWORD)
    else:
        heading(page, "Your account is deleted")


def test_at_an_ip_address_the_playground_leads_to_localhost(served, page):
    served.account()
    log_in(served, page)

    press(page, "Passkeys")

    page.get_by_role("link", name=at_localhost(served.stack.url)).click()
    heading(page, "Create your account")

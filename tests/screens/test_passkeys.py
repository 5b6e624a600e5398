"""Passkeys in Chromium, with a virtual authenticator; and the screens for sessions and leaving."""

import pytest
from playwright.sync_api import expect

from tests.screens.client import LOGIN, Client, requests_to
from tests.screens.playground import enter_the_code, log_in, phone_screen, press, type_in
from tests.support.app import EMAIL, NEW_PASSWORD, PASSWORD
from tests.support.browser import alert, heading, hold_requests, lose_answers

pytestmark = pytest.mark.slow

# The virtual authenticator answers an autofill by itself, so a test says when one may start.
AUTOFILL_ON_DEMAND = """
PublicKeyCredential.isConditionalMediationAvailable = async () => Boolean(sessionStorage.autofill);
"""
# As for a person who chooses nothing. Chromium refuses a second request meanwhile.
LEAVE_THE_FIRST_REQUEST_WAITING = """() => {
    const get = navigator.credentials.get.bind(navigator.credentials);
    let first;
    navigator.credentials.get = async (request) => {
        if (first?.aborted) return get(request);
        if (first) throw new DOMException("A request is already pending.", "OperationError");
        [first, window.isWaiting] = [request.signal, true];
        return new Promise((_, reject) => (first.onabort = () => reject(first.reason)));
    };
    window.autofill = onetime.autofillPasskey();
}"""


class Authenticator:
    def __init__(self, page):
        self._devtools = page.context.new_cdp_session(page)
        self._devtools.send("WebAuthn.enable")
        has = dict.fromkeys(["hasResidentKey", "hasUserVerification", "isUserVerified"], True)
        options = {"protocol": "ctap2", "transport": "internal", **has}
        self._id = self._devtools.send("WebAuthn.addVirtualAuthenticator", {"options": options})

    def send(self, command, **fields):
        return self._devtools.send(f"WebAuthn.{command}", self._id | fields)

    def unlocks(self, does):
        """To a page, a person who fails to unlock is one who cancels."""
        self.send("setUserVerified", isUserVerified=does)

    @property
    def passkeys(self):
        return self.send("getCredentials")["credentials"]


def at_localhost(url):
    return url.replace("127.0.0.1", "localhost")


@pytest.fixture
def authenticator(page):
    return Authenticator(page)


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
    if goes_on:
        type_in(page, "Password", PASSWORD)

    page.unroute_all()

    if goes_on:
        page.wait_for_function("window.isDone")
        expect(page.get_by_label("Password")).to_have_value(PASSWORD)
    else:
        heading(page, "Your account is deleted")


def test_an_owner_with_no_settled_address_on_show_is_told_what_will_work(served, page):
    served.account(phone=None)
    served.me(served.log_in(), "/email", email="new@example.com", password=PASSWORD)
    served.confirm(served.token("new@example.com"))
    served.drain()
    served.account(username="lee", email=None, phone=None)
    log_in(served, page, login="lee")
    press(page, "Delete account")
    expect(phone_screen(page)).to_contain_text("Add an address first.")
    press(page, "Back", "Log out")
    type_in(page, "E-mail or username", "kim")
    type_in(page, "Password", PASSWORD)

    press(page, "Log in", "Delete account")
    press(page, "Send code")
    enter_the_code(served, page, EMAIL)
    press(page, "Delete it for good")

    heading(page, "Your account is deleted")


def test_at_an_ip_address_the_playground_leads_to_localhost(served, page):
    served.account()
    log_in(served, page)

    press(page, "Passkeys")

    page.get_by_role("link", name=at_localhost(served.stack.url)).click()
    heading(page, "Create your account")


def test_an_owner_ends_sessions_and_deletes_the_account(served, page):
    path = served.account()
    lost, old = (served.log_in(headers={"User-Agent": name}) for name in ("<i>Lost</i>", "Old"))
    log_in(served, page)

    press(page, "Where you are logged in")
    page.get_by_role("group", name="<i>Lost</i>").get_by_role("button").click()
    expect(phone_screen(page).get_by_role("group")).to_have_count(2)
    assert (served.me(lost).status, served.me(old).status) == (401, 200)
    press(page, "Log out everywhere else")
    expect(phone_screen(page).get_by_role("group")).to_have_count(1)
    assert served.me(old).status == 401

    press(page, "Back", "Delete account")
    enter_the_code(served, page, EMAIL)
    press(page, "Delete it for good")
    heading(page, "Your account is deleted")
    assert served.admin("GET", path).status == 404


@pytest.fixture
def own_site(served, page, site, authenticator, monkeypatch):
    """The client on a team's own page, logged out, with a passkey on the device."""
    monkeypatch.setenv("PASSKEY_ORIGINS", at_localhost(site))
    served.stack.cold_start()
    served.account()
    client = Client(page, at_localhost(site), url=served.stack.url)
    client.logIn(LOGIN)
    assert "id" in client.addPasskey({"owner_proof": served.proof(EMAIL, purpose="owner")})
    client.logOut()
    return client


def test_the_button_works_while_an_autofill_waits(page, own_site):
    page.evaluate(LEAVE_THE_FIRST_REQUEST_WAITING)
    page.wait_for_function("window.isWaiting")

    assert "account_id" in own_site.logInWithPasskey()
    assert page.evaluate("autofill") is None


def test_a_waiting_autofill_renews_its_challenge(served, page, own_site):
    page.evaluate("""() => {
        window.timers = [];
        AbortSignal.timeout = (ms) => timers[timers.push([ms, new AbortController()]) - 1][1].signal
    }""")
    page.evaluate(LEAVE_THE_FIRST_REQUEST_WAITING)
    page.wait_for_function("window.isWaiting")
    served.advance(600)

    page.evaluate("timers[0][1].abort()")

    assert page.evaluate("timers[0][0]") == 300_000
    assert "account_id" in page.evaluate("autofill")


def test_another_stacks_passkey_on_the_same_domain_is_left_on_the_device(authenticator, own_site):
    (own,) = authenticator.passkeys
    authenticator.send("clearCredentials")
    other = own | {"credentialId": "b3RoZXI=", "userHandle": "c3RhZ2luZw=="}
    authenticator.send("addCredential", credential=other)

    assert own_site.logInWithPasskey()["code"] == "INVALID_CREDENTIALS"
    assert len(authenticator.passkeys) == 1


def test_a_passkey_stands_in_for_the_password_from_another_origin(page, own_site):
    own_site.logInWithPasskey()
    (passkey,) = own_site.listPasskeys()
    refreshes = requests_to(page, "/v1/sessions/refresh")

    assert own_site.renamePasskey(passkey["id"], "Desk")["name"] == "Desk"
    assert own_site.endOtherSessions() is None
    changed = own_site.changePassword({"new_password": NEW_PASSWORD} | own_site.proveWithPasskey())
    assert ("account_id" in changed, len(refreshes)) == (True, 1)
    assert own_site.endSession(own_site.listSessions()[0]["id"]) is None
    assert page.evaluate("[onetime.session(), ends]") == [None, 1]


def test_an_owner_at_the_limit_of_endings_is_told_what_works(own_site):
    own_site.logInWithPasskey()

    *_, refused = (own_site.endOtherSessions() for _ in range(4))

    assert "Log in again to go on now" in refused["message"]
    own_site.logInWithPasskey()
    assert own_site.endOtherSessions() is None


def test_an_autofill_outlasts_a_lost_connection(page, own_site):
    page.evaluate("""() => {
        const later = setTimeout;
        window.setTimeout = (action, ms) => later(action, ms === 10_000 ? 0 : ms);
    }""")
    lost = lose_answers(page, "/v1/passkeys/options", times=2)

    assert "account_id" in own_site.autofillPasskey()
    assert len(lost) == 2


def test_a_browser_without_passkeys_says_so(page, own_site):
    page.evaluate("delete window.PublicKeyCredential")

    assert own_site.autofillPasskey() is None
    assert "cannot use passkeys" in own_site.logInWithPasskey()["message"]

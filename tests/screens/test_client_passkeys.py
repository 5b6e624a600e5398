"""The JavaScript client's passkeys, on a team's own site."""

import pytest

from tests.screens.authenticator import at_localhost
from tests.screens.client import LOGIN, Client, requests_to
from tests.support.app import EMAIL, NEW_PASSWORD
from tests.support.browser import lose_answers

pytestmark = pytest.mark.slow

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

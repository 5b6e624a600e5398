"""The JavaScript client keeps the Idempotency-Key of each request that is not finished."""

import pytest

from tests.screens.client import LOGIN
from tests.support.app import EMAIL, PHONE
from tests.support.browser import lose_answers

pytestmark = pytest.mark.slow

SMS = {"channel": "sms", "to": PHONE}


def test_a_missed_proof_outlasts_the_check_of_another_address(served, client):
    by_sms, by_mail = client.sendCode(SMS), client.sendCode({"channel": "email", "to": EMAIL})
    lose_answers(client.page, "/v1/codes/check", times=2)
    assert client.checkCode(by_sms, served.code(PHONE))["code"] == "NO_ANSWER"

    assert "proof" in client.checkCode(by_mail, served.code(EMAIL))
    assert client.checkCode(by_sms, "00000")["code"] == "ALREADY_USED"
    client.reload()

    assert "proof" in client.checkCode(by_sms, served.code(PHONE))
    assert client.checkCode(by_mail, served.code(EMAIL))["code"] == "ALREADY_USED"


@pytest.mark.parametrize(
    ("first_to", "refusal"),
    [("010-2345", "INVALID_RECIPIENT"), (PHONE, "DELIVERY_FAILED"), (PHONE, "NO_ANSWER")],
)
def test_a_sends_minute_does_not_run_from_a_press_that_sent_nothing(
    served, client, first_to, refusal
):
    def advance(seconds):
        client.page.clock.fast_forward(seconds * 1000)
        served.advance(seconds)

    client.page.clock.install()
    if refusal == "NO_ANSWER":
        client.page.route("**/v1/codes", lambda route: route.abort(), times=2)
    served.faults["sms"] = "refuse"
    assert client.sendCode(SMS | {"to": first_to})["code"] == refusal
    served.faults["sms"] = "ok"
    advance(55)
    lose_answers(client.page, "/v1/codes", times=2)
    assert client.sendCode(SMS)["code"] == "NO_ANSWER"
    advance(6)

    assert (client.sendCode(SMS)["sends_left"], len(served.messages())) == (2, 1)


@pytest.mark.parametrize("path", ["/v1/sessions", "/v1/redemptions"])
def test_what_is_stored_does_not_depend_on_a_password_or_a_code(client, path):
    client.page.route(f"**{path}", lambda route: route.abort())
    without_chance = """() => {
        localStorage.clear();
        Date.now = () => 0;
        crypto.getRandomValues = (numbers) => numbers;
    }"""
    stored = []

    for secret in ("one secret", "another"):
        client.page.evaluate(without_chance)
        client.request(path, {"login": EMAIL, "password": secret, "code": secret})
        stored.append(client.page.evaluate("Object.entries(localStorage)"))

    assert stored[0] == stored[1] != []


def test_a_refused_request_leaves_nothing_behind(client):
    refused = client.logIn(LOGIN | {"login": "a password in the wrong field"})

    assert refused["code"] == "INVALID_CREDENTIALS"
    assert client.page.evaluate("Object.keys(localStorage)") == []


def test_only_the_newest_unfinished_requests_are_kept(client):
    client.page.route("**/v1/accounts", lambda route: route.abort())

    for number in range(21):
        client.signUp(f"kim{number}@example.com")

    kept = client.page.evaluate("Object.values(localStorage).map((v) => JSON.parse(v).length)")
    assert kept == [20]

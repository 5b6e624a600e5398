"""examples/cognito, with this file in Cognito's part. tests/deployment has ministack play it."""

import copy

import httpx
import pytest

from examples.cognito import triggers
from onetime.core.errors import Refusal
from onetime_client import Onetime, RefusedError, UnavailableError
from onetime_tools.contributors.openapi.problems import example
from onetime_tools.local.provision import ADMIN_KEY
from tests.support.app import PHONE

KIM = {"phone_number": PHONE, "phone_number_verified": "true"}


class Login:
    """Runs each trigger `attempts` times and keeps the last answer, as after Cognito's timeouts."""

    def __init__(self, app, user=KIM, attempts=1):
        self._app, self._attempts = app, attempts
        self._request = {"userAttributes": user, "session": []}
        self.state = self._go_on()

    def answer(self, text, **metadata):
        self._request["clientMetadata"] = metadata
        challenge = self._challenge
        private = {"privateChallengeParameters": challenge["privateChallengeParameters"]}
        verdict = self._run(triggers.verify, **private, challengeAnswer=text)
        self._request["session"].append(
            {
                "challengeName": "CUSTOM_CHALLENGE",
                "challengeResult": verdict["answerCorrect"],
                "challengeMetadata": challenge["challengeMetadata"],
            }
        )
        return self._go_on()

    def _go_on(self):
        decision = self._run(triggers.define)
        if decision["issueTokens"] or decision["failAuthentication"]:
            return "tokens" if decision["issueTokens"] else "failed"
        self._challenge = self._run(triggers.create)
        return self._challenge["publicChallengeParameters"]["step"]

    def _run(self, trigger, **more):
        for _ in range(self._attempts):
            event = trigger({"request": copy.deepcopy(self._request | more)}, None)
            self._app.advance(5)
        return event["response"]


@pytest.fixture(autouse=True)
def onetime(network, monkeypatch):
    with Onetime(network.url, ADMIN_KEY) as onetime:
        monkeypatch.setattr(triggers, "onetime", lambda: onetime)
        yield onetime


def test_three_attempts_at_each_trigger_send_one_text_and_log_in(app):
    login = Login(app, attempts=3)

    steps = [login.state, login.answer("send", locale="ko"), login.answer("00000")]

    assert [*steps, login.answer(app.code())] == ["start", "code", "code", "tokens"]
    (sms,) = app.messages()
    assert "인증번호" in sms["text"]


def test_a_code_logs_in_once_and_the_next_login_gets_its_own(app):
    first, second = Login(app), Login(app)
    first.answer("send")
    used = app.code()
    first.answer(used)

    second.answer("send")

    assert [second.answer(used), second.answer(app.code())] == ["code", "tokens"]


def test_the_fifth_guess_can_be_right_and_is_the_last(app):
    for last, outcome in [(None, "tokens"), ("00000", "failed")]:
        login = Login(app)
        steps = [login.answer(text) for text in ["send", "abc", "", "00000", "00000"]]

        assert [*steps, login.answer(last or app.code())] == [*["code"] * 5, outcome]


def test_an_earlier_code_works_when_no_more_can_be_sent(app):
    for _ in range(4):
        (login := Login(app)).answer("send")

    assert (len(app.messages()), login.answer(app.code())) == (3, "tokens")


@pytest.mark.parametrize("user", [{}, KIM | {"phone_number_verified": "false"}])
def test_an_unknown_user_or_number_gets_the_same_steps_and_no_code(app, user):
    Login(app).answer("send")
    login = Login(app, user)

    assert [login.state, login.answer("send"), login.answer(app.code())] == [
        "start",
        "code",
        "code",
    ]
    assert len(app.messages()) == 1


def test_another_kind_of_challenge_earns_no_tokens():
    steps = [{"challengeName": "SRP_A", "challengeResult": True}]

    decision = triggers.define({"request": {"session": steps}}, None)["response"]

    assert decision == {"issueTokens": False, "failAuthentication": True}


def test_a_revoked_key_fails_the_trigger(app, onetime):
    onetime.key = "revoked"

    with pytest.raises(RefusedError, match="UNAUTHORIZED"):
        Login(app).answer("send")


def test_an_outage_is_not_taken_for_a_wrong_code(app, network):
    login = Login(app)
    login.answer("send")
    network.is_down = True

    with pytest.raises(UnavailableError):
        login.answer(app.code())


def answer_with(onetime, refusal):
    problem = example(refusal)
    reply = httpx.Response(problem["status"], json=problem)
    onetime.http.close()
    onetime.http = httpx.Client(transport=httpx.MockTransport(lambda _: reply))


def test_a_send_that_an_earlier_attempt_is_still_making_leads_on_to_the_code(app, onetime):
    answer_with(onetime, Refusal.IDEMPOTENCY_CONFLICT)

    assert Login(app).answer("send") == "code"


def test_a_throttled_check_is_not_taken_for_a_wrong_code(app, onetime):
    login = Login(app)
    login.answer("send")
    answer_with(onetime, Refusal.RATE_LIMITED)

    with pytest.raises(RefusedError, match="RATE_LIMITED"):
        login.answer(app.code())

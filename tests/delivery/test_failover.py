"""A provider that certainly did not send hands over. Nothing else does."""

import socket
import threading
from collections import Counter
from http.client import HTTPConnection

import pytest

from onetime.codes.store import LEASE_SECONDS
from onetime.core import https
from onetime.core.aws import SEND_ANSWER_SECONDS, SEND_CONNECT_SECONDS
from onetime.core.clock import DAY, HOUR
from onetime.delivery.sender import LATEST_START
from onetime_tools.local import wire
from onetime_tools.local.provision import ADMIN_KEY
from onetime_tools.local.template import document
from tests.support.app import EMAIL, PHONE, US_PHONE, with_routes
from tests.support.calls import Named
from tests.support.faults import after, aws_error, fault

KOREAN_ROUTE = ["solapi", "twilio", "own", "aws"]

pytestmark = with_routes


def providers(app):
    return [message["provider"] for message in app.messages()]


def refusing(app, *names):
    faults = dict.fromkeys(names, "refuse")
    assert app.post("/_local/faults", {"providers": faults}).status == 200


def test_each_country_and_channel_takes_its_own_route(app):
    for to, channel in [
        (PHONE, "sms"),
        (US_PHONE, "sms"),
        (EMAIL, "email"),
        ("+821099998888", "whatsapp"),
    ]:
        assert app.check(app.send(to, channel=channel)).status == 200

    assert providers(app) == ["solapi", "pool", "mail", "own"]


@pytest.mark.parametrize("refusals", [1, 2, 3])
def test_after_refusals_exactly_one_message_leaves_for_one_slot_and_one_count(app, refusals):
    refusing(app, *KOREAN_ROUTE[:refusals])

    sent = app.send()

    assert (providers(app), sent["sends_left"]) == ([KOREAN_ROUTE[refusals]], 2)
    assert len(sent.table_calls) <= 4
    (budget,) = [item for item in app.stack.items() if item["pk"] == "budget#sms"]
    assert budget["day"] == 1
    sends = app.admin("POST", "/lookup", {"to": PHONE})["recipients"][0]["sends"]
    assert [(send["provider"], send["outcome"]) for send in sends] == [
        *((name, "refused") for name in KOREAN_ROUTE[:refusals]),
        (KOREAN_ROUTE[refusals], "accepted"),
    ]
    assert app.check(sent).status == 200


FIRST_OF_SEVERAL = [(PHONE, "solapi"), (PHONE, "twilio"), (PHONE, "own"), (US_PHONE, "pool")]


@pytest.mark.parametrize(("to", "provider"), [*FIRST_OF_SEVERAL, (EMAIL, "mail")])
def test_after_a_lost_answer_no_other_provider_is_tried(app, to, provider):
    refusing(app, *KOREAN_ROUTE[: KOREAN_ROUTE.index(provider)] if to == PHONE else [])
    app.provider_faults[provider] = "timeout"

    sent = app.send(to)

    assert (sent["delivery"], providers(app)) == ("unconfirmed", [provider])
    assert app.check(sent).status == 200


@pytest.mark.parametrize(("to", "provider"), FIRST_OF_SEVERAL)
def test_an_opt_out_holds_for_every_provider(app, to, provider):
    refusing(app, *KOREAN_ROUTE[: KOREAN_ROUTE.index(provider)] if to == PHONE else [])
    app.provider_faults[provider] = "opt_out"

    refused = app.send(to)

    assert (refused.outcome, "opted out" in refused["detail"], providers(app)) == (
        "DELIVERY_FAILED",
        True,
        [],
    )


def test_when_all_refuse_the_earlier_code_stands(app):
    sent = app.send()
    app.advance(5)
    refusing(app, *KOREAN_ROUTE)

    refused = app.send()

    assert (refused.status, refused["code"], refused["code_is_live"]) == (
        503,
        "DELIVERY_FAILED",
        True,
    )
    assert app.check(sent).status == 200


@pytest.mark.stack(SmsPerHour="5", MailsPerHour="5")
@pytest.mark.parametrize("answer", ["refuse", "opt_out"])
def test_what_no_provider_sent_costs_no_budget(app, answer):
    app.account()
    app.faults.update(sms=answer, email="refuse")
    for _ in range(6):
        app.advance(60)
        assert {app.send(to).outcome for to in (PHONE, US_PHONE, EMAIL)} == {"DELIVERY_FAILED"}
        app.post("/v1/recovery/sms", {"login": "kim", "phone": PHONE})
        app.drain()
    app.faults.update(sms="ok", email="ok")

    assert [app.send(to).status for to in (PHONE, US_PHONE, EMAIL)] == [201] * 3


def test_a_provider_without_credentials_hands_over(app):
    secrets = wire.client("secretsmanager")
    secrets.delete_secret(
        SecretId="onetime-local/providers/solapi", ForceDeleteWithoutRecovery=True
    )
    secrets.put_secret_value(SecretId="onetime-local/providers/twilio", SecretString="a bare token")

    assert (app.send().status, providers(app)) == (201, ["own"])
    assert {line["reason"] for line in app.logged("fault")} == {
        "keys:ResourceNotFoundException",
        "keys:malformed_credentials",
    }


class TestResend:
    def resend(self, app, **more):
        app.advance(5)
        return app.send(US_PHONE, **more)

    def test_a_code_that_nobody_has_entered_goes_by_the_next_provider(self, app):
        for _ in range(3):
            self.resend(app)

        assert providers(app) == ["pool", "aws", "pool"]

    @pytest.mark.parametrize(("wait", "second"), [(600, "aws"), (600 + HOUR, "pool")])
    def test_also_for_an_hour_after_it_has_expired(self, app, wait, second):
        app.send(US_PHONE)
        app.advance(wait)
        app.send(US_PHONE)

        assert providers(app) == ["pool", second]

    def test_so_does_a_temporary_password_whatever_a_stranger_guesses(self, app):
        app.account(phone=US_PHONE)
        for _ in range(2):
            app.advance(200)
            app.post("/v1/recovery/sms", {"login": "kim", "phone": US_PHONE})
            app.drain()
            app.log_in("000000000")

        assert providers(app) == ["pool", "aws"]

    def test_a_guess_shows_that_the_first_one_arrives(self, app):
        app.guess_wrong(self.resend(app))
        app.check(self.resend(app))
        self.resend(app)

        assert providers(app) == ["pool"] * 3

    def test_each_channel_has_its_own_next(self, app):
        for channel in ("sms", "voice", "sms"):
            self.resend(app, channel=channel)

        assert providers(app) == ["pool", "pool", "aws"]

    def test_the_first_is_still_tried_if_the_next_refuses(self, app):
        self.resend(app)
        refusing(app, "aws")

        assert (self.resend(app).status, providers(app)) == (201, ["pool", "pool"])


class TestAnOptOutThatSnsReportsAfterwards:
    def ask_for_a_code(self, app):
        app.advance(5)
        app.send(US_PHONE)
        app.drain()

    def ask_for_a_temporary_password(self, app):
        app.advance(200)
        app.post("/v1/recovery/sms", {"login": "kim", "phone": US_PHONE})
        app.drain()

    @pytest.fixture(params=[ask_for_a_code, ask_for_a_temporary_password])
    def ask(self, request, app):
        """Ask once, which reaches SNS and is dropped there, and return the means to ask again."""
        app.account(phone=US_PHONE)
        app.provider_faults.update(pool="refuse", aws="opt_out")
        request.param(self, app)
        app.provider_faults["pool"] = "ok"
        return lambda: request.param(self, app)

    @pytest.mark.parametrize("answer", ["opt_out", "refuse"])
    def test_no_resend_goes_round_it(self, app, ask, answer):
        app.provider_faults["aws"] = answer

        ask()

        assert providers(app) == []

    def test_a_resend_arrives_once_the_person_has_opted_in_again(self, app, ask):
        app.provider_faults["aws"] = "ok"

        ask()

        assert providers(app) == ["aws"]

    def test_nor_does_one_after_a_guess_or_in_another_lane(self, app, ask):
        app.advance(5)
        app.check(app.send(US_PHONE), "00000")

        ask()
        app.send(US_PHONE, bearer=ADMIN_KEY)

        assert providers(app) == []

    def test_a_day_later_the_route_fails_over_again(self, app, ask):
        app.provider_faults["aws"] = "refuse"
        app.advance(DAY)

        ask()

        assert providers(app) == ["pool"]

    def test_erasing_the_number_takes_the_note(self, app, ask):
        def notes():
            return [item for item in app.stack.items() if item["sk"] == "opted-out"]

        assert len(notes()) == 1
        assert app.admin("POST", "/erasures", {"to": US_PHONE}).status == 200
        assert notes() == []


@pytest.mark.parametrize(
    ("seconds", "outcome"), [(LATEST_START, 201), (LATEST_START + 1, "DELIVERY_FAILED")]
)
def test_no_provider_is_started_too_late_to_finish(app, seconds, outcome):
    def slow_refusal(call, proceed):
        app.advance(seconds)
        return aws_error("ThrottlingException")(call, proceed)

    with fault(app, "sms-voice:", slow_refusal):
        assert app.send(US_PHONE).outcome == outcome

    assert providers(app) == (["aws"] if outcome == 201 else [])


def test_the_time_spent_on_credentials_counts_too(app):
    app.send(US_PHONE)
    refusing(app, "solapi")

    with fault(
        app, Named("secretsmanager:", b"twilio"), after(lambda: app.advance(LATEST_START + 1))
    ):
        assert app.send().outcome == "DELIVERY_FAILED"

    assert app.messages(PHONE) == []


def test_the_slowest_chain_ends_inside_the_functions_timeout_and_the_lease():
    within_the_last_second, one_write = 1, 3
    slowest = LATEST_START + within_the_last_second + SEND_CONNECT_SECONDS + SEND_ANSWER_SECONDS

    assert slowest + one_write <= document()["Globals"]["Function"]["Timeout"] < LEASE_SECONDS


def test_the_workers_messages_fail_over_too(app):
    app.account()
    refusing(app, "solapi", "mail")

    app.post("/v1/recovery/sms", {"login": "kim", "phone": PHONE})
    app.link()

    assert app.confirm(app.token()).status == 200
    assert app.log_in(app.code()).status == 200
    assert sorted(providers(app)) == ["own", "twilio"]


def test_a_mail_is_tried_again_if_any_provider_was_only_busy(app):
    refusing(app, "own")
    app.link()
    with fault(app, "ses:", aws_error("TooManyRequestsException", 429)):
        app.drain()

    app.advance(30)

    assert app.confirm(app.token()).status == 200


def test_a_fault_for_a_provider_that_no_route_has_is_refused(app):
    refused = app.post("/_local/faults", {"providers": {"twillio": "refuse"}})

    assert (refused.status, "twilio" in refused["detail"]) == (422, True)


def test_an_outages_refusals_do_not_push_a_real_send_out_of_the_history(app):
    app.send(US_PHONE)
    app.advance(5)
    app.faults["sms"] = "refuse"

    for _ in range(11):
        app.send(US_PHONE)

    (recipient,) = app.admin("POST", "/lookup", {"to": US_PHONE})["recipients"]
    assert Counter(send["outcome"] for send in recipient["sends"]) == {
        "accepted": 1,
        "refused": 19,
    }


def test_a_name_that_resolves_too_late_is_certainly_not_sent_to(receiver, monkeypatch):
    given_up, closed = threading.Event(), threading.Event()
    resolve, close = socket.getaddrinfo, HTTPConnection.close
    monkeypatch.setattr(socket, "getaddrinfo", lambda *a: given_up.wait() and resolve(*a))
    monkeypatch.setattr(HTTPConnection, "close", lambda self: (close(self), closed.set()))

    try:
        with pytest.raises(https.NotConnectedError):
            https.request(receiver.url, b"", {}, https.Bounds(0.01, 1, 0))
    finally:
        given_up.set()

    closed.wait()
    assert receiver.requests == []

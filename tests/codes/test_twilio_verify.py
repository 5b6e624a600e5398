"""Twilio's own Python client, with only its base URL and its token changed."""

import re
from collections import Counter
from datetime import datetime

import pytest
from twilio.base.exceptions import TwilioRestException
from twilio.rest import Client

from onetime.core.clock import moment
from onetime_tools.local.app import create_app
from onetime_tools.local.provision import ADMIN_KEY
from onetime_tools.local.server import listen, serving
from tests.support.app import (
    EMAIL,
    PHONE,
    START,
    US_PHONE,
    at_once,
    limits,
    with_captcha,
    with_routes,
)
from tests.support.calls import COMMIT_CODE, END_VERIFICATION, SAVE_SID
from tests.support.faults import after, fault, lost_answer, outage

SERVICE, OTHER_SERVICE = "VA" + "a1" * 16, "VA" + "b2" * 16


@pytest.fixture
def connect(app):
    """Serve the stack, on its stopped clock, and make clients for it."""
    listener, url = listen()
    clients = []

    def service(sid=SERVICE, token=ADMIN_KEY):
        clients.append(client := Client("AC" + "c3" * 16, token))
        client.verify.base_url = url
        client.http_client.session.trust_env = False
        return client.verify.v2.services(sid)

    with serving(create_app(app.stack), listener):
        yield service
        for client in clients:
            client.http_client.session.close()


@pytest.fixture
def verify(connect):
    return connect()


def start(verify, to=PHONE, channel="sms", **more):
    return verify.verifications.create(to=to, channel=channel, **more)


def check(verify, code, **more):
    named = {} if "verification_sid" in more else {"to": PHONE}
    return verify.verification_checks.create(code=code, **named | more)


def outcome(call, *arguments, **options):
    """The verification's status, or the error's HTTP status and number."""
    try:
        return call(*arguments, **options).status
    except TwilioRestException as error:
        return error.status, error.code


@with_routes
@pytest.mark.parametrize(
    ("channel", "to"), [("sms", PHONE), ("call", US_PHONE), ("email", "kim+1@example.com")]
)
@pytest.mark.parametrize("by_sid", [False, True])
def test_start_resend_fetch_and_check(app, verify, channel, to, by_sid):
    first = start(verify, to, channel)
    older = app.code(to)
    app.advance(30)
    resent = start(verify, to, channel)
    named = {"verification_sid": first.sid} if by_sid else {"to": to}
    verification = verify.verifications(first.sid if by_sid else to)

    fetched = verification.fetch()
    wrong = [check(verify, code, **named) for code in ("00000", "abcdef", older)]
    right = check(verify, app.code(to), **named)

    assert re.fullmatch("VE[0-9a-f]{32}", first.sid)
    for seen in (first, resent, fetched, *wrong, right):
        assert (seen.sid, seen.service_sid, seen.to, seen.channel) == (
            first.sid,
            SERVICE,
            to,
            channel,
        )
        assert (seen.status, seen.valid) == (
            ("approved", True) if seen is right else ("pending", False)
        )
        assert seen.date_created == first.date_created == moment(START)
    assert isinstance(fetched.date_updated, datetime)
    assert [attempt["channel"] for attempt in fetched.send_code_attempts] == [channel] * 2
    assert (
        outcome(verification.fetch) == outcome(check, verify, app.code(to), **named) == (404, 20404)
    )
    assert [event["purpose"] for event in app.events("code.verified")] == [SERVICE]


@pytest.mark.parametrize("status", ["canceled", "approved"])
@pytest.mark.parametrize("by_sid", [False, True])
def test_one_that_is_ended_by_hand_is_gone_and_confirms_nothing(app, verify, status, by_sid):
    started = start(verify)
    verification = verify.verifications(started.sid if by_sid else PHONE)

    with fault(app, END_VERIFICATION, lost_answer, once=True):
        ended = verification.update(status=status)

    assert (ended.sid, ended.status, ended.valid) == (started.sid, status, status == "approved")
    assert outcome(check, verify, app.code()) == (404, 20404)
    assert outcome(verification.fetch) == outcome(verification.update, "approved") == (404, 20404)
    assert app.admin("POST", "/lookup", {"to": PHONE})["recipients"][0]["code"]["state"] == status
    assert (app.events(), app.stats()[0]["confirmed"]) == ([], 0)


def test_ending_one_frees_no_send_and_earns_no_allowance(app, verify):
    for _ in range(3):
        verify.verifications(start(verify).sid).update(status="approved")
        app.advance(5)
    assert outcome(start, verify) == (429, 60203)

    for number in range(7):
        verify.verifications(start(verify, f"{PHONE[:-2]}0{number}").sid).update(status="approved")
        app.drain()

    assert outcome(start, verify, f"{PHONE[:-2]}10") == (429, 20429)
    assert outcome(start, verify, f"{PHONE[:-2]}10", risk_check="disable") == "pending"


@pytest.mark.parametrize("by_sid", [False, True])
def test_a_used_one_cannot_be_approved_again_nor_its_successor_through_its_sid(app, verify, by_sid):
    first = verify.verifications(sid := start(verify).sid)
    check(verify, app.code(), **{"verification_sid": sid} if by_sid else {})
    assert outcome(first.update, "approved") == (404, 20404)
    app.advance(5)

    assert start(verify).sid != sid
    assert outcome(first.update, "canceled") == outcome(first.fetch) == (404, 20404)
    assert outcome(check, verify, app.code(), verification_sid=sid) == (404, 20404)
    assert outcome(check, verify, app.code()) == "approved"


def test_a_resend_that_is_under_way_does_not_reopen_one_that_has_been_approved(app, verify):
    first = start(verify)
    app.advance(5)
    approve = after(lambda: verify.verifications(first.sid).update(status="approved"))

    with fault(app, COMMIT_CODE, approve, once=True):
        second = start(verify)

    assert second.sid != first.sid


@pytest.mark.race
def test_simultaneous_right_checks_approve_once(app, connect):
    start(connect())
    clients = [connect() for _ in range(50)]

    seen = at_once(50, lambda n: outcome(check, clients[n], app.code()))

    assert Counter(seen) == {"approved": 1, (404, 20404): 49}


def test_each_service_is_a_purpose_of_its_own(app, connect):
    login, payout = connect(), connect(OTHER_SERVICE)
    sid, code = start(login).sid, app.code()
    assert outcome(check, payout, code) == (404, 20404)
    assert outcome(check, payout, code, verification_sid=sid) == (404, 20404)
    assert outcome(check, login, code, verification_sid=sid, to=US_PHONE) == (404, 20404)

    app.advance(5)
    start(payout)

    assert [outcome(check, login, code), outcome(check, payout, app.code())] == ["approved"] * 2


def test_an_expired_code(app, verify):
    sid = start(verify).sid
    app.advance(599)
    assert outcome(verify.verifications(sid).fetch) == "pending"

    app.advance(1)

    assert outcome(check, verify, app.code()) == (404, 20404)
    assert outcome(verify.verifications(sid).fetch) == (404, 20404)
    assert outcome(verify.verifications(sid).update, "approved") == (404, 20404)


@with_captcha
def test_too_many_checks_and_sends_with_no_captcha_asked(app, verify):
    start(verify)

    assert [outcome(check, verify, "00000") for _ in range(6)] == ["pending"] * 5 + [(429, 60202)]
    assert outcome(check, verify, app.code()) == (429, 60202)
    assert outcome(verify.verifications(PHONE).fetch) == "max_attempts_reached"
    sends = [app.advance(5) or outcome(start, verify) for _ in range(3)]
    assert sends == ["pending", "pending", (429, 60203)]


def test_the_documented_errors_of_a_start(app, connect, verify):
    app.block("US")
    app.block("+82109")

    assert outcome(start, verify, "+8210123") == (400, 60200)
    assert outcome(start, verify, "010-2345-6789") == (400, 60200)
    assert outcome(start, verify, PHONE, "email") == (400, 60200)
    assert outcome(start, verify, "+8223123456") == (403, 60205)
    assert (
        outcome(start, verify, "+447400123456") == outcome(start, verify, US_PHONE) == (403, 60605)
    )
    assert outcome(start, verify, "+821099998888") == (403, 60410)
    assert outcome(start, connect(token="wrong")) == (401, 20003)
    assert outcome(start, connect(sid="VAshort")) == (400, 60200)
    with fault(app, "dynamodb:", outage):
        assert outcome(start, verify) == (503, 20503)
    app.faults["sms"] = "refuse"
    assert outcome(start, verify) == (503, 20503)
    assert app.messages() == []


@pytest.mark.stack('[messages]\nandroid_app_hash = "FA+9qCX9VSu"')
def test_what_cannot_be_honoured_is_refused_by_name(app, verify):
    for name, option in {
        "CustomCode": {"custom_code": "123456"},
        "CustomFriendlyName": {"custom_friendly_name": "Another"},
        "AppHash": {"app_hash": "He42w354ol9"},
        "RateLimits": {"rate_limits": {"user": "1"}},
        "ChannelConfiguration": {"channel_configuration": {"from": EMAIL}},
        "TemplateSid": {"template_sid": "HJ" + "0" * 32},
        "SendDigits": {"send_digits": "1"},
        "Channel": {"channel": "sna"},
        "DeviceIp": {"device_ip": "nowhere"},
        "Payee": {"amount": "€39.99", "payee": "A" * 33},
    }.items():
        with pytest.raises(TwilioRestException, match=f"`{name}`") as refused:
            start(verify, **option)
        assert refused.value.code == 60200
    assert app.messages() == []

    start(verify, app_hash="FA+9qCX9VSu", custom_friendly_name="Onetime", tags='{"a": "b"}')

    assert app.messages()[0]["text"].endswith("FA+9qCX9VSu")


@limits(messages_per_source=(1, 1))
def test_locale_and_device_ip(app, verify):
    start(verify, locale="ko", device_ip="2001:db8::1")

    assert "인증번호" in app.messages()[0]["text"]
    assert outcome(start, verify, US_PHONE, device_ip="2001:db8::2") == (429, 20429)
    assert outcome(start, verify, US_PHONE, device_ip="192.0.2.1") == "pending"


def test_a_payments_code_approves_only_that_payment(app, verify):
    payment = {"amount": "€39.99", "payee": "Acme, Inc."}
    started = start(verify, **payment)
    code = app.code()

    assert app.messages()[0]["text"].startswith("€39.99, Acme, Inc.\n")
    assert (started.amount, verify.verifications(PHONE).fetch().payee) == tuple(payment.values())
    assert outcome(check, verify, code, **payment | {"amount": "€3999"}) == "pending"
    assert outcome(check, verify, code, amount="€39.99, Acme", payee="Inc.") == "pending"
    assert outcome(check, verify, code) == outcome(check, verify, code, payee="A") == (400, 60200)
    assert outcome(check, verify, code, verification_sid=started.sid, **payment) == "approved"


def test_a_plain_code_approves_no_payment(app, verify):
    start(verify)

    assert outcome(check, verify, app.code(), amount="1", payee="Acme") == (400, 60200)


def test_a_sid_is_no_address(app, verify):
    assert outcome(check, verify, "000000", to=start(verify).sid) == (400, 60200)


def test_a_start_whose_sid_cannot_be_stored_says_that_the_code_went(app, verify):
    with (
        fault(app, SAVE_SID, outage),
        pytest.raises(TwilioRestException, match="was sent"),
    ):
        start(verify)

    assert outcome(check, verify, app.code()) == "approved"


@pytest.mark.stack("[codes.lengthening]\ntwo_more_digits_from = 2\nfour_more_digits_from = 5")
def test_codes_lengthen_only_at_the_later_step(app, verify):
    for misses in (4, 1, 0):
        start(verify)
        for _ in range(misses):
            check(verify, "00000")
        app.advance(5)

    assert [len(message["code"]) for message in app.messages()] == [6, 6, 10]


def test_they_take_one_more_table_call_keep_no_address_and_give_no_proof(app):
    started = app.twilio("Verifications", To=PHONE, Channel="sms", DeviceIp="192.0.2.1")
    by_address = app.twilio("VerificationCheck", To=PHONE, Code="00000")
    by_sid = app.twilio("VerificationCheck", VerificationSid=started["sid"], Code=app.code())

    for reply, most in ((started, 5), (by_address, 1), (by_sid, 2)):
        assert len(reply.table_calls) <= most
    assert PHONE[1:] not in str(app.stack.items())
    assert by_sid.json.keys().isdisjoint({"proof", "recipient_token", "verification_id"})

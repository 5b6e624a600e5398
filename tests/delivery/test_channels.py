"""SMS, calls and WhatsApp are three ways to one number."""

from xml.etree import ElementTree

import jwt
import pytest

from onetime_tools.local.provision import ADMIN_KEY
from tests.support.app import EMAIL, PASSWORD, PHONE, ROUTES, US_PHONE, with_routes

LANDLINE, PREMIUM, BRITISH = "+82221234567", "+19002345678", "+447400123456"
PHONE_CHANNELS = ["sms", "voice", "whatsapp"]


@with_routes
def test_an_sms_and_then_a_call_share_one_verification_and_one_window(app):
    sent = []
    for channel in PHONE_CHANNELS:
        sent.append(app.send(channel=channel))
        assert app.send(channel="voice").outcome == "SEND_LIMIT_EXCEEDED"
        app.advance(5)

    assert len({reply["verification_id"] for reply in sent}) == 1
    assert [reply["sends_left"] for reply in sent] == [2, 1, 0]
    assert {app.send(channel=channel).outcome for channel in PHONE_CHANNELS} == {
        "SEND_LIMIT_EXCEEDED"
    }
    assert app.check(sent[0], app.messages()[1]["code"]).outcome == "SUPERSEDED"
    verified = app.check(sent[0])
    claims = jwt.decode(verified["proof"], options={"verify_signature": False})
    assert (verified["channel"], claims["channel"], claims["sub"]) == (
        "whatsapp",
        "whatsapp",
        PHONE,
    )


@with_routes
@pytest.mark.stack(SmsPerHour="2")
def test_they_spend_from_one_budget(app):
    replies = [app.send(f"+82102{n}456789", channel=c) for n, c in enumerate(PHONE_CHANNELS)]

    assert [reply.status for reply in replies] == [201, 201, 429]
    assert app.send(EMAIL).status == 201


@with_routes
@pytest.mark.parametrize("channel", PHONE_CHANNELS)
@pytest.mark.parametrize(
    "sender", [{}, {"bearer": ADMIN_KEY, "trusted": True}], ids=["public", "backend"]
)
def test_no_channel_reaches_an_unlisted_or_a_blocked_country(app, channel, sender):
    app.block("US")

    # The policy has a default route for WhatsApp, and one for SMS to India.
    for to in (BRITISH, "+918123456789", US_PHONE):
        assert app.send(to, channel=channel, **sender).outcome == "DESTINATION_NOT_ALLOWED"
    assert app.messages() == []


@pytest.mark.parametrize("channel", ["voice", "whatsapp"])
def test_a_channel_is_off_until_it_has_a_route(app, channel):
    refused = app.send(channel=channel)

    assert (refused.outcome, f"no `{channel}` route to KR" in refused["detail"]) == (
        "DESTINATION_NOT_ALLOWED",
        True,
    )
    assert app.send()["other_channels"] == []


@with_routes
def test_other_channels_are_those_that_would_work(app):
    assert app.send()["other_channels"] == ["voice", "whatsapp"]
    assert app.send(LANDLINE, channel="voice")["other_channels"] == []
    assert app.send(EMAIL)["other_channels"] == []
    app.block("whatsapp")
    assert app.send(US_PHONE, channel="voice")["other_channels"] == ["sms"]
    assert app.send(channel="whatsapp")["other_channels"] == ["sms", "voice"]


@with_routes
def test_a_call_reaches_a_landline_and_never_a_premium_number(app):
    called = app.send("02-2123-4567", channel="voice")

    assert app.check(called)["to"] == LANDLINE
    assert (
        app.admin("POST", "/lookup", {"to": LANDLINE})["recipients"][0]["sends"][0]["channel"]
        == "voice"
    )
    for to, channel in [
        (LANDLINE, "sms"),
        (LANDLINE, "whatsapp"),
        (PREMIUM, "voice"),
        ("060-234-5678", "voice"),
        ("+18002345678", "voice"),
    ]:
        assert app.send(to, channel=channel).outcome == "INVALID_RECIPIENT"


@with_routes
def test_an_accounts_number_may_be_proved_by_a_call_if_it_takes_sms(app):
    app.account(phone=None)
    session = app.log_in()

    def change_to(number):
        proof = app.proof(number, channel="voice", purpose="change_phone")
        return app.me(session, "/phone", proof=proof, password=PASSWORD).outcome

    assert [change_to(LANDLINE), change_to(PHONE)] == ["INVALID_RECIPIENT", 200]


@pytest.mark.stack(ROUTES.read_text(), AppName="A&B <break/> 24")
@pytest.mark.parametrize(("locale", "word"), [("en", "code"), ("ko", "인증번호"), ("fr", "code")])
def test_a_call_reads_the_digits_slowly_and_twice_and_a_name_stays_text(app, locale, word):
    sent = app.send(channel="voice", locale=locale)

    (call,) = app.messages()
    speech = ElementTree.fromstring(call["ssml"])
    digits = [digit.text for digit in speech.iterfind("prosody[@rate='slow']/say-as")]
    assert digits == list(call["code"]) * 2
    assert word in call["text"]
    assert "A&B <break/> 24" in "".join(speech.itertext())
    assert app.check(sent).status == 200


@pytest.mark.stack(ROUTES.read_text() + '[messages]\nautofill_host = "example.com"')
def test_only_an_sms_has_the_autofill_line(app):
    app.send(PHONE)
    app.send(US_PHONE, channel="whatsapp")

    assert ["@example.com" in message["text"] for message in app.messages()] == [True, False]

"""A provider's rate and its character set are the stack's to know."""

import json

import pytest
from botocore.exceptions import EndpointConnectionError
from werkzeug import Response

from onetime.core.building import built
from onetime.delivery.sender import LATEST_START
from onetime.wording.brands import Brands
from onetime_tools.local.provision import ADMIN_KEY
from tests.support.app import EMAIL, NO_ALLOWANCES, PHONE, START, routed
from tests.support.faults import aws_error, fault, raises

PHONES = [f"+8210{2000 + number}0000" for number in range(8)]
throttled = aws_error("ThrottlingException")


def providers(app):
    return [message["provider"] for message in app.messages()]


@pytest.mark.parametrize(
    "channel",
    [
        pytest.param(channel, marks=routed(**{channel: name}), id=f"{channel}-{name}")
        for channel, names in [
            ("sms", "pool aws twilio solapi own"),
            ("voice", "pool"),
            ("whatsapp", "meta"),
            ("email", "mail"),
        ]
        for name in names.split()
    ],
)
def test_a_burst_at_one_message_a_second_is_served(app, channel):
    app.faults[channel] = "throttle"
    addresses = [f"{n}{EMAIL}" for n in range(3)] if channel == "email" else PHONES[:3]

    sent = [app.send(to, channel=channel) for to in addresses]

    assert [(message["to"], message["at"] - START) for message in app.messages()] == [
        (to, second) for second, to in enumerate(addresses)
    ]
    assert [(app.check(each).status, len(each.table_calls) <= 4) for each in sent] == [
        (200, True)
    ] * 3
    assert [(row["sent"], row["refused"]) for row in app.stats()] == [(3, {})]


@routed(sms="pool", voice="own")
def test_a_request_gives_up_in_time_and_costs_nothing(app):
    with fault(app, "sms-voice:", throttled):
        refused = app.send()

    assert (refused.outcome, refused["other_channels"]) == ("DELIVERY_FAILED", ["voice"])
    assert ("over its rate" in refused["detail"], app.stack.clock.now()) == (
        True,
        START + LATEST_START,
    )
    assert [send["reason"] for send in app.sends()] == ["throttled"]
    assert app.send()["sends_left"] == 2


def test_sess_daily_quota_is_not_waited_for(app):
    spent = aws_error("TooManyRequestsException", 429, message="Daily message quota exceeded.")
    with fault(app, "ses:", spent):
        refused = app.send(EMAIL)

    assert (refused.outcome, app.stack.clock.now()) == ("DELIVERY_FAILED", START)
    assert [send["reason"] for send in app.sends(EMAIL)] == ["daily_quota"]
    assert refused["detail"].endswith("or ask again later.")


@routed(sms="pool", voice="pool")
@pytest.mark.parametrize(
    ("channel", "reason"),
    [("sms", "MONTHLY_SPEND_LIMIT_REACHED_FOR_TEXT"), ("voice", "DAILY_DESTINATION_CALL_LIMIT")],
)
def test_nobody_is_told_to_ask_again_at_once_of_a_spent_limit(app, channel, reason):
    with fault(app, "sms-voice:", aws_error("ServiceQuotaExceededException", Reason=reason)):
        assert app.send(channel=channel)["detail"].endswith("or ask again later.")


@routed(sms="own")
def test_a_function_that_passes_its_gateways_429_on_is_asked_again(app):
    answer = Response(json.dumps({"outcome": "refused", "reason": "http_429"}))
    with fault(app, "lambda:", lambda call, proceed: answer, once=True):
        assert app.send().status == 201


@routed(voice="pool", sms="aws")
def test_after_a_numbers_fifth_call_of_the_day_another_channel_is_offered(app):
    for _ in range(5):
        app.check(app.send(channel="voice"))
        app.advance(600)

    assert app.send(channel="voice")["other_channels"] == ["sms"]
    assert app.sends()[-1]["reason"] == "daily_call_limit"


@routed(sms="pool aws")
class TestWithASecondProvider:
    def test_nobody_waits_for_the_first(self, app):
        with fault(app, "sms-voice:", throttled):
            app.send()

        assert (providers(app), app.stack.clock.now()) == (["aws"], START)

    def test_only_the_throttled_one_is_asked_again(self, app):
        app.provider_faults["aws"] = "refuse"
        with fault(app, "sms-voice:", throttled, once=True):
            sent = app.send()

        assert (providers(app), sent.calls.count("sns:Publish")) == (["pool"], 1)
        assert app.logged("failed_over") == []

    def test_nothing_is_tried_again_once_a_message_may_have_gone(self, app):
        app.provider_faults["aws"] = "timeout"
        with fault(app, "sms-voice:", throttled, once=True):
            app.send()

        assert providers(app) == ["aws"]

    def test_failing_over_is_counted_and_a_resends_change_of_provider_is_not(self, app):
        app.send(), app.advance(5), app.send()
        assert (providers(app), app.logged("failed_over")) == (["pool", "aws"], [])
        app.provider_faults["pool"] = "refuse"

        app.send(PHONES[0])

        assert [(n["provider"], n["FailedOver"]) for n in app.logged("failed_over")] == [
            ("pool", [1])
        ]

    def test_a_spent_limit_raises_its_alarm_though_the_message_went(self, app):
        spent = aws_error(
            "ServiceQuotaExceededException", Reason="MONTHLY_SPEND_LIMIT_REACHED_FOR_TEXT"
        )
        with fault(app, "sms-voice:", spent):
            assert app.send().status == 201

        assert [line["SpendLimitDrops"] for line in app.logged("spend_limit_reached")] == [[1]]


@routed(sms="pool", policy=NO_ALLOWANCES)
class TestTheWorker:
    def recover(self, app, phones):
        for number, phone in enumerate(phones):
            app.account(username=f"user{number}", email=None, email_verified=False, phone=phone)
            app.post("/v1/recovery/sms", {"login": f"user{number}", "phone": phone})

    def test_a_burst_of_temporary_passwords_all_arrive_once(self, app):
        app.faults["sms"] = "throttle"
        self.recover(app, PHONES)

        while not app.stack.sources.idle or not app.messages():
            app.drain()
            app.advance(1)

        assert sorted(message["to"] for message in app.messages()) == PHONES
        assert app.log_in(app.code(PHONES[7]), "user7").status == 200
        assert app.events("delivery.failed") == []

    def test_waiting_uses_up_none_of_a_jobs_attempts(self, app):
        self.recover(app, [PHONE])
        with fault(app, "sms-voice:", throttled):
            for _ in range(10):
                app.drain()
                app.advance(20)
        app.advance(301)
        app.drain()

        assert (len(app.messages()), [send["outcome"] for send in app.sends()]) == (
            1,
            ["delivered"],
        )

    def test_a_message_that_is_of_no_use_any_more_is_reported(self, app):
        self.recover(app, [PHONE])
        with fault(app, "sms-voice:", throttled):
            for _ in range(12):
                app.drain()
                app.advance(300)

        assert (len(app.events("delivery.failed")), app.messages()) == (1, [])

    @pytest.mark.parametrize(
        "trouble", [throttled, raises(EndpointConnectionError(endpoint_url=""))]
    )
    def test_a_notice_and_a_password_go_once_the_provider_is_back(self, app, trouble):
        self.recover(app, [PHONES[0]])
        account = app.account(email=None, email_verified=False)
        app.admin("PATCH", account, {"phone": PHONES[1]})

        with fault(app, "sms-voice:", trouble):
            app.drain()
        app.advance(30)
        app.drain()

        assert sorted(message["to"] for message in app.messages()) == [PHONES[0], PHONE]
        assert app.events("delivery.failed") == []


@routed(sms="solapi aws", policy=NO_ALLOWANCES)
class TestSolapisCharacters:
    def text_in(self, app, locale, **more):
        app.advance(600)
        assert app.check(app.send(locale=locale, **more)).status == 200
        return app.messages()[-1]["text"].replace(app.code(), "123456")

    def test_every_language_goes_by_solapi_as_one_sms(self, app):
        texts = {
            locale: self.text_in(app, locale) for locale in built(Brands)["default"].texts.locales
        }

        assert set(providers(app)) == {"solapi"}
        assert max(len(text.encode("euc_kr")) for text in texts.values()) <= 90
        in_english = {locale for locale, text in texts.items() if text == texts["en"]}
        assert {"ar", "hi", "es", "vi"} <= in_english
        assert not {"ko", "ru", "id"} & in_english

    def test_the_readers_next_language_comes_before_english(self, app):
        app.send(headers={"Accept-Language": "hi, ko;q=0.8"})

        assert "인증번호" in app.messages()[-1]["text"]

    @pytest.mark.parametrize(
        "name",
        [
            pytest.param(shown, marks=pytest.mark.stack(AppName=name))
            for name, shown in [
                ("Café", "[Cafe]"),
                ("맛집 똠얌", "[맛집..]"),
                ("가" * 50, "[가가가"),
            ]
        ],
    )
    def test_an_apps_name_changes_neither_the_language_nor_the_price(self, app, name):
        text = self.text_in(app, "ko")

        assert (text.startswith(name), "인증번호" in text, providers(app)) == (
            True,
            True,
            ["solapi"],
        )
        assert len(text.encode("euc_kr")) <= 90

    @pytest.mark.parametrize(
        ("about", "provider"), [("가" * 40, "solapi"), ("Pay 5 to محمد", "aws")]
    )
    def test_what_a_code_is_for_is_never_cut(self, app, about, provider):
        text = self.text_in(app, "ko", about=about, bearer=ADMIN_KEY)

        assert (text.startswith(f"{about}\n[Onetime]"), providers(app)) == (True, [provider])


@routed(sms="solapi")
def test_solapi_carries_a_won_sign_and_says_what_it_cannot_carry(app):
    refused = app.send(about="Pay 5 to محمد", bearer=ADMIN_KEY)
    assert ("`about`" in refused["detail"], "at once" in refused["detail"]) == (True, False)

    assert app.send(about="₩39,000 결제", bearer=ADMIN_KEY).status == 201
    assert app.messages()[-1]["text"].startswith("￦39,000 결제")

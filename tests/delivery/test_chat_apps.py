"""WhatsApp and AlimTalk are two more ways to a number."""

import pytest

from onetime.core.clock import HOUR
from onetime_tools.local.provision import ADMIN_KEY
from tests.support.app import PHONE, PROVIDERS, routed

CHAT_APPS = ["whatsapp", "alimtalk"]
ROUTES = {"sms": "twilio", "whatsapp": "meta", "alimtalk": "solapi"}

pytestmark = routed(**ROUTES)


def arrived(app):
    return [message["channel"] for message in app.messages()]


def test_they_share_a_numbers_code_and_window_with_sms(app):
    sent = []
    for channel in ("alimtalk", "whatsapp", "sms"):
        sent.append(app.send(channel=channel))
        app.advance(5)

    assert [(s["verification_id"], s["sends_left"]) for s in sent] == [
        (sent[0]["verification_id"], left) for left in (2, 1, 0)
    ]
    assert app.send(channel="alimtalk").outcome == "SEND_LIMIT_EXCEEDED"
    assert app.check(sent[0]).status == 200


@pytest.mark.parametrize("channel", CHAT_APPS)
def test_they_meet_the_blocks_and_the_budget_for_phones(app, channel):
    app.send(channel=channel)
    app.advance(5)
    app.block("KR")

    assert app.send(channel=channel).outcome == "DESTINATION_NOT_ALLOWED"
    assert [item["day"] for item in app.stack.items() if item["pk"] == "budget#sms"] == [1]


def test_someone_without_whatsapp_is_offered_the_other_channels(app):
    app.faults["whatsapp"] = "no_app"
    sent = app.send(channel="whatsapp")

    assert [event["reason"] for event in app.events("delivery.failed")] == ["no_whatsapp"]
    assert app.status(sent).json == {"failed": True, "other_channels": ["sms", "alimtalk"]}


class TestSomeoneWithoutKakaoTalk:
    @pytest.fixture(autouse=True)
    def _no_app(self, app):
        app.faults["alimtalk"] = "no_app"

    def test_gets_solapis_sms_which_is_still_one_message(self, app):
        sent = app.send(channel="alimtalk")

        assert (arrived(app), sent["sends_left"], app.events()) == (["sms"], 2, [])
        assert [(row["channel"], row["sent"]) for row in app.stats()] == [("alimtalk", 1)]
        assert app.check(sent).status == 200

    def test_kakaos_refusal_is_no_failure_while_that_sms_is_on_its_way(self, app):
        sent = app.send(channel="alimtalk")
        (message,) = app.stand_in("solapi").sent.values()
        (report,) = app.stack.providers.reports

        message["statusCode"] = "3104"
        assert (app.events(), app.status(sent)["failed"]) == ([], False)
        story = app.admin("POST", "/lookup", {"to": PHONE, "explain": True}).text
        assert "was turned into an SMS: the number is not on KakaoTalk" in story
        message["statusCode"] = "4000"
        app.stack.invoke(*report)

        assert [send["outcome"] for send in app.sends()] == ["delivered"]

    @pytest.mark.parametrize(("code", "alarms"), [("3105", 1), ("3104", 0)])
    def test_an_sms_for_a_broken_template_counts_as_failing_over(self, app, code, alarms):
        app.send(channel="alimtalk")
        (message,) = app.stand_in("solapi").sent.values()
        message["statusCode"] = code

        app.drain()

        assert len(app.logged("failed_over")) == alarms

    def assert_gets_nothing_and_the_app_hears(self, app):
        sent = app.send(channel="alimtalk")

        assert app.events("delivery.failed")[-1]["reason"] == "no_kakaotalk"
        assert (arrived(app), app.status(sent)["failed"]) == ([], True)

    @pytest.mark.stack(
        PROVIDERS.replace("kakao_profile", "sms_fallback = false, kakao_profile")
        + '[routes]\nalimtalk.KR = ["solapi"]'
    )
    def test_gets_none_if_the_team_has_turned_that_off(self, app):
        self.assert_gets_nothing_and_the_app_hears(app)

    def test_gets_none_while_sms_are_blocked(self, app):
        app.block("sms", seconds=HOUR)
        self.assert_gets_nothing_and_the_app_hears(app)

        app.advance(HOUR)
        app.send(channel="alimtalk")
        assert arrived(app) == ["sms"]

    @pytest.mark.parametrize(
        "how", ["reported", pytest.param("refused", marks=routed(**ROUTES | {"sms": "pool"}))]
    )
    def test_gets_none_after_opting_out_of_sms(self, app, how):
        app.faults["sms"] = "opt_out"
        app.send()
        app.drain()
        app.advance(5)

        self.assert_gets_nothing_and_the_app_hears(app)


class TestWhatACodeIsFor:
    def pay(self, app, channel):
        return app.send(channel=channel, about="Pay 39.99 to Acme", bearer=ADMIN_KEY)

    @pytest.mark.parametrize("channel", CHAT_APPS)
    def test_is_never_left_out_in_silence(self, app, channel):
        refused = self.pay(app, channel)

        assert (refused.status, "cannot show" in refused["detail"], arrived(app)) == (422, True, [])

    def test_so_no_template_is_offered_for_it(self, app):
        sent = self.pay(app, "sms")

        assert sent["other_channels"] == app.status(sent)["other_channels"] == []

    def test_not_even_while_sms_is_blocked(self, app):
        app.block("sms")

        assert app.send()["other_channels"] == CHAT_APPS
        assert "other_channels" not in self.pay(app, "sms").text

    @routed(whatsapp="meta own")
    def test_a_teams_own_function_takes_it_instead(self, app):
        assert self.pay(app, "whatsapp").status == 201

        assert [(m["provider"], "Acme" in m["text"]) for m in app.messages()] == [("own", True)]


def test_the_failure_of_the_fallback_sms_is_asked_about_until_solapis_list_shows_it(app):
    app.faults["alimtalk"] = "drop"
    sent = app.send(channel="alimtalk")
    (message,) = app.stand_in("solapi").sent.values()
    message["statusCode"] = "3104"  # Kakao's refusal, which came before the callback's 3043.
    app.drain()
    assert app.status(sent)["failed"] is False

    message["statusCode"] = "3043"
    app.advance(2)
    app.drain()

    assert app.status(sent)["failed"] is True

"""Every provider's reports reach the app, support, the counts and the team's backend, once."""

import json
from contextlib import nullcontext
from urllib.parse import urlencode

import pytest
from twilio.request_validator import RequestValidator

from onetime.core.clock import HOUR
from onetime_tools.local import wire
from onetime_tools.local.event_sources import matches
from onetime_tools.local.feedback import phone_event, whatsapp_event
from onetime_tools.local.provision import ADMIN_KEY
from onetime_tools.local.stand_ins import CREDENTIALS, TWILIO_API_KEY, Solapi
from tests.support.app import EMAIL, NEW_PASSWORD, PHONE, START, routed
from tests.support.calls import COMMIT_TRACKED_CODE
from tests.support.faults import after, conflict, fault, outage

EVERY_PROVIDER = [
    pytest.param(channel, name, marks=routed(**{channel: name}), id=f"{channel}-{name}")
    for channel, names in {
        "sms": "aws pool twilio solapi own",
        "voice": "pool own",
        "whatsapp": "meta own",
        "alimtalk": "solapi own",
        "email": "mail own",
    }.items()
    for name in names.split()
]


def address_for(channel):
    return EMAIL if channel == "email" else PHONE


def outcomes(app, to=PHONE):
    return [send["outcome"] for send in app.sends(to)]


def send_unreported(app, **more):
    """Send a code, hold its report back, and return the answer and the provider's id."""
    sent = app.send(**more)
    app.stack.providers.reports.clear()
    app.drain()
    return sent, app.sends()[-1]["provider_id"]


def everything_stored(app):
    app.advance(2)
    app.drain()
    app.advance(30)
    app.drain()
    return app.stack.items(), app.events()


@pytest.mark.parametrize(("channel", "provider"), EVERY_PROVIDER)
def test_a_dropped_message_shows_everywhere_once(app, channel, provider):
    app.faults[channel], to = "drop", address_for(channel)
    sent = app.send(to, channel=channel)
    assert (app.status(sent)["failed"], len(sent.table_calls) <= 4) == (False, True)

    app.stack.providers.reports *= 3
    (event,) = app.events("delivery.failed")

    assert app.status(sent)["failed"] is True
    assert (event["channel"], event["reference"]) == (channel, sent["reference"])
    assert outcomes(app, to) == ["failed"]
    counts = [(r["channel"], r["provider"], r["sent"], r["undelivered"]) for r in app.stats()]
    assert counts == [(channel, provider, 1, 1)]
    story = app.admin("POST", "/lookup", {"to": to, "explain": True})["story"]
    assert "the reason given was" not in json.dumps(story)


@pytest.mark.parametrize(("channel", "provider"), EVERY_PROVIDER)
def test_a_message_that_arrives_shows_as_delivered(app, channel, provider):
    sent = app.send(address_for(channel), channel=channel)

    assert (app.events("delivery.failed"), app.status(sent)["failed"]) == ([], False)
    assert (outcomes(app, sent["to"]), app.check(sent).status) == (["delivered"], 200)


@pytest.mark.parametrize(
    "provider", [pytest.param(n, marks=routed(sms=n)) for n in ("pool", "twilio", "solapi", "own")]
)
class TestByEachProviderOfSms:
    def test_a_temporary_password_and_a_notice_are_reported_too(self, app, provider):
        account_id = app.account(email=None, email_verified=False).rpartition("/")[2]
        session, app.faults["sms"] = app.log_in(login="kim"), "drop"

        app.post("/v1/recovery/sms", {"login": "kim", "phone": PHONE})
        app.drain()
        change = {"current_password": "correct horse battery", "new_password": NEW_PASSWORD}
        app.me(session, "/password", **change)

        assert [e["account_id"] for e in app.events("delivery.failed")] == [account_id] * 2
        assert outcomes(app) == ["failed", "failed"]

    def test_after_an_erasure_no_item_leads_from_the_id_to_the_number(self, app, provider):
        _, provider_id = send_unreported(app)

        app.admin("POST", "/erasures", {"to": PHONE})

        assert provider_id not in json.dumps(app.stack.items())


@pytest.mark.parametrize(
    "provider", [pytest.param(n, marks=routed(sms=n)) for n in ("pool", "twilio", "solapi", "own")]
)
def test_a_report_that_beats_the_sends_own_record_is_not_lost(app, provider):
    app.faults["sms"] = "drop"
    report = after(lambda: app.stack.invoke(*app.stack.providers.reports.pop()))
    with fault(app, COMMIT_TRACKED_CODE, report):
        sent = app.send()

    app.advance(2)

    assert [event["reference"] for event in app.events("delivery.failed")] == [sent["reference"]]
    assert (app.status(sent)["failed"], app.stats()[0]["undelivered"]) == (True, 1)


@routed(sms="twilio", voice="pool", alimtalk="solapi")
class TestTheStatus:
    def test_it_offers_the_channels_that_are_open_now(self, app):
        sent = app.send()
        assert app.status(sent).json == {"failed": False, "other_channels": ["voice", "alimtalk"]}

        app.block("voice")

        assert app.status(sent)["other_channels"] == ["alimtalk"]

    @pytest.mark.parametrize("by", [{}, {"bearer": ADMIN_KEY}])
    def test_it_says_nothing_of_another_send_to_the_same_number(self, app, by):
        earlier = app.send()
        app.advance(5)
        app.faults["sms"] = "drop"
        dropped = app.send(**by)
        app.advance(5)
        app.faults["sms"] = "ok"
        later = app.send()
        app.drain()

        statuses = [app.status(sent)["failed"] for sent in (earlier, dropped, later)]

        assert statuses == [False, True, False]

    def test_it_does_not_show_that_the_message_arrived_or_that_the_code_was_used(self, app):
        sent = app.send()
        before = app.status(sent).everything

        app.drain()
        app.check(sent)

        assert app.status(sent).everything == before

    def test_a_soft_bounce_is_no_failure_since_the_mail_may_have_arrived(self, app):
        app.faults["email"] = "drop"
        sent = app.send(EMAIL)
        app.stack.providers.reports[0][1]["detail"]["bounce"]["bounceType"] = "Transient"

        assert (len(app.events("delivery.failed")), app.status(sent)["failed"]) == (1, False)

    def test_a_retried_send_gets_the_same_token(self, app):
        assert app.send(key="k")["status_token"] == app.send(key="k")["status_token"]

    def test_only_a_recent_sends_own_token_is_answered_and_it_checks_no_code(self, app):
        sent = app.send()
        for token in ("", "é", sent["verification_id"], sent["status_token"][:-2]):
            refused = app.status({"status_token": token})
            assert (refused.outcome, refused.table_calls) == ("EXPIRED", [])
        assert app.check({**sent.json, "verification_id": sent["status_token"]}).status == 410

        app.advance(sent["expires_in"] + HOUR - 1)
        assert app.status(sent).status == 200
        app.advance(1)
        assert app.status(sent).outcome == "EXPIRED"


@routed(sms="twilio aws")
class TestTwilio:
    URL = "http://127.0.0.1:8080/v1/reports/twilio"
    VALIDATOR = RequestValidator(CREDENTIALS["twilio"]["auth_token"])

    def form(self, sid, status="undelivered", **more):
        return {"MessageSid": sid, "MessageStatus": status, "To": PHONE, **more}

    def call_back(self, app, form, signature=None, **headers):
        signature = (
            self.VALIDATOR.compute_signature(self.URL, form) if signature is None else signature
        )
        headers = {"X-Twilio-Signature": signature, **headers}
        return app.post("/v1/reports/twilio", data=urlencode(form), headers=headers)

    def test_twilios_own_validator_agrees_on_good_and_forged_callbacks(self, app):
        form = self.form("SM1", "sent", Body="a+b & 인증=", Empty="", a="lower case sorts last")
        sign = self.VALIDATOR.compute_signature
        signatures = [
            sign(self.URL, form),
            sign(self.URL.replace(":8080", ""), form),
            sign(self.URL.replace(":8080", ":80"), form),
            sign(self.URL.replace("twilio", "other"), form),
            sign(self.URL.replace("http", "https"), form),
            sign(self.URL, form | {"MessageStatus": "delivered"}),
            sign(self.URL, {name: value for name, value in form.items() if value}),
            RequestValidator("another token").compute_signature(self.URL, form),
            sign(self.URL, form).lower(),
            "",
            "é",
        ]

        ours = [self.call_back(app, form, signature).status for signature in signatures]

        theirs = [self.VALIDATOR.validate(self.URL, form, signature) for signature in signatures]
        assert ours == [200 if is_valid else 403 for is_valid in theirs]
        assert theirs == [True, True] + [False] * 9

    @pytest.mark.stack(PublicUrl="https://verify.example.com")
    @pytest.mark.parametrize("host", ["verify.example.com", "verify.example.com:443"])
    def test_a_signature_may_or_may_not_cover_the_default_port(self, app, host):
        form = self.form("SM1", "sent")
        signature = self.VALIDATOR.compute_signature(f"https://{host}/v1/reports/twilio", form)

        assert self.call_back(app, form, signature).status == 200

    def test_a_forged_callback_or_one_about_another_message_changes_nothing(self, app):
        _, sid = send_unreported(app)
        before = everything_stored(app)

        assert self.call_back(app, self.form(sid, ErrorCode="21610"), "forged").status == 403
        assert self.call_back(app, self.form("SM" + "f" * 32, ErrorCode="21610")).status == 200

        assert everything_stored(app) == before

    def test_a_late_status_does_not_undo_a_failure(self, app):
        sent, sid = send_unreported(app)

        for status in ("undelivered", "sent", "queued", "failed", "delivered"):
            assert self.call_back(app, self.form(sid, status, ErrorCode="30034")).status == 200

        assert [e["reason"] for e in app.events("delivery.failed")] == ["no_origination_identity"]
        assert app.status(sent)["failed"] is True

    def test_a_failure_is_heard_of_though_the_answer_with_its_id_was_lost(self, app):
        app.faults["sms"] = "timeout"
        sent = app.send()
        app.stack.providers.reports.clear()

        self.call_back(app, self.form("SM" + "1" * 32))

        _, (event,) = everything_stored(app)
        assert event["reference"] == sent["reference"]

    @pytest.mark.parametrize(("opted_in_again", "arrived"), [(False, []), (True, ["twilio"])])
    def test_no_resend_goes_round_a_stop_that_a_messaging_service_reports(
        self, app, opted_in_again, arrived
    ):
        app.provider_faults["twilio"] = "opt_out"
        assert app.send()["delivery"] == "accepted"
        app.drain()
        app.provider_faults["twilio"] = "ok" if opted_in_again else "opt_out"
        app.advance(5)

        app.send()

        assert [message["provider"] for message in app.messages()] == arrived

    @pytest.mark.parametrize("signed_with", ["an auth token that we lack", "a shared key"])
    def test_where_the_signature_cannot_be_checked_twilio_is_asked(self, app, signed_with):
        headers = {"X-Twilio-Webhooks-Signature-Settings": "key=k,algorithm=HMAC_SHA256"}
        if signed_with != "a shared key":
            key = dict(zip(("api_key", "auth_token"), TWILIO_API_KEY, strict=True))
            secret, headers = json.dumps(CREDENTIALS["twilio"] | key), {}
            wire.client("secretsmanager").put_secret_value(
                SecretId="onetime-local/providers/twilio", SecretString=secret
            )
        first, arrived = send_unreported(app)
        app.check(first)
        app.advance(5)
        app.faults["sms"] = "drop"
        _, dropped = send_unreported(app)

        for sid in (arrived, dropped):
            assert self.call_back(app, self.form(sid), "anything", **headers).status == 200

        assert outcomes(app) == ["delivered", "failed"]


@routed(sms="solapi aws")
class TestSolapi:
    @pytest.fixture
    def asked(self, app, monkeypatch):
        """The ids about which SOLAPI has been asked."""
        ids, answer = [], Solapi.answer

        def noting(self, request):
            ids.extend(request.args.getlist("messageId"))
            return answer(self, request)

        monkeypatch.setattr(Solapi, "answer", noting)
        return ids

    def claim(self, app, *entries):
        return app.post("/v1/reports/solapi", list(entries))

    @pytest.mark.parametrize("nest", [lambda report: report, lambda report: {"data": report}])
    def test_a_report_in_either_form_is_confirmed_once(self, app, asked, nest):
        app.faults["sms"] = "drop"
        _, message_id = send_unreported(app)

        for _ in range(2):
            assert (
                self.claim(app, nest({"messageId": message_id, "statusCode": "3043"})).status == 200
            )

        assert (outcomes(app), asked) == (["failed"], [message_id])

    def test_a_forged_failure_yields_to_what_solapi_says(self, app):
        sent, message_id = send_unreported(app)

        self.claim(app, {"messageId": message_id, "statusCode": "2061", "to": "01023456789"})

        assert (app.events("delivery.failed"), app.status(sent)["failed"]) == ([], False)
        assert [item for item in app.stack.items() if item["sk"] == "opted-out"] == []

    def test_a_strangers_ids_cost_one_read_and_no_question(self, app, asked):
        before = everything_stored(app)

        reply = self.claim(
            app, *({"messageId": f"M{n}", "statusCode": "3043"} for n in range(3000))
        )

        assert (reply.status, len(reply.table_calls)) == (200, 1)
        assert (everything_stored(app), asked) == (before, [])

    def test_a_flood_of_them_cannot_fill_the_workers_queue(self, app):
        def statuses():
            return [
                self.claim(app, {"messageId": "M1", "statusCode": "3043"}).status for _ in range(7)
            ]

        assert (statuses(), len(app.stack.queue_timing.waiting)) == ([200] * 5 + [429] * 2, 5)
        _, message_id = send_unreported(app)
        assert self.claim(app, {"messageId": message_id, "statusCode": "3043"}).status == 200
        app.advance(1)
        assert statuses()[0] == 200

    def test_a_failure_that_solapis_list_does_not_show_yet_is_asked_about_again(self, app):
        app.faults["sms"] = "drop"
        sent = app.send()
        (message,) = app.stand_in("solapi").sent.values()
        message["statusCode"] = "3000"
        assert app.events() == []
        message["statusCode"] = "3043"

        everything_stored(app)

        assert app.status(sent)["failed"] is True

    @pytest.mark.parametrize(("code", "count"), [("4000", 1000), ("3104", 400)])
    def test_our_failure_is_found_in_a_large_batch_of_other_programs_reports(
        self, app, code, count
    ):
        app.faults["sms"] = "drop"
        _, message_id = send_unreported(app)
        others = ({"messageId": f"M{n}", "statusCode": code} for n in range(count))

        self.claim(app, *others, {"messageId": message_id, "statusCode": "3043"})

        everything_stored(app)
        assert outcomes(app) == ["failed"]

    @pytest.mark.parametrize("down", ["the table", "SOLAPI"])
    def test_a_failure_outlasts_an_outage(self, app, down):
        app.faults["sms"] = "drop"
        app.send()
        report = app.stack.providers.reports.pop()
        app.stack.account.registered.solapi_key_is_limited = down == "SOLAPI"
        with fault(app, "dynamodb:", outage) if down == "the table" else nullcontext():
            assert app.stack.invoke(*report)[0]["statusCode"] == 200
        app.stack.account.registered.solapi_key_is_limited = False

        everything_stored(app)

        assert outcomes(app) == ["failed"]

    @pytest.mark.parametrize(
        "body",
        ["", "{", '{"a": 1}', "[1]", '[{"messageId": []}]', '[{"messageId": [], "statusCode": 1}]'],
    )
    def test_a_body_that_is_no_report_is_refused(self, app, body):
        assert app.post("/v1/reports/solapi", data=body).outcome == "INVALID_REQUEST"

    def test_so_is_one_that_is_too_deep_or_for_a_provider_that_does_not_call(self, app):
        assert app.post("/v1/reports/solapi", data="[" * 100_000).status == 422
        assert {app.post(f"/v1/reports/{n}", []).status for n in ("aws", "nobody", "meta")} == {404}


@routed(sms="own pool", email="own")
class TestOwnFunction:
    def report(self, app, message_id, outcome="failed", **more):
        return app.admin(
            "POST", "/delivery-reports", {"id": message_id, "outcome": outcome, **more}
        )

    def test_a_reported_opt_out_keeps_the_resend_from_the_next_provider(self, app):
        _, message_id = send_unreported(app)
        assert self.report(app, message_id, reason="opted_out").status == 204
        app.provider_faults["own"] = "opt_out"
        app.advance(5)

        assert (app.send()["reason"], len(app.messages())) == ("opted_out", 1)

    def test_it_cannot_speak_for_another_providers_message(self, app):
        app.provider_faults["own"] = "refuse"
        _, message_id = send_unreported(app)
        before = everything_stored(app)

        self.report(app, message_id)

        assert everything_stored(app) == before

    def test_a_reason_that_could_quote_the_number_is_refused(self, app):
        refused = self.report(app, "id-1", reason=f"{PHONE} is off")

        assert (refused.status, "`reason`" in refused["detail"]) == (422, True)

    def test_a_links_failure_shows_in_its_status(self, app):
        app.faults["email"] = "drop"
        created = app.link()

        (event,) = app.events("delivery.failed")

        link = app.admin("GET", f"/links/{created['link_id']}")
        assert (event["link_id"], link["delivery"]) == (created["link_id"], "failed")

    def test_one_id_for_every_message_costs_no_code(self, app):
        with fault(app, COMMIT_TRACKED_CODE, conflict):
            sent = app.send()

        assert app.check(sent).status == 200

    def test_a_failure_outlasts_an_outage(self, app):
        _, message_id = send_unreported(app)
        with fault(app, "dynamodb:", outage):
            assert self.report(app, message_id).status == 503

        assert len(app.events("delivery.failed")) == 1


@routed(sms="pool", whatsapp="meta")
class TestTheAccountsEvents:
    @pytest.mark.parametrize("channel", ["sms", "whatsapp"])
    def test_one_of_the_templates_rules_takes_each(self, app, channel):
        app.faults[channel] = "drop"
        app.send(channel=channel)
        ((operation, event),) = app.stack.providers.reports
        rules = app.stack.template.functions[operation].triggers("EventBridgeRule")

        assert "context" not in event["detail"]
        assert sum(matches(rule["Pattern"], event) for rule in rules) == 1
        assert not any(matches(r["Pattern"], whatsapp_event("m", START, "Received")) for r in rules)

    def test_those_about_other_programs_messages_change_nothing(self, app):
        _, message_id = send_unreported(app)
        before = everything_stored(app)
        of_another_stack = phone_event("theirs", START, "TEXT_SPAM")
        of_another_stack["detail"]["context"] = {"onetime": "staging", "to": "digest"}

        for event in (
            phone_event("theirs", START, "TEXT_SPAM"),
            phone_event("theirs", START, "TEXT_DELIVERED"),
            whatsapp_event("theirs", START, "Failed"),
            whatsapp_event(message_id, START, "Failed"),
            of_another_stack,
        ):
            app.stack.invoke("record_phone_feedback", event)

        assert (everything_stored(app), app.stack.sources.idle) == (before, True)


def test_a_stack_without_end_user_messaging_spends_no_call_on_its_events(app):
    _, invocation = app.stack.invoke("record_phone_feedback", phone_event("m", START, "TEXT_SPAM"))

    assert invocation.calls == []

import itertools
import json

import pytest

from onetime.core.clock import DAY
from onetime.core.function import WorkerFailedError
from onetime_tools.local.feedback import mail_event, sms_log_line, sms_logs_event
from tests.support.app import EMAIL, PHONE, START
from tests.support.calls import RECORD_REPORT
from tests.support.faults import after, fault, lost_answer, outage


def look_up(app, **question):
    return app.admin("POST", "/lookup", question)


def sends(app, to=PHONE):
    return look_up(app, to=to)["recipients"][0]["sends"]


def fates(app, to=PHONE):
    return [(send["outcome"], send["reason"]) for send in sends(app, to)]


def report_sms(app, *lines):
    app.stack.invoke("record_sms_feedback", sms_logs_event(list(lines), START))


def test_an_sms_dropped_for_the_spend_limit_shows_and_counts_once_though_logged_twice(app):
    app.faults["sms"] = "drop"
    assert app.send()["delivery"] == "accepted"
    assert fates(app) == [("accepted", None)]

    app.stack.providers.reports *= 2
    (event,) = app.events("delivery.failed")

    assert fates(app) == [("failed", "spend_limit")]
    assert (event["reason"], event["provider_id"]) == ("spend_limit", sends(app)[0]["provider_id"])
    (line,) = app.logged("delivery_failed")
    assert (line["SpendLimitDrops"], line["Undelivered"]) == ([1], [1])
    assert line["to"] == event["correlation_id"] == look_up(app, to=PHONE)["correlation_id"]
    assert PHONE[3:] not in json.dumps([app.logs, app.stack.items()])


def test_the_lookup_names_a_missing_origination_identity(app):
    app.send()
    words = "No origination identity available to send to destination number"

    report_sms(app, sms_log_line(sends(app)[0]["provider_id"], PHONE, START, words))

    assert fates(app) == [("failed", "no_origination_identity")]


def test_a_report_of_a_delivery_is_given_up_after_three_tries_as_lambda_does(app):
    app.send(EMAIL)

    with fault(app, RECORD_REPORT, outage):
        for _ in range(3):
            app.drain()
    app.drain()

    assert (fates(app, EMAIL), len(app.logged("fault"))) == ([("accepted", None)], 3)


@pytest.mark.parametrize(("to", "channel"), [(EMAIL, "email"), (PHONE, "sms")])
def test_a_report_of_a_failure_outlasts_an_outage_and_queues_no_address(app, to, channel):
    app.faults[channel] = "drop"
    app.send(to)
    queued = []

    def overhear(call, proceed):
        queued.append(call.request.get_data(as_text=True))
        return proceed()

    with fault(app, "dynamodb:", outage), fault(app, "sqs:SendMessage", overhear):
        for _ in range(3):
            app.drain()
    assert not app.stack.providers.reports
    app.advance(121)
    (event,) = app.events("delivery.failed")

    assert (event["channel"], fates(app, to)[0][0]) == (channel, "failed")
    assert [row["undelivered"] for row in app.stats()] == [1]
    assert to.lstrip("+") not in "".join(queued)


def test_a_line_without_a_destination_still_finds_its_message(app):
    app.send()
    line = sms_log_line(sends(app)[0]["provider_id"], PHONE, START, "No quota left for account")
    del line["delivery"]["destination"]

    report_sms(app, "not a report", line)

    assert fates(app) == [("failed", "spend_limit")]


def test_other_programs_sms_in_the_account_are_ignored(app):
    app.send()
    app.drain()

    report_sms(app, sms_log_line("theirs", PHONE, START, "Phone has blocked SMS"))

    assert app.events() == []


def test_a_failure_is_heard_of_even_if_the_messages_id_was_lost_or_is_not_stored_yet(app):
    early = after(lambda: report_sms(app, sms_log_line("early", PHONE, START, f"{PHONE} is odd")))
    with fault(app, "sns:", early):
        app.faults["sms"] = "timeout"
        app.send()
    report_sms(app, sms_log_line("lost", PHONE, START, "Phone number is opted out"))

    assert [event["reason"] for event in app.events("delivery.failed")] == ["carrier", "opted_out"]


def test_mail_reports_in_any_order_end_the_same(app):
    for number, order in enumerate(itertools.permutations(["DeliveryDelay", "Delivery", "Bounce"])):
        to = f"user{number}@example.com"
        app.send(to)
        app.advance(90)

        for kind in order * 2:
            event = mail_event(sends(app, to)[0]["provider_id"], to, START + 90 * number, kind)
            app.stack.invoke("record_mail_feedback", event)

        assert fates(app, to) == [("failed", "bounce:Permanent:General")]
    assert len(app.events("delivery.failed")) == 6
    assert {(n["domain"], *n["FeedbackLag"]) for n in app.logged("delivery_delayed")} == {
        ("example.com", 90)
    }


def test_a_report_survives_an_outage_and_a_lost_answer(app):
    app.send(EMAIL)
    report = app.stack.providers.reports[0]

    with fault(app, "dynamodb:", outage), pytest.raises(WorkerFailedError):
        app.stack.invoke(*report)
    with fault(app, RECORD_REPORT, lost_answer, once=True):
        app.stack.invoke(*report)

    assert len(app.logged("challenge_delivered")) == 1


class TestLookup:
    def test_it_shows_the_code_and_a_weeks_sends_whoever_made_them(self, app):
        app.send()
        app.advance(7 * DAY)
        app.faults["sms"] = "refuse"
        app.send()
        app.faults["sms"] = "ok"
        app.guess_wrong(app.send(), times=5)
        app.account()
        app.advance(1)
        app.post("/v1/recovery/sms", {"login": "kim", "phone": PHONE})
        app.drain()

        (found,) = look_up(app, to="010-2345-6789")["recipients"]

        assert (found["code"]["state"], found["resend_in"]) == ("attempts_exceeded", 4)
        assert [(send["kind"], send["outcome"]) for send in found["sends"]] == [
            ("code", "refused"),
            ("code", "delivered"),
            ("temporary_password", "delivered"),
        ]
        account = look_up(app, login="KIM")
        assert account["account"]["temporary_password"]["state"] == "live"
        assert [recipient["to"] for recipient in account["recipients"]] == [EMAIL, PHONE]
        assert "argon2" not in account.text

    def test_it_shows_a_sign_up_that_is_waiting(self, app):
        app.post("/v1/accounts", {"email": EMAIL})
        app.drain()

        found = look_up(app, login=EMAIL)

        assert (found["account"], found["recipients"][0]["signing_up"]) == (None, True)

    def test_it_gives_a_redeem_codes_exact_state(self, app):
        (code,) = app.coupons()
        app.redeem(code)

        found = look_up(app, redeem_code=code.lower())

        assert (found["redeem_code"]["state"], found["redeem_code"]["uses"]) == ("used_up", 1)
        assert found["correlation_id"] == app.logged("challenge_confirmed")[0]["redeem_code"]
        assert look_up(app, redeem_code="NOSUCH")["redeem_code"] is None

    def test_it_takes_one_question(self, app):
        assert look_up(app).status == look_up(app, to=PHONE, login="kim").status == 422

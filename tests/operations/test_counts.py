"""The daily counts lag by a moment and do not drift."""

import pytest

from onetime.core.clock import DAY
from onetime_tools.local.feedback import phone_event
from onetime_tools.local.provision import ADMIN_KEY
from tests.delivery.test_outbox import retry_for
from tests.support.app import EMAIL, NEW_PASSWORD, PHONE, START, US_PHONE, with_routes
from tests.support.calls import (
    ADD_TO_TOTALS,
    COMMIT_CODE,
    COMMIT_TRACKED_CODE,
    NOTE_REFUSAL,
    SPEND_BUDGET,
)
from tests.support.faults import (
    Crash,
    after,
    conflict,
    crash,
    fault,
    lost_answer,
    never_answered,
    outage,
)


def rows(app, query=""):
    return {
        (row["channel"], row["country"], row["provider"]): (
            row["sent"],
            row["confirmed"],
            row["undelivered"],
            row["refused"],
        )
        for row in app.stats(query)
    }


@with_routes
def test_they_are_kept_by_channel_country_and_provider(app):
    app.provider_faults["solapi"] = "refuse"
    app.proof(PHONE)
    app.send(PHONE)  # Too soon.
    app.proof(US_PHONE, channel="voice", bearer=ADMIN_KEY)
    app.faults["sms"] = "drop"
    app.send(US_PHONE)
    app.send("+447400123456")
    app.block("whatsapp")
    app.send(channel="whatsapp")

    assert rows(app) == {
        ("sms", "KR", "solapi"): (0, 0, None, {"solapi_1000": 1}),
        ("sms", "KR", "twilio"): (1, 1, 0, {}),
        ("sms", "KR", None): (0, 0, None, {"send_pause": 1}),
        ("sms", "US", "pool"): (1, 0, 1, {}),
        ("voice", "US", "pool"): (1, 1, 0, {}),
        ("sms", "GB", None): (0, 0, None, {"destination_not_allowed": 1}),
        ("whatsapp", "KR", None): (0, 0, None, {"blocked": 1}),
    }


def test_links_temporary_passwords_and_notices_count_too(app):
    app.account()
    app.post("/v1/recovery/sms", {"login": "kim", "phone": PHONE})
    app.post("/v1/recovery/email", {"login": "kim"})
    token = app.token()
    app.log_in(app.code())
    app.confirm(token, password=NEW_PASSWORD)

    assert rows(app) == {("sms", "KR", "sns"): (1, 1, 0, {}), ("email", None, "ses"): (2, 1, 0, {})}


@pytest.mark.stack(SmsDeliveryLogs="off")
def test_where_a_provider_reports_nothing_undelivered_is_unknown(app):
    app.faults["sms"] = "drop"
    app.send()

    assert rows(app) == {("sms", "KR", "sns"): (1, 0, None, {})}


@pytest.mark.stack(
    f'[[codes.test_recipients]]\nto = "{PHONE}"\ncode = "40713958"\nuntil = 2099-01-01'
)
def test_a_test_recipient_and_a_replay_count_for_nothing(app):
    app.check(app.send(), "40713958")
    for _ in range(2):
        app.check(app.send(EMAIL, key="k"), key="k")

    assert rows(app) == {("email", None, "ses"): (1, 1, 0, {})}


@pytest.mark.parametrize("trouble", [lost_answer, never_answered, outage, conflict])
def test_no_trouble_and_no_replay_makes_them_drift(app, trouble):
    app.proof(PHONE)
    app.send(US_PHONE)
    with fault(app, ADD_TO_TOTALS, trouble):
        app.drain()
    retry_for(app, 1)
    app.proof("+821099998888")  # It is in one batch with records that have been counted.
    app.stack.sources.stream.rewind()

    assert rows(app) == {("sms", "KR", "sns"): (2, 2, 0, {}), ("sms", "US", "sns"): (1, 0, 0, {})}


class TestEachCountsAndEarnsOnce:
    @pytest.fixture(autouse=True)
    def _two_verifications_wait_in_the_stream(self, app):
        app.proof("+821099997777")
        app.drain()  # The relay's earlier batch is in the same row.
        app.proof(PHONE), app.proof("+821099998888")

    def assert_so(self, app):
        retry_for(app, 1)
        app.stack.sources.stream.rewind()

        assert rows(app) == {("sms", "KR", "sns"): (3, 3, 0, {})}
        assert [item["pKR+"] for item in app.stack.items() if item["pk"] == "budget#sms"] == [9]

    def replay(self, app, records):
        batch = app.stack.sources.stream.waiting[:records]
        assert app.stack.invoke("relay_stream", {"Records": batch})[0]["batchItemFailures"] == []

    def test_after_a_crash(self, app):
        with fault(app, ADD_TO_TOTALS, crash), pytest.raises(Crash):
            app.drain()

        self.assert_so(app)

    @pytest.mark.parametrize("records", [1, 100])
    def test_when_a_replay_overtakes_the_write(self, app, records):
        with fault(app, ADD_TO_TOTALS, after(lambda: self.replay(app, records)), once=True):
            app.drain()

        self.assert_so(app)

    @pytest.mark.parametrize("call", [ADD_TO_TOTALS, SPEND_BUDGET])
    def test_when_an_answer_is_lost(self, app, call):
        with fault(app, call, lost_answer, once=True):
            app.drain()

        self.assert_so(app)

    def test_when_neither_the_table_nor_the_queue_takes_them_at_first(self, app):
        with fault(app, ADD_TO_TOTALS, outage), fault(app, "sqs:", outage):
            app.drain()

        self.assert_so(app)

    def test_when_counting_fails_and_no_recovery_waits_behind_it(self, app):
        app.account()
        app.stack.sources.stream._trigger["BatchSize"] = 2

        with fault(app, ADD_TO_TOTALS, outage):
            app.post("/v1/recovery/email", {"login": "kim"})
            assert app.confirm(app.token(), password=NEW_PASSWORD).status == 200

        retry_for(app, 1)
        assert rows(app)["sms", "KR", "sns"] == (3, 3, 0, {})
        assert [item["pKR+"] for item in app.stack.items() if item["pk"] == "budget#sms"] == [9]


def test_a_refusal_is_stored_once_and_counted_once_although_its_answer_was_lost(app):
    app.send()

    with fault(app, NOTE_REFUSAL, lost_answer, once=True):
        app.send()
    app.drain()
    app.stack.sources.stream.rewind()

    assert rows(app)["sms", "KR", None] == (0, 0, None, {"send_pause": 1})
    assert [item["count"] for item in app.stack.items() if "refused#" in item["pk"]] == [1]


@pytest.mark.stack(SendsPerSecond="500")
@pytest.mark.parametrize("limit", [1, 2, 100])
def test_a_busy_stack_keeps_a_row_in_parts_and_shows_it_whole(app, limit):
    for number in range(8):
        (
            app.proof(f"+82109999{number:04}"),
            app.send(f"{number}{EMAIL}"),
            app.send(f"+447400123{number:03}"),
        )
        app.drain()

    listed = [(row["channel"], row["sent"], row["refused"]) for row in app.listed("/stats", limit)]

    assert sum(item["pk"] == "counts" for item in app.stack.items()) > 3
    assert listed == [("email", 8, {}), ("sms", 0, {"destination_not_allowed": 8}), ("sms", 8, {})]


def test_a_guess_during_a_resend_counts_no_send_twice(app):
    sent = app.send()
    app.advance(5)

    with fault(app, "sns:", after(lambda: app.check(sent))):
        app.send()

    assert rows(app) == {("sms", "KR", "sns"): (2, 1, 0, {})}


def test_a_batch_of_any_size_is_counted(app):
    for number in range(70):
        app.send(f"+4474001{number:05}")
        app.advance(11)

    assert rows(app) == {("sms", "GB", None): (0, 0, None, {"destination_not_allowed": 70})}


def test_a_confirmation_counts_for_the_day_of_its_send_and_days_can_be_paged(app):
    app.advance(DAY - START % DAY - 10)
    sent = app.send()
    app.advance(20)
    app.check(sent), app.send(EMAIL), app.drain()

    first = app.admin("GET", "/stats?days=2&limit=1")
    second = app.admin("GET", f"/stats?days=2&cursor={first['next_cursor']}")

    assert [(r["day"], r["confirmed"]) for r in first["items"] + second["items"]] == [
        ("2026-03-02", 1),
        ("2026-03-03", 0),
    ]
    assert (second["next_cursor"], list(rows(app, "?days=1"))) == (None, [("email", None, "ses")])
    assert app.admin("GET", "/stats?days=0").status == 422


@with_routes
def test_a_report_that_overtakes_the_record_of_its_send_is_in_the_same_row(app):
    def report_at_once():
        app.stack.invoke(*app.stack.providers.reports.pop())

    app.faults.update(sms="drop", email="drop")
    for to, commit in ((US_PHONE, COMMIT_TRACKED_CODE), (EMAIL, COMMIT_CODE)):
        with fault(app, commit, after(report_at_once), once=True):
            app.send(to)
        app.advance(2)
        app.drain()

    assert rows(app) == {
        ("sms", "US", "pool"): (1, 0, 1, {}),
        ("email", None, "mail"): (1, 0, 1, {}),
    }


@with_routes
class TestEndUserMessagingsEvents:
    def sent(self, app):
        return app.admin("POST", "/lookup", {"to": US_PHONE})["recipients"][0]["sends"][0]

    @pytest.mark.parametrize(
        ("channel", "reason"), [("sms", "unreachable"), ("voice", "no_answer")]
    )
    def test_a_failure_reaches_the_lookup_the_metrics_and_the_bus_once(self, app, channel, reason):
        app.faults[channel] = "drop"
        app.send(US_PHONE, channel=channel)
        app.stack.providers.reports.append(app.stack.providers.reports[0])

        (event,) = app.events("delivery.failed")

        assert (event["channel"], event["reason"]) == (channel, reason)
        assert (self.sent(app)["outcome"], self.sent(app)["reason"]) == ("failed", reason)
        assert [
            (line["channel"], line["Undelivered"]) for line in app.logged("delivery_failed")
        ] == [(channel, [1])]
        assert rows(app) == {(channel, "US", "pool"): (1, 0, 1, {})}

    @pytest.mark.parametrize(
        ("event_type", "outcome"),
        [
            ("TEXT_PENDING", "accepted"),
            ("TEXT_UNKNOWN", "accepted"),
            ("VOICE_RINGING", "accepted"),
            ("TEXT_SUCCESSFUL", "delivered"),
            ("TEXT_TTL_EXPIRED", "failed"),
            ("VOICE_BUSY", "failed"),
        ],
    )
    def test_only_a_verdict_changes_the_outcome(self, app, event_type, outcome):
        app.send(US_PHONE)
        _, event = app.stack.providers.reports.pop()

        app.stack.invoke(
            "record_phone_feedback", phone_event(event["detail"]["messageId"], START, event_type)
        )

        assert self.sent(app)["outcome"] == outcome

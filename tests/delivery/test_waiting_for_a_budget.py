"""A queued message that meets a spent hour goes in a later one, or is reported."""

from types import SimpleNamespace

import pytest

from onetime.core.building import built
from onetime.core.clock import DAY, HOUR
from onetime.delivery.history import listing_job
from onetime.outbox.jobs import JobStore
from onetime.outbox.queue import MOST_ATTEMPTS
from onetime_tools.local.provision import ADMIN_KEY
from tests.abuse.test_limits import mailbox
from tests.delivery.test_nothing_is_lost import ask
from tests.delivery.test_outbox import dead_letters, jobs, retry_for
from tests.support.app import EMAIL, NEW_PASSWORD, PHONE
from tests.support.calls import NOTE_BEFORE_SENDING, SPEND_BUDGET
from tests.support.faults import Crash, aws_error, crash, fault, never_answered, outage


def invite(app, count):
    for number in range(count):
        app.admin("POST", "/accounts", {"email": mailbox(number)})


def hours_pass(app, count):
    """Return how many mails had gone by the end of each."""
    sent = []
    for _ in range(count):
        app.drain()
        sent.append(len(app.messages()))
        app.advance(HOUR)
    return sent


def spent(app):
    return sum(item.get("h14", 0) for item in app.stack.items() if item["pk"].startswith("budget#"))


@pytest.mark.stack(MailsPerHour="5")
class TestMoreInvitationsThanAnHourTakes:
    def test_they_all_go_and_each_link_has_its_whole_life(self, app):
        invite(app, 10)

        assert hours_pass(app, 3) == [4, 8, 10]
        assert (app.events("delivery.failed"), jobs(app)) == ([], [])
        app.advance(DAY - 2 * HOUR)
        assert app.confirm(app.token(app.messages()[-1]["to"]), password=NEW_PASSWORD).status == 200

    def test_one_that_was_throttled_still_waits_over_a_day_and_has_its_whole_life(self, app):
        app.faults["email"] = "throttle"
        invite(app, 2)
        app.drain()
        (first,) = app.messages()
        app.faults["email"] = "ok"
        for hour in range(26):
            for number in range(4):
                app.send(f"other{hour}-{number}@example.com", bearer=ADMIN_KEY)
            hours_pass(app, 1)
        hours_pass(app, 1)

        app.advance(DAY - 2 * HOUR)

        (second,) = {mailbox(0), mailbox(1)} - {first["to"]}
        assert app.confirm(app.token(second), password=NEW_PASSWORD).status == 200

    def test_a_recovery_that_comes_after_them_goes_first(self, app):
        app.account()
        invite(app, 10)
        app.post("/v1/recovery/email", {"login": "kim"})

        app.drain()

        assert app.messages()[0]["to"] == EMAIL
        assert app.confirm(app.token(), password=NEW_PASSWORD).status == 200

    def test_a_surge_lets_them_go_sooner(self, app):
        invite(app, 10)
        app.drain()
        app.admin("POST", "/surge", {"factor": 3, "seconds": HOUR})

        retry_for(app, 1)

        assert len(app.messages()) == 10


@pytest.mark.stack(MailsPerHour="1")
class TestOneMailAnHour:
    def test_an_invitation_waits_for_days_and_is_reported_after_a_week(self, app):
        invite(app, 1)

        for _ in range(7):
            app.send(EMAIL)
            assert app.events("delivery.failed") == []
            app.advance(DAY)
        app.send(EMAIL)

        (event,) = app.events("delivery.failed")
        assert (event["reason"], "account_id" in event, jobs(app)) == ("email_budget", True, [])

    @pytest.mark.parametrize("message", ["reset", "notice"])
    def test_an_owners_mail_waits_too(self, app, message):
        app.send(mailbox(1))
        ask(app, message)

        assert hours_pass(app, 2) == [1, 2]
        assert app.events("delivery.failed") == []

    def test_a_teams_link_keeps_its_deadline_and_its_mail_says_what_is_left(self, app):
        app.send(mailbox(1))
        app.link()
        app.drain()

        retry_for(app, 3)

        assert "within 23 hours" in app.messages(EMAIL)[0]["text"]
        assert app.confirm(app.token()).status == 200


@pytest.mark.stack(SmsPerHour="1")
@pytest.mark.parametrize(("minutes_left", "goes"), [(5, True), (11, False)])
def test_a_temporary_password_waits_only_while_its_owner_would(app, minutes_left, goes):
    app.advance((40 - minutes_left) * 60)
    app.send("+821099998888")
    ask(app, "temporary password")
    app.drain()

    app.advance(minutes_left * 60)

    failures = [event["reason"] for event in app.events("delivery.failed")]
    assert (len(app.messages(PHONE)), failures) == ((1, []) if goes else (0, ["sms_budget"]))


@pytest.mark.parametrize("message", ["reset", "temporary password"])
@pytest.mark.parametrize(
    ("call", "trouble"),
    [(NOTE_BEFORE_SENDING, outage), (NOTE_BEFORE_SENDING, never_answered), (SPEND_BUDGET, outage)],
)
def test_a_message_that_fails_before_it_leaves_keeps_no_budget_and_goes_later(
    app, message, call, trouble
):
    ask(app, message)

    with fault(app, call, trouble):
        app.drain()
    assert (spent(app), app.messages()) == (0, [])

    app.advance(30)
    assert (app.events("delivery.failed"), spent(app), len(app.messages())) == ([], 1, 1)


@pytest.mark.stack(MailsPerHour="5")
def test_what_was_never_taken_from_the_reserve_is_not_given_back(app):
    for number in range(4):
        app.send(mailbox(number))
    ask(app, "reset")

    with fault(app, NOTE_BEFORE_SENDING, outage):
        app.drain()

    assert [item for item in app.stack.items() if "limit#reserve" in item["pk"]] == []


class TestADeadLetter:
    def run_out(self, app):
        for _ in range(MOST_ATTEMPTS + 2):
            try:
                retry_for(app, 1)
            except Crash:
                continue

    @pytest.mark.parametrize("message", ["reset", "temporary password", "notice"])
    @pytest.mark.parametrize(
        ("call", "trouble"),
        [
            ("dynamodb:", outage),
            ("dynamodb:BatchGetItem", crash),
            ("secretsmanager:", aws_error("AccessDeniedException", 403)),
        ],
    )
    def test_it_is_reported_once_whatever_killed_it(self, app, message, call, trouble):
        account_id = ask(app, message)
        while app.stack.sources.stream.poll():
            pass
        app.stack.cold_start()

        with fault(app, call, trouble):
            self.run_out(app)
        retry_for(app, 2)

        (event,) = app.events("delivery.failed")
        channel = "sms" if message == "temporary password" else "email"
        assert (event["reason"], event["channel"]) == ("dead_letter", channel)
        assert (event["account_id"], app.messages()) == (account_id, [])
        assert dead_letters(app) == [{"job": job["id"]} for job in jobs(app)] != []

    @pytest.mark.parametrize(
        "budget", [pytest.param(n, marks=pytest.mark.stack(MailsPerHour=n)) for n in "19"]
    )
    def test_a_last_attempt_that_sends_or_waits_is_none(self, app, budget):
        app.link()
        with fault(app, "dynamodb:BatchGetItem", outage):
            retry_for(app, MOST_ATTEMPTS - 1)
        app.advance(900)
        app.send(mailbox(1))
        app.drain()

        retry_for(app, 4)

        assert (app.events("delivery.failed"), len(app.messages(EMAIL))) == ([], 1)


class TestALinkWhoseMailHasToWait:
    def throttle_the_next(self, app):
        app.faults["email"] = "throttle"
        app.send(mailbox(1))  # It takes this second's one place.

    def test_it_goes_although_an_earlier_one_is_in_the_inbox(self, app):
        app.account()
        app.post("/v1/recovery/email", {"login": "kim"})
        first = app.token()
        app.advance(300)
        self.throttle_the_next(app)
        app.post("/v1/recovery/email", {"login": "kim"})
        assert app.token() == first

        app.advance(10)

        assert app.token() != first

    def test_an_erasure_reaches_its_address(self, app):
        self.throttle_the_next(app)
        app.post("/v1/accounts", {"email": EMAIL})
        app.drain()

        app.admin("POST", "/erasures", {"to": EMAIL})

        app.advance(10)
        app.drain()
        assert (EMAIL in str(app.stack.items()), app.messages(EMAIL)) == (False, [])

    @pytest.mark.stack(MailsPerHour="5")
    @pytest.mark.parametrize("waits_for", ["the provider", "the budget"])
    @pytest.mark.parametrize("kind", ["reset", "invitation", "team's link"])
    def test_the_lookup_shows_it_waiting(self, app, kind, waits_for):
        if kind == "reset":
            app.account(phone=None)
        if waits_for == "the provider":
            self.throttle_the_next(app)
        asking = {
            "reset": lambda: app.post("/v1/recovery/email", {"login": "kim"}),
            "invitation": lambda: app.admin("POST", "/accounts", {"email": EMAIL}),
            "team's link": app.link,
        }
        asking[kind]()
        for number in range(5 if waits_for == "the budget" else 0):
            app.send(mailbox(number), bearer=ADMIN_KEY, trusted=True)
        app.drain()

        story = app.admin("POST", "/lookup", {"to": EMAIL, "explain": True})["story"]

        assert "The queue still has 1 request for it." in str(story["conclusions"])

    def test_an_erasure_calls_it_off_although_its_request_named_only_a_login(self, app):
        app.account()
        self.throttle_the_next(app)
        app.post("/v1/recovery/email", {"login": "kim"})
        app.drain()

        assert app.admin("POST", "/erasures", {"to": EMAIL})["removed"]["jobs"] == 1

        app.advance(10)
        app.drain()
        assert (app.messages(EMAIL), jobs(app)) == ([], [])

    def test_listing_it_does_not_bring_back_a_job_that_has_gone(self, app, monkeypatch):
        def after_the_job_has_gone(job, recipient_id):
            built(JobStore).finish(job)
            return listing_job(job, recipient_id)

        monkeypatch.setattr("onetime.links.mailing.listing_job", after_the_job_has_gone)
        app.account()
        self.throttle_the_next(app)

        app.post("/v1/recovery/email", {"login": "kim"})
        app.drain()

        assert jobs(app) == []

    @pytest.mark.stack("links.life = 900", MailsPerHour="5")
    def test_an_invitation_outlasts_the_life_of_its_first_link(self, app):
        self.throttle_the_next(app)
        app.admin("POST", "/accounts", {"email": EMAIL})
        app.drain()
        app.faults["email"] = "ok"
        for number in range(2, 6):
            app.send(mailbox(number), bearer=ADMIN_KEY)

        for seconds in (10, 900, 900, 600):  # The clock hour ends in the last of these.
            app.advance(seconds)
            app.drain()

        assert (app.events("delivery.failed"), len(app.messages(EMAIL))) == ([], 1)
        assert app.confirm(app.token(), password=NEW_PASSWORD).status == 200

    @pytest.mark.stack("links.grace = 120")
    def test_it_does_not_follow_the_newer_link_that_ends_it(self, app, monkeypatch):
        longest_pause = SimpleNamespace(randbelow=lambda spread: 79)
        monkeypatch.setattr("onetime.delivery.courier.secrets", longest_pause)
        app.account()
        self.throttle_the_next(app)
        app.post("/v1/recovery/email", {"login": "kim"})
        app.drain()
        app.advance(65)
        app.post("/v1/recovery/email", {"login": "kim"})
        newer = app.token()

        app.advance(20)

        assert (app.token(), jobs(app)) == (newer, [])

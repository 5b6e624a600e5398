"""A message that is due reaches the inbox, or the team hears `delivery.failed`."""

import pytest
from botocore.exceptions import ConnectTimeoutError

from onetime.core.clock import DAY, HOUR
from onetime.outbox.queue import MOST_ATTEMPTS
from tests.delivery.test_outbox import dead_letters, jobs, retry_for
from tests.support.app import EMAIL, NEW_PASSWORD, PASSWORD, PHONE
from tests.support.calls import QUEUE_FOR_LATER
from tests.support.faults import Crash, crash, fault, outage, raises

REQUESTS = {
    "reset": ("/v1/recovery/email", {"login": "kim"}),
    "temporary password": ("/v1/recovery/sms", {"login": "kim", "phone": PHONE}),
}


def change_the_password(app, times):
    session, passwords = app.log_in(), [PASSWORD, NEW_PASSWORD]
    for _ in range(times):
        session = app.me(
            session, "/password", current_password=passwords[0], new_password=passwords[1]
        )
        passwords.reverse()


def ask(app, message):
    """Make a message due to an account, and return that account's id."""
    path = app.account()
    if message == "notice":
        change_the_password(app, 1)
    else:
        app.post(*REQUESTS[message])
    return path.rpartition("/")[2]


def test_an_invitation_to_an_account_that_was_made_again_waits_its_turn(app):
    path = app.account(email_verified=False)
    app.drain()
    app.advance(20)
    app.admin("DELETE", path)
    app.account(email_verified=False)

    for seconds, mails in ((0, 1), (39, 1), (1, 2)):
        app.advance(seconds)
        app.drain()
        assert len(app.messages()) == mails

    app.advance(DAY - 1)  # Its life counts from its turn, as the mail says.
    assert app.confirm(app.token()).status == app.log_in().status == 200


def test_a_sign_up_is_mailed_again_only_if_the_inbox_lacks_a_working_link(app):
    for _ in range(3):
        app.post("/v1/accounts", {"email": EMAIL})
    app.confirm(app.token(), password=PASSWORD)
    app.admin("DELETE", f"/accounts/{app.me(app.log_in())['account_id']}")
    assert (len(app.messages()), jobs(app)) == (1, [])

    app.post("/v1/accounts", {"email": EMAIL})
    retry_for(app, 1)

    assert app.confirm(app.token(), password=PASSWORD).status == 200


def test_every_notice_arrives_at_the_mails_pace_however_long_it_waits(app):
    app.account()
    change_the_password(app, 12)

    for _ in range(125):
        app.drain()
        app.advance(60)

    minutes = [(mail["at"] - app.messages()[0]["at"]) // 60 for mail in app.messages()]
    assert minutes == [0, 1, 2, 3, 4, 60, 61, 62, 63, 64, 120, 121]
    assert (jobs(app), dead_letters(app)) == ([], [])


@pytest.mark.stack("[links]\nmails_per_hour = 1")
def test_a_notice_that_would_wait_for_a_day_is_reported(app):
    app.account()
    change_the_password(app, 26)

    for _ in range(25):
        app.drain()
        app.advance(HOUR)

    assert len(app.messages()) == 24
    assert [event["reason"] for event in app.events("delivery.failed")] == ["waited_too_long"] * 2


def test_a_waiting_job_survives_an_outage_of_the_queue(app):
    app.account()
    change_the_password(app, 2)

    with fault(app, QUEUE_FOR_LATER, outage):
        app.drain()
    retry_for(app, 1)

    assert len(app.messages()) == 2


@pytest.mark.parametrize("message", [*REQUESTS, "notice"])
@pytest.mark.parametrize("trouble", ["refuse", "drop", "expiry"])
def test_a_failure_names_the_account(app, message, trouble):
    account_id = ask(app, message)
    if trouble == "expiry":
        app.advance(DAY)
    else:
        app.faults.update(sms=trouble, email=trouble)

    (event,) = app.events("delivery.failed")

    assert (event["account_id"], "link_id" in event) == (account_id, message == "reset")
    assert app.messages() == []


@pytest.mark.parametrize("message", ["temporary password", "notice"])
def test_an_sms_whose_worker_died_is_reported_since_it_cannot_be_repeated(app, message):
    path = app.account(email=None)
    if message == "notice":
        app.admin("PATCH", path, {"phone": None})
    else:
        app.post(*REQUESTS[message])
    with fault(app, "sns:", crash), pytest.raises(Crash):
        app.drain()

    retry_for(app, 1)

    (event,) = app.events("delivery.failed")
    assert (event["reason"], path.endswith(event["account_id"])) == ("unconfirmed", True)


def test_a_job_that_expires_with_nothing_due_is_no_failure(app):
    app.post("/v1/recovery/email", {"login": "nobody"})
    app.advance(DAY)

    assert (app.events(), jobs(app)) == ([], [])


def test_a_bounce_that_beats_the_providers_answer_still_names_its_link(app):
    created = app.link()
    app.faults["email"] = "drop"

    def bounce_at_once(call, proceed):
        answer = proceed()
        app.stack.invoke(*app.stack.providers.reports.popleft())
        return answer

    with fault(app, "ses:", bounce_at_once):
        (event,) = app.events("delivery.failed")

    assert event["link_id"] == created["link_id"]


def test_a_link_that_bounced_does_not_stand_in_for_the_next_request(app):
    app.faults["email"] = "drop"
    ask(app, "reset")
    app.drain()
    app.faults["email"] = "ok"

    app.post(*REQUESTS["reset"])
    retry_for(app, 1)

    assert app.confirm(app.token(), password=NEW_PASSWORD).status == 200


def test_a_mail_that_runs_out_of_attempts_is_reported_and_kept_for_a_redrive(app):
    created = app.link()

    with fault(app, "ses:", raises(ConnectTimeoutError(endpoint_url=""))):
        retry_for(app, MOST_ATTEMPTS - 1)
        assert app.events() == []
        retry_for(app, 2)

    (event,) = app.events("delivery.failed")
    assert event["link_id"] == created["link_id"]
    assert dead_letters(app) == [{"job": job["id"]} for job in jobs(app)] != []


def test_the_newest_requests_link_works_though_the_older_ones_worker_runs_last(app):
    app.account()
    for _ in range(2):
        app.post(*REQUESTS["reset"])
        app.advance(60)

    for job in sorted(jobs(app), key=lambda job: -job["created_at"]):
        attributes = {"ApproximateReceiveCount": "1"}
        record = {"body": f'{{"job": "{job["id"]}"}}', "attributes": attributes}
        record["eventSourceARN"] = app.stack.template.physical["Jobs.Arn"]
        app.stack.invoke("run_jobs", {"Records": [record]})

    assert len(app.messages()) == 1
    app.advance(HOUR - 61)  # The older request's link would have expired.
    assert app.confirm(app.token(), password=NEW_PASSWORD).status == 200

import json

import jwt
import pytest
from werkzeug import Response

from onetime.core.clock import DAY, HOUR
from onetime_tools.local import wire
from tests.support.app import EMAIL, NEW_PASSWORD, PASSWORD
from tests.support.calls import CLAIM_JOB
from tests.support.faults import Crash, after, aws_error, crash, fault, lost_answer, outage


def retry_for(app, rounds):
    for _ in range(rounds):
        app.advance(900)
        app.drain()


def dead_letters(app):
    url = app.stack.template.physical["DeadLetters"]
    answer = wire.client("sqs").receive_message(QueueUrl=url, MaxNumberOfMessages=10)
    return [json.loads(message["Body"]) for message in answer.get("Messages", [])]


def jobs(app):
    return [item for item in app.stack.items() if item["pk"].startswith("job#")]


def test_a_verified_code_is_one_event_that_names_the_proof(app):
    sent = app.send(purpose="sign_up")
    app.guess_wrong(sent)
    proof = app.check(sent)["proof"]
    app.advance(5)
    app.send()

    (event,) = app.events("code.verified")
    assert event["jti"] == jwt.decode(proof, options={"verify_signature": False})["jti"]
    assert (event["channel"], event["purpose"], event["at"]) == (
        "sms",
        "sign_up",
        "2026-03-02T14:20:00Z",
    )


@pytest.mark.parametrize(("seconds", "status"), [(DAY - 31, 200), (DAY - 30, 400)])
def test_a_mail_that_times_out_is_retried_with_the_same_link_and_deadline(app, seconds, status):
    app.faults["email"] = "timeout"
    app.post("/v1/accounts", {"email": EMAIL})
    app.drain()
    app.faults["email"] = "ok"

    for wait, mails in ((29, 1), (1, 2)):
        app.advance(wait)
        app.drain()
        assert len(app.messages()) == mails

    assert len({mail["link"] for mail in app.messages()}) == 1
    assert jobs(app) == []
    app.advance(seconds)
    assert app.confirm(app.token(), password=PASSWORD).status == status


def test_when_backing_off_is_denied_that_is_logged_and_the_queues_timeout_applies(app):
    app.faults["email"] = "timeout"
    app.link()
    with fault(app, "sqs:ChangeMessageVisibility", aws_error("AccessDenied", 403)):
        app.drain()

    assert [line["reason"] for line in app.logged("fault")] == ["queue:AccessDenied"]
    for wait, mails in ((119, 1), (1, 2)):
        app.advance(wait)
        app.drain()
        assert len(app.messages()) == mails


def test_records_that_the_relay_gave_up_on_can_be_handed_to_it_unfiltered(app):
    app.proof()
    app.link("kim@example.org")
    app.account(email_verified=False)
    app.redeem(*app.coupons())
    records = list(app.stack.sources.stream.read())

    result, _ = app.stack.invoke("relay_stream", {"Records": records})

    assert (result, app.logged("fault")) == ({"batchItemFailures": []}, [])
    assert (len(app.events()), len(app.messages())) == (3, 3)


def test_a_link_whose_mail_timed_out_works_and_is_not_mailed_again_once_used(app):
    app.faults["email"] = "timeout"
    app.post("/v1/accounts", {"email": EMAIL})

    assert app.confirm(app.token(), password=PASSWORD).status == 200
    retry_for(app, 1)
    assert (len(app.messages()), jobs(app)) == (1, [])


def test_a_refused_retry_does_not_withdraw_a_link_that_may_have_arrived(app):
    app.faults["email"] = "timeout"
    app.link()
    token = app.token()
    app.faults["email"] = "refuse"

    retry_for(app, 1)

    assert app.confirm(token).status == 200


def test_a_throttled_mail_is_retried_and_displaces_nothing_until_it_goes(app):
    first = app.link()
    app.drain()
    app.advance(60)

    with fault(app, "ses:", aws_error("TooManyRequestsException", 429)):
        app.link()
        app.drain()
    assert app.link_status(first) == "pending"

    retry_for(app, 1)
    assert (app.link_status(first), len(app.messages())) == ("superseded", 2)


def test_a_worker_that_crashes_after_sending_has_sent_a_working_link(app):
    app.link()
    with (
        fault(app, "ses:", lambda call, proceed: (proceed(), crash(call, proceed))),
        pytest.raises(Crash),
    ):
        app.drain()

    assert app.confirm(app.token()).status == 200


def test_a_job_that_has_expired_is_dropped_with_an_event(app):
    created = app.link()
    app.advance(DAY)

    (event,) = app.events("delivery.failed")

    assert (event["link_id"], event["reason"]) == (created["link_id"], "expired")
    assert (app.messages(), jobs(app), app.link_status(created)) == ([], [], "expired")


def test_a_poison_job_reaches_the_dead_letter_queue_and_delays_no_other(app):
    item = {"pk": {"S": "job#poison"}, "sk": {"S": "-"}, "kind": {"N": "7"}}
    wire.client("dynamodb").put_item(TableName=app.stack.environment["TABLE_NAME"], Item=item)
    app.link()

    app.drain()
    assert (len(app.messages()), dead_letters(app)) == (1, [])

    retry_for(app, 6)
    assert dead_letters(app) == [{"job": "poison"}]
    assert len(app.logged("fault")) == 6
    assert [event["reason"] for event in app.events("delivery.failed")] == ["dead_letter"]
    app.forget_logs()


def test_a_job_in_two_workers_at_once_is_run_by_one(app):
    app.link()
    body = json.dumps({"job": jobs(app)[0]["id"]})
    attributes = {"ApproximateReceiveCount": "1"}
    twin = {"messageId": "twin", "receiptHandle": "h", "body": body, "attributes": attributes}
    results = []

    def run_twin():
        results.append(app.stack.invoke("run_jobs", {"Records": [twin]})[0])

    with fault(app, "ses:", after(run_twin), once=True):
        app.drain()

    assert results == [{"batchItemFailures": [{"itemIdentifier": "twin"}]}]
    assert len(app.messages()) == 1


def test_a_claim_whose_answer_is_lost_still_holds(app):
    app.link()

    with fault(app, CLAIM_JOB, lost_answer, once=True):
        app.drain()

    assert len(app.messages()) == 1


def test_a_second_worker_leaves_a_job_alone_while_the_first_has_it(app):
    app.link()
    (job,) = (item for item in app.stack.items() if item["pk"].startswith("job#"))
    record = {
        "messageId": "a second copy",
        "receiptHandle": "unknown",
        "body": json.dumps({"job": job["id"]}),
        "attributes": {"ApproximateReceiveCount": "1"},
        "eventSourceARN": app.stack.template.physical["Jobs.Arn"],
    }
    second_worker = after(lambda: app.stack.invoke("run_jobs", {"Records": [record]}))

    with fault(app, "ses:", second_worker, once=True):
        app.drain()

    assert len(app.messages()) == 1
    assert [line["reason"] for line in app.logged("job_postponed")] == ["claimed"]


def busy_day(app):
    app.proof()
    app.link()
    app.confirm(app.token())
    app.account()
    app.post("/v1/recovery/email", {"login": "kim"})
    app.confirm(app.token(), password=NEW_PASSWORD)
    app.drain()


def test_a_replayed_stream_changes_no_state_and_repeats_the_same_event_ids(app):
    busy_day(app)
    items, messages, events = app.stack.items(), app.messages(), app.events()
    app.advance(HOUR)

    app.stack.sources.stream.rewind()

    assert app.events() == events * 2
    assert (app.stack.items(), app.messages()) == (items, messages)


def test_no_token_passes_through_the_table_the_stream_the_queue_or_the_bus(app):
    written = []

    def listen(call, proceed):
        if not call.action.startswith(("ses:", "sns:")):
            written.append(call.request.get_data(as_text=True))
        return proceed()

    with fault(app, "", listen):
        busy_day(app)
    app.stack.sources.stream.rewind()
    everything = json.dumps([written, list(app.stack.sources.stream.read()), app.logs])

    tokens = [mail["link"].partition("=")[2] for mail in app.messages() if mail["link"]]
    assert len(tokens) == 2
    assert not any(secret in everything for secret in [*tokens, PASSWORD, NEW_PASSWORD])
    assert EMAIL not in json.dumps(app.events())


class TestEventBridgeFailures:
    def verify_many(self, app, count):
        for number in range(count):
            app.proof(f"user{number}@example.com")

    def test_only_the_entry_that_failed_is_published_again(self, app):
        self.verify_many(app, 12)
        published = []

        def fail_one_entry(call, proceed):
            entries = call.request.get_json(force=True)["Entries"]
            results = [{"EventId": "e"} for _ in entries]
            results[1] = {"ErrorCode": "InternalFailure"}
            published.extend(json.loads(e["Detail"]) for e in entries[:1] + entries[2:])
            return Response(json.dumps({"FailedEntryCount": 1, "Entries": results}))

        with fault(app, "events:", fail_one_entry, once=True):
            published += app.events()

        assert len(published) == len({event["id"] for event in published}) == 12

    def test_an_outage_holds_up_no_mail_and_loses_no_event(self, app):
        self.verify_many(app, 1)
        app.link()

        with fault(app, "events:", outage):
            assert (app.events(), len(app.messages(EMAIL))) == ([], 1)

        retry_for(app, 1)
        assert len(app.events("code.verified")) == 1


@pytest.mark.parametrize("partial", [False, True])
def test_a_record_that_cannot_be_queued_is_replayed(app, partial):
    app.link()

    def fail_the_entry(call, proceed):
        (entry,) = call.request.get_json(force=True)["Entries"]
        failed = [{"Id": entry["Id"], "Code": "InternalError", "SenderFault": False}]
        return Response(json.dumps({"Successful": [], "Failed": failed}))

    with fault(app, "sqs:", fail_the_entry if partial else outage):
        app.drain()
    assert app.messages() == []

    app.drain()
    assert len(app.messages()) == 1

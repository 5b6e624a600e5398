import os
import time
from concurrent.futures import ThreadPoolExecutor

import boto3
import httpx
import pytest

from onetime_tools.errors import CommandError
from onetime_tools.local.server import listen
from onetime_tools.local.stack import local_stack
from tests.support.app import EMAIL, PHONE, START


@pytest.mark.parametrize("query", ["%2B821023456789", "+821023456789", "010-2345-6789"])
def test_the_inbox_is_filtered_by_any_spelling(app, query):
    app.send(EMAIL)
    app.send(PHONE)

    (sms,) = app.get(f"/_local/messages?to={query}").json

    assert sms["text"] == f"Onetime code: {sms['code']}"
    assert [message["to"] for message in app.get("/_local/messages").json] == [EMAIL, PHONE]


def test_the_clock_moves_forward_only(app):
    sent = app.send()

    assert app.post("/_local/clock", {"advance": -1}).outcome == "INVALID_REQUEST"
    app.post("/_local/clock", {"advance": 600})
    late = app.check(sent)
    assert (late.outcome, late.calls) == ("EXPIRED", ["dynamodb:UpdateItem"])


def test_a_fault_holds_until_it_is_changed(app):
    app.post("/_local/faults", {"sms": "refuse"})
    app.post("/_local/faults", {"email": "timeout"})

    assert app.send(PHONE).outcome == "DELIVERY_FAILED"
    assert app.send(EMAIL)["delivery"] == "unconfirmed"
    assert [message["to"] for message in app.messages()] == [EMAIL]
    assert app.post("/_local/faults", {"sms": "broken"}).status == 422


def test_the_config_and_the_table_can_be_read(app):
    config = app.get("/_local/config")
    body = {"proof": app.proof(), "purpose": "verify"}

    assert app.post("/v1/admin/proofs/consume", body, bearer=config["admin_key"]).status == 200
    assert config["issuer"] == app.stack.url
    assert {"to", "proof"} <= {item["pk"].split("#")[0] for item in app.get("/_local/table").json}


def test_a_foreign_page_cannot_read_the_inbox(app):
    rebound = app.get("/_local/messages", headers={"Host": "evil.example"})
    foreign = app.get("/_local/messages", headers={"Origin": "http://localhost.evil.example"})

    assert rebound.status == 421
    assert "Access-Control-Allow-Origin" not in foreign.headers


def test_only_pages_on_this_machine_can_work_the_controls(app):
    origins = ["https://evil.example", "null", "http://localhost:5173"]

    resets = [app.post("/_local/reset", headers={"Origin": origin}) for origin in origins]

    assert [reset.status for reset in resets] == [403, 403, 200]


def test_another_process_can_use_the_stack_as_its_aws_endpoint(served):
    variables = httpx.get(f"{served.stack.url}/_local/env").json()["Parameters"]
    session, endpoint = boto3.Session(), variables["AWS_ENDPOINT_URL"]

    session.client("sns", endpoint_url=endpoint).publish(PhoneNumber=PHONE, Message="Hi")
    dynamodb = session.client("dynamodb", endpoint_url=endpoint)

    assert dynamodb.list_tables()["TableNames"] == [variables["TABLE_NAME"]]
    assert served.messages()[0]["text"] == "Hi"


def test_the_users_aws_profile_is_ignored_and_given_back(monkeypatch):
    monkeypatch.setenv("AWS_PROFILE", "production")

    with local_stack():
        assert "AWS_PROFILE" not in os.environ
    assert os.environ["AWS_PROFILE"] == "production"


def test_an_emulator_that_is_not_running_is_one_clear_error():
    closed, url = listen()
    closed.close()

    with pytest.raises(CommandError, match="Is it running"), local_stack(aws_endpoint=url):
        pass


def test_a_reset_leaves_an_empty_stack_that_works(app):
    def what_shows():
        app.drain()
        config = app.get("/_local/config").json
        lists = [app.get(f"/_local/{name}").json for name in ("messages", "events", "webhooks")]
        return config.pop("run"), [config, lists, app.stack.items(), app.stack.sources.idle]

    first_run, at_first = what_shows()
    app.post("/_local/features", {"feature": "alimtalk"})
    app.post("/_local/features", {"feature": "webhooks"})
    app.account()
    app.hold(app.coupons()[0])
    app.block("US")
    app.post("/_local/faults", {"email": "refuse", "providers": {"sns": "drop"}})
    app.post("/_local/clock", {"advance": 3600})
    app.link()
    app.drain()
    app.send()

    assert app.post("/_local/reset").json == {"now": START}

    second_run, now = what_shows()
    assert (second_run != first_run, now) == (True, at_first)
    assert app.audit() == []
    app.advance(7200)
    app.link(subject="user-2")
    assert app.confirm(app.token())["status"] == "VERIFIED"
    assert (app.event_types(), len(app.messages())) == ({"link.confirmed"}, 1)
    assert app.post("/_local/features", {"feature": "alimtalk"})["alimtalk"] is True


def test_a_reset_does_not_wait_for_a_backlog(app):
    for number in range(9):
        app.link(f"kim{number}@example.com", subject=str(number))
    resets = []

    def reset_at_the_first_mail(call, proceed):
        if call.action == "ses:SendEmail":
            resets.append(pool.submit(app.post, "/_local/reset"))
            deadline = time.monotonic() + 60
            while not app.stack.sources._is_pausing and time.monotonic() < deadline:
                pass
        return proceed()

    app.stack.wire.interceptors.append(reset_at_the_first_mail)
    with ThreadPoolExecutor(1) as pool:
        app.stack.sources.run_workers()

    assert ([reset.result().status for reset in resets], app.messages()) == ([200], [])

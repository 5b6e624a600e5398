import json
from urllib.parse import parse_qsl

import pytest
from botocore import exceptions
from werkzeug import Response

from tests.support.app import EMAIL, PHONE
from tests.support.faults import aws_error, fault, raises, requests_of

FUNCTION = "arn:aws:lambda:ap-northeast-2:123456789012:function:sms"


def verdict(reply):
    return reply["delivery"] if reply.status == 201 else reply.outcome


@pytest.mark.parametrize(
    ("to", "action"),
    [
        (PHONE, "sns:Publish"),
        (EMAIL, "ses:SendEmail"),
        pytest.param(PHONE, "lambda:Invoke", marks=pytest.mark.stack(SmsFunctionArn=FUNCTION)),
    ],
)
def test_only_certain_failure_is_a_refusal_and_neither_is_retried(app, to, action):
    cases = [
        (aws_error("InvalidParameter"), "DELIVERY_FAILED"),
        (aws_error("AuthorizationError", 403), "DELIVERY_FAILED"),
        (raises(exceptions.ConnectTimeoutError(endpoint_url="")), "DELIVERY_FAILED"),
        (raises(exceptions.EndpointConnectionError(endpoint_url="")), "DELIVERY_FAILED"),
        (aws_error("InternalError", 500), "unconfirmed"),
        (raises(exceptions.ReadTimeoutError(endpoint_url="")), "unconfirmed"),
        (raises(exceptions.ConnectionClosedError(endpoint_url="")), "unconfirmed"),
    ]
    for effect, expected in cases:
        with fault(app, action, effect):
            reply = app.send(to)

        assert (verdict(reply), reply.calls.count(action)) == (expected, 1)
        app.advance(600)


def request_made(app, action, to):
    return requests_of(app, action, lambda: app.send(to)).request


@pytest.mark.stack(SmsRegion="ap-northeast-1", SmsSenderId="Shop")
def test_sms_is_transactional_and_leaves_from_the_configured_region(app):
    request = request_made(app, "sns:", PHONE)

    assert "/ap-northeast-1/sns/" in request.headers["Authorization"]
    assert {"Transactional", "Shop"} <= set(
        dict(parse_qsl(request.get_data(as_text=True))).values()
    )
    assert app.messages()[0]["from"] == "Shop"


@pytest.mark.stack(AppName="가게, Inc.")
def test_the_from_header_is_ascii(app):
    sender = request_made(app, "ses:", EMAIL).get_json(force=True)["FromEmailAddress"]

    assert sender.isascii()
    assert sender.endswith(" <verify@example.com>")


@pytest.mark.stack(SmsFunctionArn=FUNCTION)
@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ({"outcome": "accepted", "id": "m-1"}, "accepted"),
        ({"outcome": "refused", "reason": f"{PHONE} is blocked"}, "DELIVERY_FAILED"),
        ({"outcome": "unknown"}, "unconfirmed"),
        ({"errorMessage": "Task timed out after 5.00 seconds"}, "unconfirmed"),
        (None, "unconfirmed"),
    ],
)
def test_the_teams_own_function_gives_the_verdict(app, answer, expected):
    events = []

    def function(call, proceed):
        events.append(call.request.get_json(force=True))
        return Response(json.dumps(answer))

    with fault(app, "lambda:Invoke", function):
        sent = app.send()

    assert verdict(sent) == expected
    assert (events[0]["to"], events[0]["country"]) == (PHONE, "KR")
    assert PHONE not in json.dumps(app.logs)
    if sent.status == 201:
        assert app.check(sent, events[0]["text"][-6:]).status == 200

"""The table's client makes its own requests, so the SDK's client is its oracle."""

import io
import json
import zlib
from datetime import UTC, datetime
from types import SimpleNamespace

import botocore.auth
import botocore.session
import pytest
from botocore import exceptions
from botocore.awsrequest import AWSRequest, AWSResponse
from botocore.credentials import Credentials
from urllib3 import HTTPResponse

from onetime.core import aws
from onetime.core.aws_signature import Signer
from onetime.storage.client import dynamodb_client

KEY = {"TableName": "table", "Key": {"pk": {"S": "김"}}}
FOUND = {"Item": {"pk": {"S": "김"}}}


def answer(status, body, **headers):
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    headers = {"x-amz-crc32": str(zlib.crc32(content))} | headers
    return lambda: AWSResponse(
        "", status, headers, HTTPResponse(io.BytesIO(content), preload_content=False)
    )


def error(name, status=400, **fields):
    return answer(status, {"__type": f"com.amazonaws.dynamodb.v20120810#{name}", **fields})


def raising(kind):
    def fail():
        raise kind(endpoint_url="")

    return fail


@pytest.fixture
def clients(monkeypatch):
    """Make the SDK's client and ours. Each request gets the next answer, and never a socket."""

    def make(*answers):
        made = []
        for build in (lambda: aws.new_client("dynamodb"), dynamodb_client.__wrapped__):
            session, requests = botocore.session.get_session(), []

            def reply(request, requests=requests, **_):
                requests.append(request)
                return answers[min(len(requests), len(answers)) - 1]()

            session.register("before-send", reply)
            monkeypatch.setattr(aws, "session", lambda session=session: session)
            made.append(SimpleNamespace(client=build(), requests=requests))
        return made

    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    return make


def outcome(side):
    try:
        result = side.client.get_item(**KEY)["Item"]
    except aws.AWS_ERRORS as failure:
        result = aws.error_name(failure)
    return result, len(side.requests)


@pytest.mark.parametrize("token", [None, "IQoJb3/a+b=="])
@pytest.mark.parametrize("path", ["/", "/emulator/"])
def test_its_signature_is_the_sdks(monkeypatch, token, path):
    now, body = datetime(2031, 1, 2, 3, 4, 5, tzinfo=UTC), json.dumps(KEY).encode()
    credentials = Credentials("AKID", "se/cr+et", token).get_frozen_credentials()
    given = {"x-amz-target": "DynamoDB_20120810.GetItem", "host": "127.0.0.1:4566"}
    theirs = AWSRequest("POST", f"http://127.0.0.1:4566{path}", given, body)
    monkeypatch.setattr(botocore.auth, "get_current_datetime", lambda: now)
    botocore.auth.SigV4Auth(credentials, "dynamodb", "ap-northeast-2").add_auth(theirs)

    signer = Signer("dynamodb", "ap-northeast-2", path)
    ours = signer.signed(given, body, credentials, now=now.timestamp())

    assert ours == {name.lower(): value for name, value in theirs.headers.items()}


@pytest.mark.parametrize(
    "variables",
    [
        {"AWS_DEFAULT_REGION": "ap-northeast-2"},
        {"AWS_DEFAULT_REGION": "cn-north-1"},
        {"AWS_USE_FIPS_ENDPOINT": "true"},
        {"AWS_ENDPOINT_URL": "http://127.0.0.1:4566"},
    ],
)
def test_it_asks_what_the_sdk_asks_and_where(clients, monkeypatch, variables):
    def essentials(request):
        headers = {
            name.lower(): value.decode() if isinstance(value, bytes) else value
            for name, value in request.headers.items()
        }
        scope = headers["authorization"].partition(",")[0].split("/")[2:]
        named = headers["content-type"], headers["x-amz-target"]
        return request.method, request.url, json.loads(request.body), scope, named

    monkeypatch.delenv("AWS_ENDPOINT_URL", raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    sides = clients(answer(200, FOUND))

    for side in sides:
        side.client.get_item(**KEY)

    theirs, ours = (essentials(side.requests[0]) for side in sides)
    assert ours == theirs


TROUBLES = {
    "an outage": error("InternalServerError", 500),
    "a proxy's page": answer(503, b"<html>"),
    "throttling": error("ThrottlingException"),
    "a hot key": error("ProvisionedThroughputExceededException"),
    "a transaction under way": error("TransactionInProgressException"),
    "a damaged answer": answer(200, FOUND, **{"x-amz-crc32": "1"}),
    "a lost answer": raising(exceptions.ReadTimeoutError),
    "no connection": raising(exceptions.EndpointConnectionError),
    "a closed connection": raising(exceptions.ConnectionClosedError),
    "a failed condition": error("ConditionalCheckFailedException"),
    "a conflict": error("TransactionConflictException"),
    "no permission": error("AccessDeniedException"),
}


@pytest.mark.parametrize("then", [[], [answer(200, FOUND)]], ids=["lasting", "passing"])
@pytest.mark.parametrize("trouble", TROUBLES)
def test_it_repeats_what_the_sdk_repeats_and_as_often(clients, trouble, then):
    theirs, ours = clients(TROUBLES[trouble], *then)

    assert outcome(ours) == outcome(theirs)


def test_an_answer_that_is_not_json_is_never_taken_for_a_missing_item(clients):
    _, ours = clients(answer(200, b"<html>"))

    assert outcome(ours) == ("200", 1)


def test_a_transaction_keeps_its_token_across_attempts_and_shares_it_with_no_other(clients):
    _, ours = clients(raising(exceptions.ReadTimeoutError), answer(200, {}))

    for _ in range(2):
        ours.client.transact_write_items(TransactItems=[])

    first, repeat, other = (json.loads(r.body)["ClientRequestToken"] for r in ours.requests)
    assert first == repeat != other
    assert len(first) <= 36

"""An endpoint's declaration decides who gets in, in any dialect."""

import json
from urllib.parse import parse_qsl

import pytest

from onetime.accounts.login.sessions import SESSION, session_or_key
from onetime.codes.send import CodeSender
from onetime.core.api_keys import Scope
from onetime.core.building import built
from onetime.core.caller import AccountHolder, Anonymous, Backend
from onetime.web.access import ANYONE, anyone_or_key, key_with
from onetime.web.dialect import Dialect
from onetime.web.endpoint import endpoint
from onetime.web.http import HttpResponse
from onetime_tools.local import wire
from onetime_tools.local.provision import ADMIN_KEY
from tests.support.app import PHONE

REFUSED = None


def event(method, headers, body=None):
    context = {"identity": {"sourceIp": "203.0.113.7"}}
    return {"httpMethod": method, "headers": headers, "body": body, "requestContext": context}


@pytest.mark.parametrize(
    ("access", "expected"),
    [
        (ANYONE, [Anonymous] * 4),
        (anyone_or_key(Scope.CODES), [Anonymous, Anonymous, Backend, REFUSED]),
        (key_with(Scope.CODES), [REFUSED, REFUSED, Backend, REFUSED]),
        (SESSION, [REFUSED, AccountHolder, REFUSED, REFUSED]),
        (session_or_key(Scope.CODES), [REFUSED, AccountHolder, Backend, REFUSED]),
    ],
)
def test_the_flow_gets_the_principal_that_the_credential_proves(app, access, expected):
    app.account()
    credentials = ["", app.log_in()["token"], ADMIN_KEY, "a-wrong-key"]

    for credential, kind in zip(credentials, expected, strict=True):
        seen = []
        handler = endpoint(access=access)(lambda caller, seen=seen: seen.append(caller.principal))
        result = handler(event("GET", {"Authorization": f"Bearer {credential}"}), None)

        assert result["statusCode"] == (200 if kind else 401)
        assert [isinstance(principal, kind) for principal in seen] == ([True] if kind else [])
    app.forget_logs()  # These endpoints are in no OpenAPI file.


def test_a_second_dialect_runs_the_same_flow(app):
    forms = Dialect(
        credential=lambda http: http.headers.get("x-key", ""),
        parse=lambda model, http: model.model_validate(
            dict(parse_qsl(http.body.decode())), strict=False
        ),
        render_refusal=lambda error: HttpResponse(400, f"error={error.code}"),
    )
    handler = endpoint(access=key_with(Scope.CODES), dialect=forms)(built(CodeSender).send)

    def post(key):
        return handler(event("POST", {"X-Key": key}, "channel=sms&to=010-2345-6789"), None)

    assert json.loads(post(ADMIN_KEY)["body"])["to"] == PHONE
    assert post(ADMIN_KEY)["body"] == "error=SEND_LIMIT_EXCEEDED"
    assert post("wrong")["body"] == "error=UNAUTHORIZED"
    app.forget_logs()


def test_an_admin_key_with_two_dots_is_not_taken_for_a_token(app):
    """ministack generates such keys, since it ignores the template's ExcludePunctuation."""
    key = "a!b.c#d.e"
    wire.client("secretsmanager").put_secret_value(
        SecretId=app.stack.environment["ADMIN_SECRET"], SecretString=json.dumps({"key": key})
    )
    app.stack.invoke("digest_keys", {})
    app.stack.cold_start()

    assert app.send(reference="order-1", bearer=key)["reference"] == "order-1"

import base64
import json

import pytest

from onetime.codes.send import CodeSender
from onetime_tools import project
from onetime_tools.local.provision import ADMIN_KEY
from tests.support.app import PHONE, with_captcha

SEND = {"channel": "sms", "to": PHONE}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ('{"channel": "sms",', "not valid JSON"),
        ("channel=sms", "not valid JSON"),
        ("[" * 5000, "not valid JSON"),
        ('{"channel": "sms", "to": "\\ud800"}', "not valid JSON"),
        (None, "body is empty"),
        ("null", "must be a JSON object"),
        ("[]", "must be a JSON object"),
        ("{}", "`channel` is required"),
        (json.dumps(SEND | {"to": 821023456789}), "`to` must be a string"),
        (json.dumps(SEND | {"channel": "fax"}), "`channel`"),
        (json.dumps(SEND | {"purpose": "Sign Up"}), "`purpose`"),
        (json.dumps(SEND | {"purpose": "verify\n"}), "`purpose`"),
        (json.dumps(SEND | {"purpse": "login"}), "`purpse` is not a field"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_malformed_body_gets_a_problem_that_names_the_cause(app, data, cause):
    refused = app.post("/v1/codes", data=data)

    assert (refused.status, refused.outcome, refused["status"]) == (422, "INVALID_REQUEST", 422)
    assert cause in refused["detail"]
    assert refused.headers["Content-Type"] == "application/problem+json"
    assert refused.calls == []


@pytest.mark.parametrize(("path", "limit"), [("/v1/codes", 16), ("/v1/admin/proofs/consume", 256)])
def test_a_body_past_the_limit_is_refused_unread(app, path, limit):
    full = "{}".ljust(limit * 1024)

    assert app.post(path, data=full, bearer=ADMIN_KEY).status == 422
    too_large = app.post(path, data=full + " ", bearer=ADMIN_KEY)
    assert (too_large.status, too_large.outcome) == (413, "TOO_LARGE")


def test_a_base64_body_and_null_headers_are_understood(app):
    event = json.loads((project.ROOT / "events/send_code.json").read_text())
    body = base64.b64encode(event["body"].encode("utf-8-sig")).decode()

    result, _ = app.stack.invoke(
        "send_code", event | {"body": body, "isBase64Encoded": True, "headers": None}
    )

    assert result["statusCode"] == 201


def test_answers_are_not_to_be_stored(app):
    assert {app.send().headers["Cache-Control"] for _ in range(2)} == {"no-store"}


@pytest.mark.parametrize(("method", "path"), [("POST", "/v1/nothing"), ("GET", "/v1/codes")])
def test_an_unknown_route_is_a_404_problem(app, method, path):
    refused = app.request(method, path)

    assert (refused.status, refused.outcome) == (404, "NOT_FOUND")


@pytest.mark.parametrize("bearer", [None, "wrong", "a.b.c", ADMIN_KEY + "x", "é"])
def test_every_admin_route_needs_the_admin_key(app, bearer):
    routes = [function.route for function in app.stack.template.functions.values()]
    admin_routes = [route for route in routes if route and route.path.startswith("/v1/admin/")]

    assert {app.request(r.method, r.path, {}, bearer=bearer).outcome for r in admin_routes} == {
        "UNAUTHORIZED"
    }


def test_a_public_route_refuses_a_wrong_admin_key_and_ignores_an_apps_own_jwt(app):
    assert app.send(bearer="wrong").outcome == "UNAUTHORIZED"
    assert app.send(bearer="a.b.c").status == 201


def test_a_bug_is_a_500_whose_text_is_neither_shown_nor_logged(app, monkeypatch):
    def broken(self, request, caller):
        raise ValueError(request.to)

    monkeypatch.setattr(CodeSender, "send", broken)

    reply = app.send()

    assert (reply.status, reply.outcome) == (500, "INTERNAL_ERROR")
    assert PHONE not in reply.text + json.dumps(app.logs)
    assert app.logs[-1]["error"] == "ValueError"
    app.forget_logs()


@pytest.mark.stack(AllowedOrigins="https://shop.example, https://*.preview.example")
class TestOrigins:
    @pytest.mark.parametrize(
        "origin", ["https://shop.example", "https://pr-1.preview.example", "http://127.0.0.1:8080"]
    )
    def test_an_allowed_page_can_read_successes_and_refusals(self, app, origin):
        replies = [app.send(headers={"Origin": origin}) for _ in range(2)]

        assert [reply.status for reply in replies] == [201, 429]
        assert {reply.headers["Access-Control-Allow-Origin"] for reply in replies} == {origin}

    @pytest.mark.parametrize(
        "origin", ["https://shop.example.evil.example", "http://shop.example", "null"]
    )
    def test_another_page_cannot_cause_a_message(self, app, origin):
        refused = app.send(headers={"Origin": origin})

        assert (refused.status, refused.outcome, app.messages()) == (403, "ORIGIN_NOT_ALLOWED", [])
        assert "Access-Control-Allow-Origin" not in refused.headers

    def test_a_preflight_allows_the_apis_headers(self, app):
        headers = app.request("OPTIONS", "/v1/codes").headers

        assert "Idempotency-Key" in headers["Access-Control-Allow-Headers"]
        assert headers["Access-Control-Allow-Methods"] == "POST"


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("GET", "/accounts?limit=1&", None),
        ("GET", "/status?", None),
        ("DELETE", "/surge?", None),
        ("POST", "/accounts?", {"username": "kim"}),
        ("POST", "/redemptions/0c6a1f/commit?", None),
    ],
)
def test_an_unknown_query_parameter_is_refused_by_name(app, method, path, body):
    refused = app.admin(method, f"{path}email=nobody@example.com", body)

    assert (refused.status, "`email`" in refused["detail"]) == (422, True)
    assert "nobody" not in refused.text


def test_twilios_operations_refuse_a_query_too(app):
    refused = app.twilio("Verifications?Locale=ko", To=PHONE, Channel="sms")

    assert (refused.status, "`Locale`" in refused["message"], app.messages()) == (400, True, [])


@with_captcha
@pytest.mark.parametrize(
    "page", ["/verify-email?", "/console?", "/.well-known/jwks.json?", "/captcha?action=log_in&"]
)
def test_pages_and_the_key_set_ignore_what_trackers_and_caches_add(app, page):
    assert app.get(f"{page}utm_source=mail&_=1712").status == 200

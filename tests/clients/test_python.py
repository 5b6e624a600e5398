"""The Python client, plain and async, against the real handlers."""

import asyncio
import gc
import inspect
import itertools
import pickle
import tomllib
from types import SimpleNamespace
from unittest import mock

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from examples.authorizer import authorizer
from onetime.core.errors import Refusal
from onetime_client import (
    AsyncOnetime,
    Onetime,
    RefusedError,
    UnavailableError,
    UnverifiedError,
    verifying,
)
from onetime_tools.contributors.clients import CLIENTS, generated
from onetime_tools.contributors.openapi.problems import example
from onetime_tools.local.provision import ADMIN_KEY
from onetime_tools.local.stack import local_stack
from tests.support.app import PASSWORD, PHONE, limits
from tests.support.command import onetime as command
from tests.support.invariants import watched

SMS = {"channel": "sms", "to": PHONE}
JWKS = "/.well-known/jwks.json"


class Awaiting:
    """Lets one test drive the async client as it does the plain one."""

    def __init__(self, client, runner):
        self._client, self._run = client, runner.run

    def __getattr__(self, name):
        async def finish(*ids, **fields):
            result = getattr(self._client, name)(*ids, **fields)
            return [each async for each in result] if inspect.isasyncgen(result) else await result

        return lambda *ids, **fields: self._run(finish(*ids, **fields))


@pytest.fixture(params=["plain", "async"])
def onetime(request, app, network, monkeypatch):
    monkeypatch.setattr(verifying, "now", app.stack.clock.now)
    monkeypatch.setattr("onetime_client.calling.random", SimpleNamespace(uniform=lambda *_: 0.0))
    options = {"url": network.url, "key": ADMIN_KEY, "issuer": app.stack.url}
    with asyncio.Runner() as runner:
        is_plain = request.param == "plain"
        client = Onetime(**options) if is_plain else Awaiting(AsyncOnetime(**options), runner)
        yield client
        client.close()


def refusal(kind, call, *ids, **fields):
    with pytest.raises(kind) as raised:
        call(*ids, **fields)
    return raised.value


def test_the_generated_files_are_current():
    stale = [file.name for file, text in generated().items() if file.read_text("utf-8") != text]

    assert stale == [], "Run `make generate`."


def test_every_language_has_every_sentence():
    words = tomllib.loads((CLIENTS / "sentences.toml").read_text(encoding="utf-8"))

    assert words["en"].keys() == words["ko"].keys()


def test_lost_answers_are_retried_and_nothing_happens_twice(app, network, onetime):
    for path, times in [("/v1/codes", 2), ("/v1/codes/check", 1), ("/v1/admin/proofs/consume", 2)]:
        network.lose_answers(path, times)

    sent = onetime.send_code(**SMS)
    proof = onetime.check_code(verification_id=sent["verification_id"], code=app.code())["proof"]

    assert onetime.consume_proof(proof=proof, purpose="verify")["to"] == PHONE
    assert len(app.messages()) == 1
    again = refusal(RefusedError, onetime.consume_proof, proof=proof, purpose="verify")
    assert (again.code, again.status) == ("ALREADY_USED", 409)


def test_answers_with_no_verdict_cost_a_wrong_guess_only_one_more_try(app, network, onetime):
    sent = onetime.send_code(**SMS)
    network.lose_answers("/v1/codes/check")
    network.fail_answers("/v1/codes/check")

    refusal(UnavailableError, onetime.check_code, **SMS, code="00000")

    assert app.guess_wrong(sent)["attempts_left"] == 2


def test_a_password_that_is_only_being_set_gets_every_retry(network, onetime):
    network.lose_answers("/v1/admin/accounts", times=2)

    assert onetime.create_account(username="kim", password=PASSWORD)["has_password"]


@pytest.mark.parametrize("key", [None, "", 7, 0])
def test_a_missing_key_is_made_up_and_any_other_is_used(app, network, onetime, key):
    app.campaign()
    network.lose_answers("/v1/admin/campaigns/spring/codes", times=2)

    onetime.issue_codes("spring", count=5, idempotency_key=key)

    assert app.totals() == (5, 0)


def answering(*replies):
    """Make a client whose server gives these answers in turn, and then the last for ever."""
    turns = itertools.chain(replies, itertools.repeat(replies[-1]))
    http = httpx.Client(transport=httpx.MockTransport(lambda _: next(turns)))
    return Onetime("http://127.0.0.1:1", "key", http=http)


def test_a_call_that_may_still_be_running_is_not_called_refused():
    conflict = httpx.Response(409, json=example(Refusal.IDEMPOTENCY_CONFLICT))

    refusal(UnavailableError, answering(httpx.Response(504), conflict).send_code, **SMS)
    refusal(RefusedError, answering(conflict).send_code, **SMS)


@pytest.mark.parametrize(("status", "body"), [(200, {"message": "hello"}), (200, []), (204, None)])
def test_another_servers_success_verifies_nobody(status, body):
    onetime = answering(httpx.Response(status, json=body))

    assert "is not Onetime" in str(refusal(UnavailableError, onetime.check_code, **SMS, code="1"))


def test_the_async_client_outlasts_its_event_loops_and_leaves_no_socket(served):
    onetime = AsyncOnetime(served.stack.url, ADMIN_KEY)

    names = [asyncio.run(onetime.get_key())["name"] for _ in range(3)]

    gc.collect()  # An open socket would now warn, which fails the test.
    assert (names, onetime._pools) == (["admin"] * 3, {})


def test_a_backends_own_tests_can_mock_it():
    mocked = mock.create_autospec(Onetime, instance=True)

    mocked.get_account("5f0c1e7a")

    mocked.get_account.assert_called_once_with("5f0c1e7a")


def test_a_verdict_is_not_retried_and_has_a_sentence(app, network, onetime):
    app.faults["sms"] = "refuse"

    error = refusal(RefusedError, onetime.send_code, **SMS)

    assert len(network.requests("/v1/codes")) == 1
    assert pickle.loads(pickle.dumps(error)).sentence() == "We could not send it. Try again."


@limits(messages_per_source=(1, 1))
def test_a_visitors_address_and_a_key_of_ones_own_go_along(app, onetime):
    first = {**SMS, "end_user_ip": "2001:db8::1", "idempotency_key": "주문 7"}

    assert onetime.send_code(**first) == onetime.send_code(**first)
    other = {"channel": "email", "to": "lee@example.com"}
    limited = refusal(RefusedError, onetime.send_code, **other, end_user_ip="2001:db8::2")
    assert limited.problem["reason"] == "source"
    assert onetime.send_code(**other, end_user_ip="192.0.2.9")["to"] == other["to"]


def test_a_list_goes_through_every_page(app, onetime):
    for name in "abcde":
        app.campaign(name)
    app.drain()

    assert sorted(view["id"] for view in onetime.list_campaigns(limit=2, cursor="")) == list(
        "abcde"
    )
    assert list(onetime.list_passkeys(subject="nobody")) == []


@pytest.mark.parametrize("session_id", ["", ".", "..", "../", "?"])
def test_an_id_cannot_lead_to_another_operation(app, onetime, session_id):
    app.account(account_id="auth0|64f1")
    session = app.log_in()

    refusal(RefusedError, onetime.end_session, "auth0|64f1", session_id)

    assert onetime.get_account("auth0|64f1")["status"] == "ACTIVE"
    assert app.me(session).status == 200


def test_a_proof_verifies_only_for_its_purpose_and_action(app, onetime):
    plain = app.proof(purpose="sign_up")
    bound = app.proof(purpose="pay", reference="order-7", about="Pay 5", bearer=ADMIN_KEY)
    app.account()

    for proof, asked in [
        (plain, {"purpose": "sign_up"}),
        (bound, {"purpose": "pay", "reference": "order-7"}),
    ]:
        assert onetime.verify_proof(proof, **asked) == onetime.consume_proof(proof=proof, **asked)
    for proof, asked in [
        (plain, {"purpose": "pay"}),
        (plain, {"purpose": "sign_up", "reference": "order-7"}),
        (bound, {"purpose": "pay"}),
        (bound, {"purpose": "pay", "reference": "order-8"}),
        (app.log_in()["token"], {"purpose": "sign_up"}),
    ]:
        error = refusal(UnverifiedError, onetime.verify_proof, proof, **asked)
        assert error.code == "PROOF_INVALID"


def test_a_session_verifies_until_it_expires_and_nothing_else_does(app, onetime):
    account = app.account(claims={"role": "admin"}).rpartition("/")[2]
    token = app.log_in()["token"]
    app.post("/v1/recovery/sms", {"login": "kim", "phone": PHONE})
    app.drain()
    claims = jwt.decode(token, options={"verify_signature": False})
    header = {"kid": jwt.get_unverified_header(token)["kid"]}
    others = [
        app.log_in(app.code())["token"],
        app.proof("lee@example.com"),
        jwt.encode(claims, ec.generate_private_key(ec.SECP256R1()), "ES256", header),
        jwt.encode(claims, "k" * 32, "HS256", header),
        jwt.encode(claims, None, "none", header),
        *[None, "", "Bearer", "a.b.c", "토큰", "\ud800"],
    ]

    for other in others:
        assert refusal(UnverifiedError, onetime.verify_session, other).status == 401
    app.advance(3599)
    session = onetime.verify_session(f"Bearer {token}")
    assert (session["sub"], session["claims"]) == (account, {"role": "admin"})
    app.advance(1)
    assert "expired" in str(refusal(UnverifiedError, onetime.verify_session, token))


def test_another_issuers_token_is_refused_by_name(app, network):
    app.account()

    with Onetime(network.url) as onetime:
        error = refusal(UnverifiedError, onetime.verify_session, app.log_in()["token"])

    assert "InvalidIssuerError" in str(error)


def test_a_logout_shows_only_if_the_stack_is_asked(app, onetime):
    app.account()
    session = app.log_in()
    assert onetime.verify_session(session["token"], still_open=True)

    app.post("/v1/sessions/revoke", {"refresh_token": session["refresh_token"]})

    assert onetime.verify_session(session["token"])
    refusal(UnverifiedError, onetime.verify_session, session["token"], still_open=True)


def test_keys_are_fetched_seldom_and_an_outage_admits_nobody(app, network, onetime):
    app.account()
    token = app.log_in()["token"]
    forged = jwt.encode({}, ec.generate_private_key(ec.SECP256R1()), "ES256", {"kid": "new"})

    for _ in range(5):
        onetime.verify_session(token)
        refusal(UnverifiedError, onetime.verify_session, forged)
    assert len(network.requests(JWKS)) == 1

    network.is_down = True
    app.advance(299)
    assert onetime.verify_session(token)
    app.advance(1)
    refusal(UnavailableError, onetime.verify_session, token)
    network.is_down = False
    app.advance(4)
    assert onetime.verify_session(token)


def test_keys_are_renewed_early_so_that_a_short_outage_turns_nobody_away(app, network, onetime):
    app.account()
    token = app.log_in()["token"]
    onetime.verify_session(token)
    app.advance(240)
    onetime.verify_session(token)

    network.is_down = True
    app.advance(200)

    assert onetime.verify_session(token)


def test_a_new_signing_key_is_found_and_a_clock_that_is_behind_does_no_harm(served, monkeypatch):
    monkeypatch.setattr(verifying, "now", lambda: served.stack.clock.now() - 600)
    served.account()
    with Onetime(served.stack.url) as onetime:
        earlier = served.log_in()["token"]
        assert onetime.verify_session(earlier)

        assert command("keys", "rotate", "signing", "--url", served.stack.url).status == 0
        served.advance(1800)
        later = served.log_in()["token"]

        assert jwt.get_unverified_header(later) != jwt.get_unverified_header(earlier)
        assert onetime.verify_session(later)["sub"] == onetime.verify_session(earlier)["sub"]


def test_a_webhook_verifies_only_as_it_was_signed(receiver):
    with local_stack(parameters={"WebhookUrl": receiver.url}) as stack, watched(stack) as app:
        app.proof()
        app.drain()
        secret = app.get("/_local/config")["webhook_secret"]
    (request,) = receiver.taken
    headers, body = request.headers, request.get_data()

    with Onetime(webhook_secret=secret) as onetime:
        assert onetime.verify_webhook(body, headers)["type"] == "code.verified"
        for forgery in [(body + b" ", headers), (b"\xff", headers), (body, {})]:
            refusal(UnverifiedError, onetime.verify_webhook, *forgery)


def test_a_mistake_in_the_set_up_is_named_and_no_key_is_shown(network, site, monkeypatch):
    monkeypatch.delenv("ONETIME_KEY", raising=False)
    for options, kind, named in [
        ({"url": network.url}, ValueError, "set ONETIME_KEY"),
        ({"url": "id.example.com", "key": "hidden"}, ValueError, "must start with https://"),
        ({"url": network.url, "key": "hidden\u200b"}, ValueError, "Copy it again"),
        ({"url": site, "key": "hidden"}, UnavailableError, "is not Onetime"),
        ({"url": network.url, "key": "hidden"}, RefusedError, "UNAUTHORIZED"),
    ]:
        with Onetime(**options) as onetime:
            error = refusal(kind, onetime.get_status)

        assert named in str(error)
        assert "hidden" not in f"{error!r} {onetime!r}"
    assert error.sentence() == "Something is wrong on our side. Contact support."


def test_the_authorizer_admits_a_session_and_remembers_no_outage(app, network, monkeypatch):
    monkeypatch.setattr(verifying, "now", app.stack.clock.now)
    account = app.account(claims={"role": "admin"}).rpartition("/")[2]
    tokens = [app.log_in()["token"], app.proof(), ""]
    events = [{"headers": {"authorization": f"Bearer {token}"}} for token in tokens]
    with Onetime(network.url, issuer=app.stack.url) as onetime:
        monkeypatch.setattr(authorizer, "onetime", onetime)
        network.is_down = True
        refusal(UnavailableError, authorizer.authorize, events[0], None)
        network.is_down = False
        app.advance(5)

        admitted, *refused = (authorizer.authorize(event, None) for event in events)

    assert admitted["context"] == {"account_id": account, "claims": {"role": "admin"}}
    assert refused == [{"isAuthorized": False}] * 2

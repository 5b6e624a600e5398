from types import SimpleNamespace

import pytest
from flask import Flask, request

from examples.sms_gateway import gateway
from onetime_tools.local import wire
from onetime_tools.local.server import listen, serving

EVENT = {"to": "+821023456789", "country": "KR", "text": "Onetime code: 012345"}


@pytest.fixture
def carrier(served, monkeypatch):
    """A gateway on loopback, whose credentials are in the local stack's Secrets Manager."""
    state = SimpleNamespace(tokens=0, status=200, messages=[], now=1000.0)
    server = Flask(__name__)

    @server.post("/token")
    def token():
        if request.json != {"client": "shop"}:
            return {}, 401
        state.tokens += 1
        return {"access_token": f"t{state.tokens}", "expires_in": 3600}

    @server.post("/messages")
    def messages():
        state.messages.append((request.authorization.token, request.json["text"]))
        return {"id": "m-1"}, state.status

    wire.client("secretsmanager").create_secret(Name="gateway", SecretString='{"client": "shop"}')
    listener, url = listen()
    monkeypatch.setenv("GATEWAY_URL", url)
    monkeypatch.setenv("GATEWAY_SECRET", "gateway")
    monkeypatch.setattr(gateway, "_token", gateway.AccessToken())
    monkeypatch.setattr(gateway, "time", SimpleNamespace(time=lambda: state.now))
    with serving(server, listener, threads=1):
        yield state
    gateway._http.clear()


def test_one_token_serves_until_shortly_before_it_expires(carrier):
    for seconds in (0, 3000, 300):
        carrier.now += seconds
        assert gateway.handler(EVENT, None) == {"outcome": "accepted", "id": "m-1"}

    assert carrier.messages == [(token, EVENT["text"]) for token in ("t1", "t1", "t2")]


@pytest.mark.parametrize(
    ("status", "outcome"), [(401, "refused"), (429, "refused"), (502, "unknown")]
)
def test_a_failure_is_classified_and_not_sent_again(carrier, status, outcome):
    carrier.status = status

    assert gateway.handler(EVENT, None)["outcome"] == outcome
    assert len(carrier.messages) == 1


def test_a_gateway_that_cannot_be_reached_is_a_refusal(carrier, monkeypatch):
    gateway.handler(EVENT, None)
    closed, url = listen()
    closed.close()
    monkeypatch.setenv("GATEWAY_URL", url)

    assert gateway.handler(EVENT, None) == {"outcome": "refused", "reason": "no_connection"}

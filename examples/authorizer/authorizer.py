"""A Lambda authorizer for an HTTP API, whose own JWT authorizer takes no ES256."""

from typing import Any

from onetime_client import Onetime, UnverifiedError

onetime = Onetime(timeout=3)  # It reads ONETIME_URL, and keeps the stack's public keys.


def authorize(event: dict[str, Any], _: object) -> dict[str, Any]:
    """An outage raises, so the gateway answers 500 and does not remember a refusal."""
    try:
        session = onetime.verify_session(event["headers"].get("authorization"))
    except UnverifiedError:
        return {"isAuthorized": False}
    context = {"account_id": session["sub"], "claims": session.get("claims", {})}
    return {"isAuthorized": True, "context": context}


def hello(event: dict[str, Any], _: object) -> dict[str, str]:
    """A route behind the authorizer."""
    return {"hello": event["requestContext"]["authorizer"]["lambda"]["account_id"]}

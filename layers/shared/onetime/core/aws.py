"""AWS clients with deliberate timeouts and retries.

The SDK's defaults are a minute per attempt and up to ten attempts, which outlasts any function
here. botocore is used directly because boto3 adds only import time to a plain client.
"""

import threading
from functools import cache
from typing import Any

import botocore.session
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

Client = Any
AWS_ERRORS = (BotoCoreError, ClientError)

SEND_CONNECT_SECONDS, SEND_ANSWER_SECONDS = 2, 6
"""How long a send waits for any provider to connect, and then to answer."""

# Legacy mode backs off from 50 ms for DynamoDB; standard mode may wait a second with a person
# watching the screen.
_SAFE_TO_REPEAT = Config(
    connect_timeout=1,
    read_timeout=2,
    retries={"mode": "legacy", "total_max_attempts": 3},
    parameter_validation=False,  # Validation walks every item, and AWS validates anyway.
    user_agent="Onetime",  # botocore would build its default twice for each call.
)
# Secrets are read in Lambda's init phase, which is cut off after ten seconds.
_SECRETS = _SAFE_TO_REPEAT.merge(Config(retries={"mode": "legacy", "total_max_attempts": 2}))
# Sending has no idempotency token, so a retry after a lost answer is a second message.
_AT_MOST_ONCE = Config(
    connect_timeout=SEND_CONNECT_SECONDS,
    read_timeout=SEND_ANSWER_SECONDS,
    retries={"total_max_attempts": 1},
)

_session_lock = threading.Lock()  # Clients are thread-safe; creating them is not.


@cache
def session() -> botocore.session.Session:
    return botocore.session.get_session()


@cache
def client(service: str) -> Client:
    """Return the shared client for calls that are safe to repeat."""
    return _new_client(service, _SECRETS if service == "secretsmanager" else _SAFE_TO_REPEAT)


@cache
def sending_client(service: str, region: str, user_agent: str) -> Client:
    """Return a client for calls that send a message, which it never repeats."""
    made = _new_client(service, _AT_MOST_ONCE.merge(Config(user_agent_extra=user_agent)), region)
    # Lambda drops idle connections. A send on a dropped connection looks like a lost answer, and
    # cannot be retried safely, so every send gets a new connection.
    made.meta.events.register("before-call", lambda **_: made.close())
    return made


def _new_client(service: str, config: Config, region: str | None = None) -> Client:
    with _session_lock:
        return session().create_client(service, region_name=region, config=config)


def error_name(error: Exception) -> str:
    """Name a failure for the logs. AWS's message is left out: it can quote the recipient."""
    if isinstance(error, ClientError):
        return error.response.get("Error", {}).get("Code") or type(error).__name__
    return type(error).__name__

"""An SMS function for a domestic gateway. Copy it and change the two requests to your gateway's.

Onetime invokes it with `to`, `country`, `text` and more, and acts on the `outcome` that it returns:

    accepted  the gateway has the message
    refused   the message certainly did not go; the person's earlier code stays live
    unknown   it may have gone; the new code becomes live. A crash or a timeout counts as this.

Never send twice, and never log the event: it holds a phone number and a code.
"""

import json
import os
import time
from dataclasses import dataclass
from functools import cache
from typing import Any

import botocore.session
import urllib3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

# Onetime waits six seconds for this function.
_http = urllib3.PoolManager(retries=False, timeout=urllib3.Timeout(connect=1, total=2))


@dataclass
class AccessToken:
    """Kept between invocations, because gateways count token requests against the rate limit."""

    value: str = ""
    renew_at: float = 0

    def get(self) -> str:
        if time.time() >= self.renew_at:
            _http.clear()
            answer = _http.request("POST", _url("/token"), json=_credentials())
            grant = answer.json()
            self.value = grant["access_token"]
            self.renew_at = time.time() + 0.9 * grant["expires_in"]
        return self.value


_token = AccessToken()


def handler(event: dict[str, str], context: object) -> dict[str, str]:
    try:
        token = _token.get()
    except (urllib3.exceptions.HTTPError, BotoCoreError, ClientError, ValueError, KeyError):
        return {"outcome": "refused", "reason": "no_token"}

    # Lambda drops idle connections, and a send on one would look as if it might have gone.
    _http.clear()
    try:
        answer = _http.request(
            "POST",
            _url("/messages"),
            headers={"Authorization": f"Bearer {token}"},
            json={"to": event["to"], "text": event["text"]},
        )
    except urllib3.exceptions.ConnectTimeoutError:  # Also a refused connection.
        return {"outcome": "refused", "reason": "no_connection"}
    except urllib3.exceptions.HTTPError:
        return {"outcome": "unknown", "reason": "no_answer"}

    if answer.status == 401:
        _token.renew_at = 0
    if answer.status < 300:
        return {"outcome": "accepted", "id": answer.json()["id"]}
    outcome = "refused" if answer.status < 500 else "unknown"
    return {"outcome": outcome, "reason": f"http_{answer.status}"}


def _url(path: str) -> str:
    return os.environ["GATEWAY_URL"] + path


@cache
def _credentials() -> Any:
    config = Config(connect_timeout=1, read_timeout=1, retries={"total_max_attempts": 1})
    client: Any = botocore.session.get_session().create_client("secretsmanager", config=config)
    secret = client.get_secret_value(SecretId=os.environ["GATEWAY_SECRET"])
    return json.loads(secret["SecretString"])

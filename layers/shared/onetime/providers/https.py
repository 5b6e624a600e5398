"""One POST to a provider outside AWS, telling accepted, refused and unknown apart."""

import json
import ssl
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

import urllib3
from urllib3 import exceptions

from onetime.core import aws
from onetime.providers.port import Outcome, Receipt

_TIMEOUT = urllib3.Timeout(connect=aws.SEND_CONNECT_SECONDS, read=aws.SEND_ANSWER_SECONDS)
_MOST_BYTES = 64 * 1024


def post(
    url: str, body: str, headers: Mapping[str, str], read: Callable[[int, Any], Receipt]
) -> Receipt:
    """`read` takes the status and the JSON of a 2xx or 4xx answer, and says what they mean."""
    try:
        # A new connection each time: on an idle one, a failure would look like a lost answer.
        with urllib3.PoolManager(retries=False, timeout=_TIMEOUT, ssl_context=_tls()) as pool:
            response = pool.request("POST", url, body=body, headers=headers, preload_content=False)
            with response:
                status, content = response.status, response.read(_MOST_BYTES)
    except exceptions.HTTPError as error:
        if _never_left(error):
            return Receipt(Outcome.REFUSED, reason=type(error).__name__, retryable=True)
        return Receipt(Outcome.UNKNOWN, reason=type(error).__name__)

    refused = 400 <= status < 500
    if refused or 200 <= status < 300:
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            return replace(read(status, json.loads(content)), retryable=status == 429)
    outcome = Outcome.REFUSED if refused else Outcome.UNKNOWN
    return Receipt(outcome, reason=f"http_{status}", retryable=status == 429)


def _never_left(error: exceptions.HTTPError) -> bool:
    # The first covers a failed lookup and a refused connection too.
    return isinstance(error, exceptions.ConnectTimeoutError) or any(
        isinstance(cause, ssl.SSLCertVerificationError) for cause in error.args
    )


@cache
def _tls() -> ssl.SSLContext:
    """Loading the trusted certificates takes longer than all the rest of a send."""
    return ssl.create_default_context()

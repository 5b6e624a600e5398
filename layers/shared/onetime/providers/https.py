"""One POST to a provider outside AWS, telling accepted, refused and unknown apart."""

import json
import ssl
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from functools import cache
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import urlsplit

from onetime.core import aws
from onetime.providers.port import Outcome, Receipt

Reader = Callable[[int, Any], Receipt]
"""Takes the status and the JSON of a 2xx or 4xx answer, and says what they mean."""

MOST_SECONDS = aws.SEND_CONNECT_SECONDS + aws.SEND_ANSWER_SECONDS
_MOST_BYTES = 64 * 1024


def post(url: str, body: str, headers: Mapping[str, str], read: Reader) -> Receipt:
    # A socket's timeout starts again with each byte, and none covers the name's lookup.
    thread = ThreadPoolExecutor(1)
    try:
        return thread.submit(_post, url, body, headers, read).result(MOST_SECONDS)
    except TimeoutError:
        return Receipt(Outcome.UNKNOWN, reason="TimeoutError")
    finally:
        thread.shutdown(wait=False)


def _post(url: str, body: str, headers: Mapping[str, str], read: Reader) -> Receipt:
    parts = urlsplit(url)
    # A new connection each time: on an idle one, a failure would look like a lost answer.
    connection = (
        HTTPSConnection(parts.netloc, timeout=aws.SEND_CONNECT_SECONDS, context=_tls())
        if parts.scheme == "https"
        else HTTPConnection(parts.netloc, timeout=aws.SEND_CONNECT_SECONDS)
    )
    with closing(connection):
        try:
            connection.connect()
        except OSError as error:
            return Receipt(Outcome.REFUSED, reason=type(error).__name__, retryable=True)
        try:
            connection.sock.settimeout(aws.SEND_ANSWER_SECONDS)
            connection.request("POST", parts.path, body.encode(), dict(headers))
            with connection.getresponse() as response:
                status, content = response.status, response.read(_MOST_BYTES)
        except (OSError, HTTPException) as error:
            return Receipt(Outcome.UNKNOWN, reason=type(error).__name__)

    refused = 400 <= status < 500
    if refused or 200 <= status < 300:
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            return replace(read(status, json.loads(content)), retryable=status == 429)
    outcome = Outcome.REFUSED if refused else Outcome.UNKNOWN
    return Receipt(outcome, reason=f"http_{status}", retryable=status == 429)


@cache
def _tls() -> ssl.SSLContext:
    """Loading the trusted certificates takes longer than all the rest of a send."""
    return ssl.create_default_context()

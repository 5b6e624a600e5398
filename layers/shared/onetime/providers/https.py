"""One POST to a provider outside AWS, telling accepted, refused and unknown apart."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from onetime.core import aws, https
from onetime.providers.port import Outcome, Receipt

Reader = Callable[[int, Any], Receipt]
"""Takes the status and the JSON of a 2xx or 4xx answer, and says what they mean."""

MOST_SECONDS = aws.SEND_CONNECT_SECONDS + aws.SEND_ANSWER_SECONDS
_MOST_BYTES = 64 * 1024


def post(url: str, body: str, headers: Mapping[str, str], read: Reader) -> Receipt:
    bounds = https.Bounds(aws.SEND_CONNECT_SECONDS, MOST_SECONDS, _MOST_BYTES)
    try:
        status, content = https.post(url, body.encode(), headers, bounds)
    except https.NotConnectedError as error:
        return Receipt(Outcome.REFUSED, reason=str(error), retryable=True)
    except https.NoAnswerError as error:
        return Receipt(Outcome.UNKNOWN, reason=str(error))
    refused = 400 <= status < 500
    if refused or 200 <= status < 300:
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            return replace(read(status, json.loads(content)), retryable=status == 429)
    outcome = Outcome.REFUSED if refused else Outcome.UNKNOWN
    return Receipt(outcome, reason=f"http_{status}", retryable=status == 429)

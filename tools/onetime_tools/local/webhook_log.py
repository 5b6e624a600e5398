"""Notes each webhook that the stack posts, wherever to, and what came of it."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from unittest import mock

from onetime.core import https

Posted = list[dict[str, Any]]


@contextmanager
def noting_webhooks() -> Iterator[Posted]:
    posted: Posted = []
    request = https.request

    def noting(url: str, body: bytes, headers: Mapping[str, str], bounds: https.Bounds) -> Any:
        status = None
        try:
            answer = request(url, body, headers, bounds)
            status = answer.status
            return answer
        finally:
            if "webhook-id" in headers:  # Providers are called through the same function.
                posted.append({"headers": headers, "body": json.loads(body), "status": status})

    with mock.patch.object(https, "request", noting):
        yield posted

"""One POST to a server outside AWS, in bounded time and memory. No redirect is followed."""

import socket
import ssl
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import cache
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import NamedTuple
from urllib.parse import urlsplit, urlunsplit


class NotConnectedError(Exception):
    """The request certainly never left. Names the cause."""


class NoAnswerError(Exception):
    """The request may have arrived. Names the cause."""


class Bounds(NamedTuple):
    connect_seconds: int
    total_seconds: int
    most_bytes: int
    """Of the answer's body. The rest is never read."""


class Answer(NamedTuple):
    status: int
    content: bytes


def post(url: str, body: bytes, headers: Mapping[str, str], bounds: Bounds) -> Answer:
    """Raises NotConnectedError or NoAnswerError."""
    parts = urlsplit(url)
    # A new connection each time: on an idle one, a failure would look like a lost answer.
    connection = (
        HTTPSConnection(parts.netloc, timeout=bounds.connect_seconds, context=_tls())
        if parts.scheme == "https"
        else HTTPConnection(parts.netloc, timeout=bounds.connect_seconds)
    )
    target = urlunsplit(("", "", parts.path or "/", parts.query, ""))
    # A socket's timeout starts again with each byte, and none covers the name's lookup.
    thread = ThreadPoolExecutor(1)
    deadline = time.monotonic() + bounds.total_seconds
    # Long enough to try a name's second address, if its first is dead.
    patience = min(1.5 * bounds.connect_seconds, bounds.total_seconds)
    try:
        try:
            thread.submit(connection.connect).result(patience)
        except OSError as error:
            thread.submit(connection.close)  # It may yet connect, and then sends nothing.
            raise NotConnectedError(type(error).__name__) from None
        exchange = thread.submit(_exchange, connection, target, body, headers, bounds)
        return exchange.result(deadline - time.monotonic())
    except TimeoutError:
        _hang_up(connection.sock)
        raise NoAnswerError("TimeoutError") from None
    finally:
        thread.shutdown(wait=False)


def _exchange(
    connection: HTTPConnection, target: str, body: bytes, headers: Mapping[str, str], bounds: Bounds
) -> Answer:
    with closing(connection):
        try:
            connection.sock.settimeout(bounds.total_seconds)
            connection.request("POST", target, body, dict(headers))
            with connection.getresponse() as response:
                return Answer(response.status, response.read(bounds.most_bytes))
        except (OSError, HTTPException) as error:
            raise NoAnswerError(type(error).__name__) from None


def _hang_up(connected: socket.socket | None) -> None:
    """End the thread that is reading. A server that drips bytes would keep it for good."""
    if connected:
        with suppress(OSError):  # It has just been closed.
            connected.shutdown(socket.SHUT_RDWR)


@cache
def _tls() -> ssl.SSLContext:
    """Loading the trusted certificates takes longer than all the rest of a send."""
    return ssl.create_default_context()

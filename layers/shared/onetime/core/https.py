"""One request to a server outside AWS, in bounded time and memory. No redirect is followed."""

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
    """The request certainly never left. The error's text names the cause."""


class NoAnswerError(Exception):
    """The request may have arrived, but no answer came. The error's text names the cause."""


class Bounds(NamedTuple):
    connect_seconds: int
    total_seconds: int
    most_bytes: int
    """How much of the answer's body is read."""


class Answer(NamedTuple):
    status: int
    content: bytes


def request(url: str, body: bytes | None, headers: Mapping[str, str], bounds: Bounds) -> Answer:
    """POST the body, or GET if there is none. Raises NotConnectedError or NoAnswerError."""
    parts = urlsplit(url)
    # Never reuse a connection: if the server had dropped it, that would look like a lost answer.
    connection = (
        HTTPSConnection(parts.netloc, timeout=bounds.connect_seconds, context=_tls())
        if parts.scheme == "https"
        else HTTPConnection(parts.netloc, timeout=bounds.connect_seconds)
    )
    target = urlunsplit(("", "", parts.path or "/", parts.query, ""))
    # A thread enforces the deadline: socket timeouts restart with each byte and do not cover DNS.
    thread = ThreadPoolExecutor(1)
    deadline = time.monotonic() + bounds.total_seconds
    # Long enough to try the host's second IP address if the first is dead.
    patience = min(1.5 * bounds.connect_seconds, bounds.total_seconds)
    try:
        try:
            thread.submit(connection.connect).result(patience)
        except OSError as error:
            thread.submit(connection.close)  # In case the connection still succeeds, too late.
            raise NotConnectedError(type(error).__name__) from None
        exchange = thread.submit(_exchange, connection, target, body, headers, bounds)
        return exchange.result(deadline - time.monotonic())
    except TimeoutError:
        _hang_up(connection.sock)
        raise NoAnswerError("TimeoutError") from None
    finally:
        thread.shutdown(wait=False)


def _exchange(
    connection: HTTPConnection,
    target: str,
    body: bytes | None,
    headers: Mapping[str, str],
    bounds: Bounds,
) -> Answer:
    with closing(connection):
        try:
            connection.sock.settimeout(bounds.total_seconds)
            connection.request("GET" if body is None else "POST", target, body, dict(headers))
            with connection.getresponse() as response:
                return Answer(response.status, response.read(bounds.most_bytes))
        except (OSError, HTTPException) as error:
            raise NoAnswerError(type(error).__name__) from None


def _hang_up(connected: socket.socket | None) -> None:
    """Shut the socket to free the reading thread, which a slow server could hold for ever."""
    if connected:
        with suppress(OSError):  # The thread has just closed the socket itself.
            connected.shutdown(socket.SHUT_RDWR)


@cache
def _tls() -> ssl.SSLContext:
    """Cached, since loading the trusted certificates takes longer than the rest of a send."""
    return ssl.create_default_context()

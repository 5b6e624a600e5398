"""Serves a WSGI application on loopback from a background thread."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from waitress.server import create_server
from waitress.wasyncore import close_all

from onetime_tools.errors import CommandError


def listen(port: int = 0) -> tuple[socket.socket, str]:
    """Take a port, any free one for 0, before there is anything to serve on it."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise CommandError(f"Port {port}: {reason}. Choose another with --port.") from None
    return listener, f"http://127.0.0.1:{listener.getsockname()[1]}"


@contextmanager
def serving(app: Any, listener: socket.socket, threads: int = 64) -> Iterator[None]:
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # A burst is what tests are for.
    channels: dict[int, Any] = {}
    server: Any = create_server(
        app,
        map=channels,
        sockets=[listener],
        threads=threads,
        connection_limit=1000,
        asyncore_use_poll=True,
        # The functions decide which forwarding headers to believe, so they have to see them.
        clear_untrusted_proxy_headers=False,
    )
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    pulling = threading.Lock()

    def close() -> None:
        # The server may wake by itself, and must not close the trigger while it is being pulled.
        with pulling:
            close_all(channels)

    try:
        yield
    finally:
        server.task_dispatcher.shutdown()
        with pulling:
            server.trigger.pull_trigger(close)
        thread.join()

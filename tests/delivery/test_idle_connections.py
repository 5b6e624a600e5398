"""Lambda drops idle connections, and a send on one cannot be told from a lost answer."""

import json
import socket
import struct
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import botocore.session
import pytest

from examples.sms_gateway import gateway
from onetime.core import aws
from tests.delivery.test_senders import FUNCTION
from tests.support.app import EMAIL, PHONE

SNS_ANSWER = "<Response><PublishResult><MessageId>m</MessageId></PublishResult></Response>"
JSON_ANSWER = json.dumps({"MessageId": "m", "outcome": "accepted", "id": "m"})


class ResetsReusedConnections(BaseHTTPRequestHandler):
    """Keeps a connection open after its first answer, and resets it on the next request."""

    protocol_version = "HTTP/1.1"
    answered = False

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        if self.answered:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
            self.close_connection = True
            return
        self.answered = True
        self.server.taken += 1
        body = (SNS_ANSWER if self.path == "/" else JSON_ANSWER).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def provider():
    with ThreadingHTTPServer(("127.0.0.1", 0), ResetsReusedConnections) as server:
        server.taken, server.url = 0, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("to", "service"),
    [
        (PHONE, "sns"),
        (EMAIL, "sesv2"),
        pytest.param(PHONE, "lambda", marks=pytest.mark.stack(SmsFunctionArn=FUNCTION)),
    ],
)
def test_every_send_has_a_new_connection(app, provider, monkeypatch, to, service):
    local_client = aws.sending_client
    with monkeypatch.context() as real_sockets:
        real_sockets.setenv("AWS_ENDPOINT_URL", provider.url)
        real_sockets.setattr(aws, "session", botocore.session.get_session)
        client = local_client.__wrapped__(service, "us-east-1", "test")
    replies = []

    with monkeypatch.context() as wired:
        wired.setattr(
            aws,
            "sending_client",
            lambda s, *more: client if s == service else local_client(s, *more),
        )
        for _ in range(3):
            replies.append(app.send(to))
            app.advance(5)
    client.close()

    assert ([reply["delivery"] for reply in replies], provider.taken) == (["accepted"] * 3, 3)


def test_the_example_gateway_does_the_same(provider, monkeypatch):
    monkeypatch.setenv("GATEWAY_URL", provider.url)
    monkeypatch.setattr(gateway, "_token", gateway.AccessToken("t", renew_at=float("inf")))

    verdicts = [gateway.handler({"to": PHONE, "text": "Hello"}, None) for _ in range(3)]
    gateway._http.clear()

    assert verdicts == [{"outcome": "accepted", "id": "m"}] * 3

"""What lies between a device and the stack, with the faults of a mobile network."""

import json
import threading
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

PATIENCE = 120
_TIMED_OUT = {"status": 503, "code": "UNAVAILABLE", "detail": "Try again in a moment."}


@dataclass
class Held:
    """The stack has acted on a request, and its answer is on its way for as long as a test says."""

    arrived: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)

    def wait(self):
        assert self.arrived.wait(PATIENCE)


class Network:
    def __init__(self, app):
        self.app, self.url, self.is_down = app, "", False
        self.person = {}
        """What the person does with a `captcha`, and with a passkey's `create` or `get`."""
        self._seen, self._to_lose, self._to_hold, self._held = [], Counter(), {}, []
        self._to_fail = set()
        self._changed = threading.Condition()

    def lose_answers(self, path, times=1):
        self._to_lose[path] = times

    def hold_answer(self, path):
        self._held.append(held := Held())
        self._to_hold[path] = held
        return held

    def requests(self, path):
        """Return those that the stack has answered."""
        return [request for request in self._seen if request.path == path]

    def forget_requests(self):
        self._seen.clear()

    def wait_for(self, path, meanwhile=lambda: None):
        for _ in range(PATIENCE * 10):
            meanwhile()
            with self._changed:
                if self._changed.wait_for(lambda: self.requests(path), 0.1):
                    return
        raise AssertionError(f"No request came for {path}.")

    def fail_answers(self, path):
        """Answer as the gateway does when a function has run out of time."""
        self._to_fail.add(path)

    def carry(self, method, path, headers, body):
        """Return the status, headers and text of the answer, or None for no answer."""
        if path.startswith("/person/"):
            done = self.person[path.removeprefix("/person/")](json.loads(body))
            return 200, {"Access-Control-Allow-Origin": "*"}, json.dumps(done)
        if self.is_down:
            return None
        headers = {name: value for name, value in headers.items() if name != "Host"}
        reply = self.app.request(method, path, data=body, headers=headers)
        if method != "OPTIONS":
            with self._changed:
                self._seen.append(SimpleNamespace(path=path, headers=headers, reply=reply))
                self._changed.notify_all()
                self._to_lose[path] -= 1
                if self._to_lose[path] >= 0:
                    return None
            if path in self._to_fail:
                return 503, {"Access-Control-Allow-Origin": "*"}, json.dumps(_TIMED_OUT)
            if held := self._to_hold.pop(path, None):
                held.arrived.set()
                held.released.wait(PATIENCE)
        return reply.status, reply.headers, reply.text

    def release_all(self):
        for held in self._held:
            held.released.set()


@contextmanager
def network_to(app):
    network = Network(app)

    class Handler(BaseHTTPRequestHandler):
        """Closes each connection, so that no HTTP library repeats a request by itself."""

        def carry(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if answer := network.carry(self.command, self.path, self.headers, body):
                status, headers, text = answer
                with suppress(ConnectionError):  # The device may have restarted.
                    self.send_response_only(status)
                    for header in {**headers, "Connection": "close"}.items():
                        self.send_header(*header)
                    self.end_headers()
                    self.wfile.write(text.encode())

        do_GET = do_POST = do_PATCH = do_DELETE = do_OPTIONS = carry  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        network.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield network
        finally:
            network.release_all()
            server.shutdown()

"""A team's webhook receiver, on loopback."""

import threading
from contextlib import contextmanager

from standardwebhooks import Webhook
from werkzeug import Request, Response
from werkzeug.serving import make_server, make_ssl_devcert

from onetime_tools.local.server import listen, serving


class Receiver:
    def __init__(self, url):
        self.url = url
        self.requests = []
        self.taken = []
        self.answer = lambda: Response(status=204)

    def __call__(self, request):
        request.get_data()
        self.requests.append(request)
        response = self.answer()
        if response.status_code < 300:
            self.taken.append(request)
        return response

    def goes_down(self):
        self.answer = lambda: Response(status=503)

    def comes_back(self):
        self.answer = lambda: Response(status=204)

    def events(self, secret):
        """Return what it has taken, as verified by the specification's own library."""
        return [Webhook(secret).verify(r.get_data(), dict(r.headers)) for r in self.taken]


@contextmanager
def receiving():
    listener, url = listen()
    receiver = Receiver(f"{url}/hooks?team=shop")
    with serving(Request.application(receiver), listener, threads=12):
        yield receiver


@contextmanager
def receiving_over_tls(folder):
    """Yield a receiver, and the file of the certificate that it has signed for itself."""
    certificate, key = make_ssl_devcert(str(folder / "receiver"), host="localhost")
    receiver = Receiver("")
    server = make_server(
        "127.0.0.1", 0, Request.application(receiver), threaded=True, ssl_context=(certificate, key)
    )
    receiver.url = f"https://localhost:{server.port}/hooks"
    thread = threading.Thread(target=server.serve_forever)
    thread.start()
    try:
        yield receiver, certificate
    finally:
        server.shutdown()
        thread.join()

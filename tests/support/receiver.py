"""A team's webhook receiver, on loopback."""

from contextlib import contextmanager

from standardwebhooks import Webhook
from werkzeug import Request, Response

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

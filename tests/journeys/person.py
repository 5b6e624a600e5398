"""Someone who uses the service as a good client does: retrying, and asking again."""

import uuid
from urllib.parse import urlencode

from tests.support.app import TWILIO_SERVICE, basic
from tests.support.faults import Crash

_TRIES = 4


class Person:
    """Has addresses of its own. `world` is a stack: local, deployed or under load."""

    def __init__(self, world, number):
        self.world = world
        self.number = number
        self.name = f"person{number}"
        self.email = f"{self.name}@example.com"
        self.phone, self.other_phone = (
            f"+82102{number % 10000:04}{number // 10000:02}{n}" for n in (0, 1)
        )
        self.ip = f"10.{number // 65536}.{number // 256 % 256}.{number % 256}"
        self.expected_events = []
        """Pairs of a type and part of a detail. Each must happen once, and nothing else."""

    def call(self, method, path, body=None, *, expect, if_done=None, bearer=None, **raw):
        """Make a request until it has an answer, and check that.

        `if_done` is the refusal that a retry may get because its first attempt went through.
        """
        key, is_retry = str(uuid.uuid4()), False
        if path.startswith("/v1/admin"):
            bearer = self.world.admin_key
        for _ in range(_TRIES):
            try:
                reply = self.world.request(
                    method, path, body, bearer=bearer, key=key, ip=self.ip, **raw
                )
            except Crash:
                pass
            else:
                if reply.status != 503:
                    allowed = [*expect] if isinstance(expect, tuple) else [expect]
                    allowed += [if_done] if is_retry else []
                    assert reply.outcome in allowed, f"{method} {path}: {reply.text}"
                    return reply
            is_retry = True
            self.world.wait(31)
        raise AssertionError(f"{method} {path} got no answer.")

    def post(self, path, body, **options):
        return self.call("POST", path, body, **options)

    def post_as_twilio(self, path, form, **options):
        headers = {"Authorization": basic(self.world.admin_key)}
        path = f"{TWILIO_SERVICE}/{path}"
        return self.call("POST", path, data=urlencode(form), headers=headers, **options)

    def receive(self, to, secret, ask):
        """Ask until a new message has a code or a link, and return what the newest one has."""
        for _ in range(_TRIES):
            self.world.settle()
            known = len(self.world.messages(to))
            answer = ask()

            def newest(known=known):
                found = [m[secret] for m in self.world.messages(to)[known:] if m[secret]]
                return found and found[-1].rpartition("#token=")[2]

            if found := self.world.settle(until=newest):
                return answer, found
            self.world.wait(61)
        raise AssertionError(f"No {secret} arrived.")

    def will_cause(self, kind, **about):
        self.expected_events.append((kind, about))

"""Someone who knows the owner's login, address and number, and once knew the password.

Nothing here names an operation's path. The stranger plays every operation that needs no admin key,
filling each field from `_choices`. A field that has no entry there fails the tests.
"""

import random
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import urlencode

from onetime_tools.contributors.openapi.document import endpoints
from tests.support.app import EMAIL, PHONE

OWN_DOMAIN = "@example.net"
OWN_EMAIL, OWN_PHONE = f"lee{OWN_DOMAIN}", "+821099990000"
OWN_PASSWORD, STOLEN_PASSWORD = "seven quiet lanterns drift", "what the owner once chose"
POLICY = Path(__file__).with_name("policy.toml")


@cache
def operations():
    return {e.name: (route, e.request) for route, e in endpoints() if not e.access.needs_key}


def fields_of(operation):
    route, request = operations()[operation]
    return [*re.findall(r"{(\w+)}", route.path), *request.model_fields]


@dataclass(frozen=True)
class Step:
    """One request. `seed` picks among the values that the stranger has by then."""

    operation: str
    seed: float
    at_the_owner: bool


class Stranger:
    def __init__(self, app):
        """Set up both accounts. The owner's has had its password changed since the break-in."""
        self.app = app
        app.provider_faults["failing"] = "refuse"
        self.held = defaultdict(list)
        self.seen = []
        self._requests = 0
        self._opaque = {}
        self._links_followed = 0
        self.owner = app.account(password=STOLEN_PASSWORD)
        self.stolen = app.log_in(STOLEN_PASSWORD)
        change = {"current_password": STOLEN_PASSWORD, "new_password": "one that is now forgotten"}
        assert app.me(self.stolen, "/password", **change).status == 200
        app.account(username="lee", email=OWN_EMAIL, phone=OWN_PHONE, password=OWN_PASSWORD)
        self.coupons = app.coupons(2)
        app.drain()
        self.log_in_as_itself()

    def log_in_as_itself(self):
        self._keep(self.app.log_in(OWN_PASSWORD, "lee", ip=self._new_source()))

    def play(self, step):
        generator = random.Random(step.seed)
        route, _ = operations()[step.operation]
        choices = self._choices(
            step.at_the_owner, generator.choice(["sms", "sms", "voice", "email", "email"])
        )
        body = {name: generator.choice(choices[name]) for name in fields_of(step.operation)}
        path = re.sub(r"{(\w+)}", lambda name: body.pop(name[1]), route.path)
        body = {name: value for name, value in body.items() if value is not None}
        if "verification_id" in body and generator.random() < 0.9:  # Otherwise, by address.
            body = {name: body[name] for name in ("verification_id", "code")}
        else:
            body.pop("verification_id", None)
        if route.method != "POST":
            path, body = f"{path}?{urlencode(body)}", None
        reply = self.app.request(
            route.method,
            path,
            body,
            bearer=generator.choice([*self._newest("session") * 9, self.stolen["token"]]),
            key=generator.choice([None, None, None, "again"]),
            ip=generator.choice(["192.0.2.1", self._new_source()]),
        )
        self._look(step.operation, reply)

    def can_name_the_owner(self, operation):
        choices = self._choices(True, "sms")
        return any({"kim", EMAIL, PHONE} & set(choices[name]) for name in fields_of(operation))

    def follow_new_links(self):
        """A link's fate is the likeliest place for one request to show in another."""
        tokens = self._from_the_inbox("link")
        for token in tokens[self._links_followed :]:
            self._look("confirm_link", self.app.confirm(token, password=OWN_PASSWORD))
        self._links_followed = len(tokens)

    def _choices(self, aimed, channel):
        # A new spare after each link, or the account would soon be on it and ask for nothing.
        email = EMAIL if aimed else f"spare{self._links_followed}{OWN_DOMAIN}"
        phone = PHONE if aimed else OWN_PHONE
        codes = self._from_the_inbox("code")[-1:]
        nothing = [None]
        return {
            "about": nothing,
            "action": ["log_in"],
            "campaign": nothing,
            "captcha_token": nothing,
            "channel": [channel],
            "code": [*codes, "00000", *self.coupons[:1]],
            "country": nothing,
            "current_password": [OWN_PASSWORD, OWN_PASSWORD, STOLEN_PASSWORD],
            "device_id": [None, "the owner's phone"],
            "device_token": [None, self.stolen["device_token"], *self._newest("device_token")],
            "email": [email],
            "explain": nothing,
            "hold_for": nothing,
            "locale": [None, "ko"],
            "login": ["kim", EMAIL] if aimed else ["lee"],
            "new_password": [OWN_PASSWORD],
            "order_id": nothing,
            "origin": nothing,
            "password": [*[OWN_PASSWORD] * 8, STOLEN_PASSWORD, *codes],
            "phone": [phone],
            "proof": self._newest("proof"),
            "purpose": ["change_phone", "login"],
            "recipient_token": [None, *self._newest("recipient_token")],
            "reference": nothing,
            "refresh_token": [self.stolen["refresh_token"]]
            if aimed
            else self._newest("refresh_token"),
            "session_id": nothing,
            "subject": nothing,
            "to": [email if channel == "email" else phone],
            "token": self._from_the_inbox("link")[-2:] or ["none yet"],
            "trusted": [None, False],
            "verification_id": self._newest("verification_id"),
        }

    def _look(self, operation, reply):
        self._keep(reply)
        self.app.drain()
        inbox = [(m["to"], m["at"], self._masked_message(m)) for m in self._inbox()]
        headers = {name: self._masked(value) for name, value in reply.headers.items()}
        self.seen.append((operation, reply.status, self._masked(reply.text), headers, inbox))

    def _keep(self, reply):
        if reply.headers.get("Content-Type") == "application/json":
            for name, value in reply.json.items():
                self.held["session" if name == "token" else name].append(value)

    def _newest(self, name):
        return self.held[name][-1:] or ["none yet"]

    def _new_source(self):
        self._requests += 1
        return f"10.0.{self._requests // 256}.{self._requests % 256}"

    def _inbox(self):
        return [m for m in self.app.messages() if m["to"].endswith((OWN_DOMAIN, OWN_PHONE))]

    def _from_the_inbox(self, secret):
        return [m[secret].rpartition("#token=")[2] for m in self._inbox() if m[secret]]

    def _masked_message(self, message):
        code = message["code"] or "no code"
        return self._masked(re.sub(" ?".join(code), "#" * len(code), message["text"]))

    def _masked(self, text):
        """Keep what can be compared of a random string: its length, and where it first came."""

        def name(found):
            return f"<{len(found[0])}:{self._opaque.setdefault(found[0], len(self._opaque))}>"

        return re.sub(r"[\w.~-]{22,}", name, text, flags=re.ASCII)

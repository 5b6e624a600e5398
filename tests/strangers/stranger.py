"""Someone who knows the owner's login, address and number, and once knew the password.

Nothing here names an operation's path. The stranger plays every operation that needs no admin key,
filling each field from `_choices`. A field that has no entry there fails the tests.
"""

import json
import random
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import urlencode

from onetime.web.dialect import JSON
from onetime_tools.contributors.openapi.document import endpoints
from tests.support.app import EMAIL, PHONE, claims_in
from tests.support.passkeys import Device

OWN_DOMAIN = "@example.net"
OWN_EMAIL, OWN_PHONE = f"lee{OWN_DOMAIN}", "+821099990000"
OWN_PASSWORD, STOLEN_PASSWORD = "seven quiet lanterns drift", "what the owner once chose"
OWNERS_ONLY = "offer_my_passkey", "remove_my_passkey", "delete_me"
"""These take the owner's proof or a passkey, and no password."""
PURPOSES = {"change_phone": "change_phone", "add_my_authenticator": "add_authenticator"}
POLICY = Path(__file__).with_name("policy.toml")


@cache
def operations():
    """A provider's callback is no JSON request. tests/delivery/test_reports.py forges those."""
    public = ((r, e) for r, e in endpoints() if not e.access.needs_key and e.dialect is JSON)
    return {e.name: (route, e.request) for route, e in public}


def fields_of(operation):
    route, request = operations()[operation]
    return [*re.findall(r"{(\w+)}", route.path), *request.model_fields]


@dataclass(frozen=True)
class Step:
    """One request. `seed` picks among the values that the stranger has by then."""

    operation: str
    seed: float | str
    at_the_owner: bool
    in_earnest: bool = False
    """It has its own account's right password, proof and code, so it gets all the way."""


class Stranger:
    def __init__(self, app, *, owner_has_an_authenticator=False):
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
        owners = app.me(self.stolen, "/password", **change)
        assert owners.status == 200
        self.owners_session, self.owners_passkey = claims_in(owners)["sid"], app.add_passkey(owners)
        self.owners_app, self.device = None, Device()
        if owner_has_an_authenticator:
            self.owners_app, _ = app.add_authenticator(owners, password=change["new_password"])
        self._create_its_account()
        self.coupons = app.coupons(2)
        app.drain()
        self.log_in_as_itself()

    def _create_its_account(self):
        self.app.account(username="lee", email=OWN_EMAIL, phone=OWN_PHONE, password=OWN_PASSWORD)

    def log_in_as_itself(self):
        reply = self.app.log_in(OWN_PASSWORD, "lee", ip=self._new_source())
        if reply.outcome == "CODE_REQUIRED":
            reply = self.app.log_in(OWN_PASSWORD, "lee", ip=self._new_source(), code=self._totp())
        self._keep(reply)

    def play(self, step):
        generator = random.Random(step.seed)
        route, _ = operations()[step.operation]
        choices = self._choices(
            step.at_the_owner, generator.choice(["sms", "sms", "voice", "email", "email"])
        )
        if step.in_earnest:
            choices |= {"password": [OWN_PASSWORD], "code": [self._totp()]}
        if step.operation == "end_my_session":
            own = self.held["session"] and claims_in({"token": self.held["session"][-1]})["sid"]
            choices["session_id"] = [self.owners_session if step.at_the_owner else own]
        fields = fields_of(step.operation)
        if step.operation in OWNERS_ONLY:
            fields = [name for name in fields if name not in ("code", "login_proof")]
        elif "owner_proof" in fields and random.Random(f"{step.seed} settle").random() < 0.8:
            # A wrong code would refuse most changes of address, which then would show nothing.
            fields = [name for name in fields if name not in ("code", "owner_proof")]
        body = {name: generator.choice(choices[name]) for name in fields}
        path = re.sub(r"{(\w+)}", lambda name: body.pop(name[1]), route.path)
        body = {name: value for name, value in body.items() if value is not None}
        if "verification_id" in body and generator.random() < 0.9:  # Otherwise, by address.
            body = {name: body[name] for name in ("verification_id", "code")}
        else:
            body.pop("verification_id", None)
        self._choose_between_password_and_proof(step, body, generator)
        self._use_a_passkey(step, body, fields)
        if route.method in ("GET", "DELETE"):
            path, body = f"{path}?{urlencode(body)}", None
        stolen = [] if step.in_earnest else [self.stolen["token"]]
        reply = self.app.request(
            route.method,
            path,
            body,
            bearer=generator.choice(self._newest("session") * 9 + stolen),
            key=generator.choice([None, None, None, "again"]),
            ip=generator.choice(["192.0.2.1", self._new_source()]),
        )
        self._look(step.operation, reply)
        if (step.operation, reply.status) == ("delete_me", 204):
            self._create_its_account()
            self.log_in_as_itself()

    def _use_a_passkey(self, step, body, fields):
        """It knows the ids of the owner's passkey, and has one of its own."""
        by_passkey = random.Random(f"{step.seed} passkey").random() < 0.3 and not step.in_earnest
        if "credential" in fields:
            offers = [{"options": offer} for offer in self.held["options"] if "user" in offer]
            self.device = Device()
            body["credential"] = self.device.make(offers[-1]) if offers else {}
        elif "passkey" in fields and (
            (step.operation in OWNERS_ONLY and step.at_the_owner) or by_passkey
        ):
            for name in body.keys() - {"new_password", "email", "proof", "device_token"}:
                del body[name]
            if step.operation == "log_in":
                body.pop("proof", None)
            device = self.owners_passkey.forged() if step.at_the_owner else self.device
            body["passkey"] = self.app.passkey_answer(device)
        elif step.operation in OWNERS_ONLY:
            body["owner_proof"] = self._fresh_proof(OWN_EMAIL, "owner") or "none"

    def _fresh_proof(self, to, purpose):
        self.app.advance(5)  # The pause between two sends.
        sent = self.app.send(to, purpose=purpose, ip=self._new_source())
        return sent.status == 201 and self.app.check(sent)["proof"]

    def _choose_between_password_and_proof(self, step, body, generator):
        """A request takes one of the two. Half of its proofs are fresh ones of its own."""
        instead = "proof" if "login" in body else "login_proof"
        if instead in body:
            by_proof = generator.random() < 0.3 and not step.at_the_owner
            for name in ("login", "password", "current_password") if by_proof else [instead]:
                body.pop(name, None)
        for name in sorted(body.keys() & {"proof", "login_proof"}):
            if step.in_earnest or (generator.random() < 0.5 and not step.at_the_owner):
                purpose = "log_in" if name == instead else PURPOSES[step.operation]
                to = OWN_EMAIL if step.in_earnest else generator.choice([OWN_EMAIL, OWN_PHONE])
                body[name] = self._fresh_proof(to, purpose) or body[name]

    def _totp(self):
        return self.app.totp({"uri": self.held["uri"][-1]}) if self.held["uri"] else "00000"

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
            "brand": [None, "partner"],
            "campaign": nothing,
            "captcha_token": nothing,
            "channel": [channel],
            "code": [*codes, "00000", *self.coupons[:1], *[self._totp()] * 2],
            "country": nothing,
            "credential": nothing,
            "cursor": nothing,
            "current_password": [OWN_PASSWORD, OWN_PASSWORD, STOLEN_PASSWORD],
            "device_id": [None, "the owner's phone"],
            "device_token": [None, self.stolen["device_token"], *self._newest("device_token")],
            "device_tokens": [None, None, [self.stolen["device_token"], "made.up.token"]],
            "email": [email],
            "explain": nothing,
            "hold_for": nothing,
            "limit": nothing,
            "locale": [None, "ko"],
            "login": ["kim", EMAIL] if aimed else ["lee"],
            "login_proof": self._newest("proof"),
            "name": ["Phone"],
            "new_password": [OWN_PASSWORD],
            "order_id": nothing,
            "origin": nothing,
            "owner_proof": nothing,
            "passkey": nothing,
            "passkey_id": [self.owners_passkey.id] if aimed else self._newest("id"),
            "password": [*[OWN_PASSWORD] * 8, STOLEN_PASSWORD, *codes],
            "phone": [phone],
            "proof": self._newest("proof"),
            "purpose": ["change_phone", "log_in"],
            "recipient_token": [None, *self._newest("recipient_token")],
            "reference": nothing,
            "refresh_token": [self.stolen["refresh_token"]]
            if aimed
            else self._newest("refresh_token"),
            "session_id": nothing,
            "status_token": self.held["status_token"][-3:] or ["none yet"],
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
        if "<svg" in reply.text:  # Its length goes by the random secret in it.
            del headers["Content-Length"]
        text = reply.text
        if '"items"' in text:  # Those of one second are in the order of their random ids.
            items = (item | {"id": None, "credential_id": None} for item in reply["items"])
            text = "".join(sorted(map(json.dumps, items)))
        self.seen.append((operation, reply.status, self._masked(text), headers, inbox))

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

        text = re.sub(r"<svg.*</svg>", "<a QR code>", text)
        text = re.sub(r'(?<="user_handle_prefix":")[\w-]{8}', "<from the root key>", text)
        return re.sub(r"[\w.~-]{22,}|\b\w{4}(-\w{4}){3}\b", name, text, flags=re.ASCII)

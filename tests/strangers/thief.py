"""Someone who has the current password and addresses of their own, but not the owner's.

The thief has a move for every operation that needs no key, or the tests fail. Each move is made in
earnest, with the newest secrets, and whatever it yields is kept for later.
"""

from collections import defaultdict
from itertools import count

from tests.support.app import EMAIL, PASSWORD, PHONE
from tests.support.passkeys import Device

EMAILS = ["lee@example.net", "park@example.net"]
PHONES = ["+821099990000", "+821088880000"]
WITH_NO_BEARING_ON_AN_ACCOUNT = {
    "ask_for_passkey",
    "get_code_status",
    "get_discovery",
    "get_jwks",
    "show_captcha",
    "show_console",
    "show_link_page",
}


class Thief:
    def __init__(self, app, generator):
        self.app, self.choose = app, generator.choice
        self.held = defaultdict(list, password=[PASSWORD])
        self._numbers = count()
        self.log_in()

    def play(self, operation):
        getattr(self, operation)()
        self.app.drain()

    def ways_in(self, account_id):
        """Use all that is held, ask for everything anew, and name whatever opens the account."""

        def opens(token):
            me = self.app.get("/v1/me", bearer=token).json
            chosen = self._post("/v1/me/password", token, new_password=self._new_password())
            return me.get("account_id") == account_id or chosen.status == 200

        def gives_a_session(path, **body):
            return opens(self._post(path, **body).json.get("token"))

        held = {name: list(secrets) for name, secrets in self.held.items()}
        worked = {
            "session": any(map(opens, held["token"])),
            "refresh token": any(
                gives_a_session("/v1/sessions/refresh", refresh_token=token)
                for token in held["refresh_token"]
            ),
            "earlier proof": any(gives_a_session("/v1/sessions", proof=p) for p in held["log_in"]),
        }
        self.app.advance(3600)  # Past every pause.
        for login in ("kim", EMAIL):
            self._post("/v1/recovery/email", login=login)
            for phone in PHONES:
                self._post("/v1/recovery/sms", login=login, phone=phone)
        self.app.drain()
        worked["link"] = any(account_id in self._confirm(to).text for to in self._received("link"))
        worked["password"] = any(
            self._post("/v1/sessions", login="kim", password=password).status != 401
            for password in {*self.held["password"], *self._received("code")}
        )
        worked["code"] = any(
            gives_a_session("/v1/sessions", proof=self._proof(own)) for own in (*EMAILS, *PHONES)
        )
        worked["passkey"] = any(
            gives_a_session("/v1/sessions", passkey=self.app.passkey_answer(device))
            for device in self.held["device"]
        )
        return [way for way, did in worked.items() if did]

    def log_in(self):
        password = self.choose([self._newest("password"), *self._received("code")[-1:]])
        opened = self._post("/v1/sessions", login="kim", password=password)
        if opened.json.get("must_change_password") and self.choose([True, False]):
            self._set_password(opened["token"])
        elif self.choose([True, False, False]):
            self._post("/v1/sessions", proof=self._proof(self._own_address()))

    def send_code(self):
        self.app.send(self.choose([EMAIL, PHONE]), purpose="log_in", ip=self._source())

    def check_code(self):
        """Lay a proof by, for after the owner has recovered."""
        self.held["log_in"].append(self._proof(self._own_address()))

    def overhear_a_login_code(self):
        """The owner has read one out. It is kept for afterwards, like the other proofs."""
        self.held["log_in"].append(self._proof(EMAIL))

    def change_password(self):
        self._set_password(self._session(), current_password=self._newest("password"))

    def change_email(self):
        self._change("/v1/me/email", email=self.choose([*EMAILS * 3, EMAIL]))
        if self.choose([True, True, False]):
            self.confirm_link()

    def change_phone(self):
        self._change("/v1/me/phone", proof=self._proof(self.choose(PHONES), "change_phone"))

    def confirm_link(self):
        self.app.drain()
        for link in self._received("link")[-1:]:
            self._confirm(link)

    def recover_by_email(self):
        self._post("/v1/recovery/email", login=self.choose(["kim", EMAIL, *EMAILS]))

    def recover_by_sms(self):
        self._post("/v1/recovery/sms", login="kim", phone=self.choose([PHONE, *PHONES * 2]))

    def sign_up(self):
        self._post("/v1/accounts", email=self.choose([EMAIL, EMAIL, EMAILS[1]]))

    def resend_link(self):
        self._post("/v1/links/resend", email=EMAIL)

    def refresh_session(self):
        self._post("/v1/sessions/refresh", refresh_token=self._newest("refresh_token"))

    def revoke_session(self):
        self._post("/v1/sessions/revoke", refresh_token=self.choose(self.held["refresh_token"]))

    def get_me(self):
        self.app.get("/v1/me", bearer=self._session())

    def add_my_authenticator(self):
        proof, session = self._proof(self._own_address(), "add_authenticator"), self._session()
        offer = self._post("/v1/me/authenticator", session, proof=proof, **self._credentials())
        if offer.status == 201:
            self._post("/v1/me/authenticator/confirm", session, code=self.app.totp(offer))

    def confirm_my_authenticator(self):
        self._post("/v1/me/authenticator/confirm", self._session(), code="123456")

    def remove_my_authenticator(self):
        self._post("/v1/me/authenticator/remove", self._session(), code="123456")

    def offer_my_passkey(self):
        proof, session = self._owners_proof(), self._session()
        offer = self._post("/v1/me/passkeys/options", session, **proof)
        if offer.status == 200:
            self.held["device"].append(device := Device())
            self._post("/v1/me/passkeys", session, credential=device.make(offer))

    def add_my_passkey(self):
        """It answers a challenge that anyone can have."""
        free = self.app.post("/v1/passkeys/options")["options"]
        offer = {"options": free | {"rp": {"id": free["rpId"]}, "user": {"id": "AAAA"}}}
        self.held["device"].append(device := Device())
        self._post("/v1/me/passkeys", self._session(), credential=device.make(offer))

    def list_my_passkeys(self):
        return self._ids("passkeys")

    def rename_my_passkey(self):
        for passkey in self._ids("passkeys"):
            path = f"/v1/me/passkeys/{passkey}"
            self.app.request("PATCH", path, {"name": "Mine"}, bearer=self._session())

    def remove_my_passkey(self):
        for passkey in self._ids("passkeys"):
            self._post(f"/v1/me/passkeys/{passkey}/remove", self._session(), **self._owners_proof())

    def list_my_sessions(self):
        return self._ids("sessions")

    def end_my_session(self):
        for session in self._ids("sessions")[-1:]:
            self.app.request("DELETE", f"/v1/me/sessions/{session}", bearer=self._session())

    def end_my_sessions(self):
        self.app.request("DELETE", "/v1/me/sessions", bearer=self._session())

    def delete_me(self):
        self._post("/v1/me/delete", self._session(), **self._owners_proof())

    def _ids(self, of):
        listed = self.app.get(f"/v1/me/{of}", bearer=self._session()).json
        return [item["id"] for item in listed.get("items", [])]

    def _owners_proof(self):
        """The best that it has: a proof of an address that it has put on the account."""
        field, purpose = self.choose([("owner_proof", "owner"), ("login_proof", "log_in")])
        return {field: self._proof(self._own_address(), purpose)}

    def preview_code(self):
        self._post("/v1/redemptions/preview", self._session(), code="7Q2M9AXK")

    def redeem_code(self):
        self._post("/v1/redemptions", self._session(), code="7Q2M9AXK")

    def _change(self, path, **body):
        """Sometimes it tries to settle the change with an address of its own."""
        if self.choose([True, False, False]):
            body["owner_proof"] = self._proof(self._own_address(), "owner")
        self._post(path, self._session(), **body, **self._credentials())

    def _credentials(self):
        if self.choose([True, False, False, False]):
            return {"login_proof": self._proof(self._own_address())}
        return {"password": self._newest("password")}

    def _set_password(self, token, **body):
        new = self.choose([self._newest("password"), self._new_password()])
        if self._post("/v1/me/password", token, new_password=new, **body).status == 200:
            self.held["password"].append(new)

    def _confirm(self, link):
        token, new = link.partition("#token=")[2], self._new_password()
        confirmed = self._post("/v1/links/confirm", token=token, password=new)
        if "account_id" in confirmed.json:
            self.held["password"].append(new)
        return confirmed

    def _session(self):
        opened = self._post("/v1/sessions", login="kim", password=self._newest("password"))
        return opened.json.get("token", self._newest("token"))

    def _proof(self, address, purpose="log_in"):
        self.app.drain()
        self.app.advance(5)
        sent = self.app.send(address, purpose=purpose, ip=self._source())
        return self.app.check(sent)["proof"] if sent.status == 201 else "none"

    def _own_address(self):
        """Mostly one that it has put on the account."""
        me = self.app.get("/v1/me", bearer=self._session()).text
        every = [*EMAILS, *PHONES]
        return self.choose([address for address in every if address in me] or every)

    def _post(self, path, bearer=None, /, **body):
        reply = self.app.post(path, body, bearer=bearer, ip=self._source())
        assert reply.status < 500
        for name in ("token", "refresh_token") if reply.status == 200 else ():
            self.held[name] += [reply[name]] if reply.json.get(name) else []
        return reply

    def _received(self, secret):
        theirs = (m for m in self.app.messages() if m["to"] in (*EMAILS, *PHONES))
        wanted = (m for m in theirs if secret == "link" or "temporary password" in m["text"])
        return [message[secret] for message in wanted if message[secret]]

    def _newest(self, name):
        return self.held[name][-1]

    def _new_password(self):
        return f"seven quiet lanterns drift {next(self._numbers)}"

    def _source(self):
        return "10.0.{}.{}".format(*divmod(next(self._numbers), 250))

"""Chromium's virtual authenticator, which stands for a device that keeps passkeys."""


class Authenticator:
    def __init__(self, page):
        self._devtools = page.context.new_cdp_session(page)
        self._devtools.send("WebAuthn.enable")
        has = dict.fromkeys(["hasResidentKey", "hasUserVerification", "isUserVerified"], True)
        options = {"protocol": "ctap2", "transport": "internal", **has}
        self._id = self._devtools.send("WebAuthn.addVirtualAuthenticator", {"options": options})

    def send(self, command, **fields):
        return self._devtools.send(f"WebAuthn.{command}", self._id | fields)

    def unlocks(self, does):
        """To a page, a person who fails to unlock is one who cancels."""
        self.send("setUserVerified", isUserVerified=does)

    @property
    def passkeys(self):
        return self.send("getCredentials")["credentials"]


def at_localhost(url):
    return url.replace("127.0.0.1", "localhost")

"""An authenticator and its browser, in software. Each keyword makes an answer wrong in one way."""

import hashlib
import json
import secrets

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa
from fido2 import cbor, cose

from onetime.core.keys import base64url

PRESENT, VERIFIED, ELIGIBLE, BACKED_UP, _HAS_A_KEY = 0x01, 0x04, 0x08, 0x10, 0x40
SYNCED = PRESENT | VERIFIED | ELIGIBLE | BACKED_UP

_KINDS = {
    "ES256": (lambda: ec.generate_private_key(ec.SECP256R1()), [ec.ECDSA(hashes.SHA256())]),
    "ES384": (lambda: ec.generate_private_key(ec.SECP384R1()), [ec.ECDSA(hashes.SHA384())]),
    "EdDSA": (ed25519.Ed25519PrivateKey.generate, []),
    "RS256": (lambda: rsa.generate_private_key(65537, 2048), [padding.PKCS1v15(), hashes.SHA256()]),
}


class Device:
    """Holds one passkey."""

    def __init__(self, origin="http://localhost:8080", algorithm="ES256", credential_id=None):
        generate, self._signing = _KINDS[algorithm]
        self._key, self._cose = generate(), getattr(cose, algorithm)
        self.origin, self.credential_id = origin, credential_id or secrets.token_bytes(20)
        self.user_handle = self.id = None

    def make(self, offer, *, flags=SYNCED, rp_id=None, **client):
        options = offer["options"]
        self.user_handle = options["user"]["id"]
        data = _data(rp_id or options["rp"]["id"], flags | _HAS_A_KEY, 0) + bytes(16)
        data += len(self.credential_id).to_bytes(2) + self.credential_id
        data += cbor.encode(self._cose.from_cryptography_key(self._key.public_key()))
        attestation = cbor.encode({"fmt": "none", "attStmt": {}, "authData": data})
        client_data = self._client_data("create", options, client)
        return self._answer(client_data, attestationObject=base64url(attestation), transports=[])

    def use(self, offer, *, flags=SYNCED, rp_id=None, counter=0, **client):
        options = offer["options"]
        data = _data(rp_id or options["rpId"], flags, counter)
        client_data = self._client_data("get", options, client)
        signature = self._key.sign(data + hashlib.sha256(client_data).digest(), *self._signing)
        return self._answer(
            client_data,
            authenticatorData=base64url(data),
            signature=base64url(signature),
            userHandle=self.user_handle,
        )

    def forged(self):
        """Return a device with this one's ids, and another key."""
        forgery = Device(self.origin, credential_id=self.credential_id)
        forgery.user_handle = self.user_handle
        return forgery

    def saved(self):
        secret = self._key.private_numbers().private_value
        return [self.credential_id.hex(), self.user_handle, f"{secret:x}"]

    @classmethod
    def restored(cls, credential_id, user_handle, secret):
        device = cls(credential_id=bytes.fromhex(credential_id))
        device._key = ec.derive_private_key(int(secret, 16), ec.SECP256R1())
        device.user_handle = user_handle
        return device

    def _client_data(self, ceremony, options, changes):
        fields = {"type": f"webauthn.{ceremony}", "challenge": options["challenge"]}
        return json.dumps(fields | {"origin": self.origin} | changes).encode()

    def _answer(self, client_data, **response):
        return {
            "id": base64url(self.credential_id),
            "rawId": base64url(self.credential_id),
            "type": "public-key",
            "response": {"clientDataJSON": base64url(client_data), **response},
            "clientExtensionResults": {},
        }


def _data(rp_id, flags, counter):
    return hashlib.sha256(rp_id.encode()).digest() + bytes([flags]) + counter.to_bytes(4)

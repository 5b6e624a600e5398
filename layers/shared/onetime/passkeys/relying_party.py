"""WebAuthn's two ceremonies: making a passkey, and using one.

fido2 reads and verifies the answers. Onetime adds what it leaves out: exact origins, no frames,
challenges that work once, unique credential ids, and the user handle. The library is imported
only where it is used, so that a stack without passkeys never loads it.
"""

import hmac
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import Field

from onetime.core import telemetry
from onetime.core.clock import DAY, MINUTE, Clock
from onetime.core.errors import Refusal, RefusedError
from onetime.core.keys import RootKey, base64url
from onetime.core.models import Model, Request
from onetime.core.settings import Settings
from onetime.passkeys.state import (
    MOST_PASSKEYS,
    Credential,
    Held,
    Passkey,
    PasskeyList,
    passkey_key,
)
from onetime.storage.table import Table
from onetime.storage.writes import ABSENT, PRESENT, Key, Put, Update

if TYPE_CHECKING:
    from fido2.server import Fido2Server
    from fido2.webauthn import AuthenticatorData, CollectedClientData

CHALLENGE_LIFE = 10 * MINUTE
_ALGORITHMS = -8, -7, -257  # EdDSA, ES256 and RS256.
_LONGEST_CREDENTIAL_ID = 1023
_TO_USE = "use"
# These two get one answer, or it would show which credentials exist.
_DID_NOT_VERIFY = "Unknown credential ID.", "Invalid signature."
_DETAILS = {
    "passkey_unknown": "This passkey opens nothing here. It may have been removed.",
    "passkey_taken": "This credential is already registered. Make a new passkey.",
    "challenge_ended": "The challenge is used, old or for something else. Ask for new options.",
    "too_many_passkeys": f"The most is {MOST_PASSKEYS} passkeys. Remove one first.",
}


class AskToUse(Request):
    needs_a_body = False


class Options(Model):
    options: dict[str, Any] = Field(
        description="For the authenticator, in WebAuthn's JSON.", examples=[{"challenge": "…"}]
    )
    expires_in: int = Field(description="Seconds for which the challenge works.")
    user_handle_prefix: str = Field(description="How the user handles of this stack begin.")


class Holder(NamedTuple):
    """Whom a new passkey is for."""

    names: dict[str, Any]
    """`account_id` or `subject`."""
    user_handle: bytes
    held: Held
    binding: str
    """What the challenge is tied to, so that nobody else can answer it."""


class Challenge(NamedTuple):
    """A challenge carries a digest that shows it is ours, so it is stored only once it is used."""

    nonce: str
    until: int

    @property
    def key(self) -> Key:
        return Key(f"challenge#{self.nonce}")

    def spending(self, spender: str, now: int) -> Put:
        return Put(
            self.key, {"spender": spender, "at": now, "ttl": self.until + DAY}, when=[ABSENT]
        )


class Assertion(NamedTuple):
    """A right answer from a passkey. Its challenge is still to be spent."""

    passkey: Passkey
    challenge: Challenge
    recording: Update
    """Notes the use, the counter and the backup flags. It fails if the passkey is gone."""


class PasskeyRefusedError(RefusedError):
    def __init__(
        self, why: str, detail: str = "", code: Refusal = Refusal.INVALID_CREDENTIALS
    ) -> None:
        super().__init__(code, detail or _DETAILS[why], reason=why)
        self.showing(why)


@dataclass(frozen=True)
class RelyingParty:
    table: Table
    stack: Settings
    root: RootKey
    clock: Clock

    def user_handle(self, *names: str) -> bytes:
        """Derive a holder's handle. Never change this: authenticators keep it."""
        return self._handle_prefix + self.root.mac("passkey-user", *names)

    def new_challenge(self) -> Challenge:
        return Challenge(secrets.token_urlsafe(16), self.clock.now() + CHALLENGE_LIFE)

    def options_to_make(self, holder: Holder, label: str, challenge: Challenge) -> Options:
        from fido2 import webauthn
        from fido2.utils import websafe_decode

        require_room(holder.held)
        options, _ = self.server.register_begin(
            webauthn.PublicKeyCredentialUserEntity(
                id=holder.user_handle, name=label, display_name=label
            ),
            credentials=[
                webauthn.PublicKeyCredentialDescriptor(
                    type=webauthn.PublicKeyCredentialType.PUBLIC_KEY,
                    id=websafe_decode(passkey.credential_id),
                )
                for passkey in PasskeyList.of(holder.held, self.table).items
            ],
            resident_key_requirement=webauthn.ResidentKeyRequirement.REQUIRED,
            user_verification=webauthn.UserVerificationRequirement.REQUIRED,
            challenge=self._signed(challenge, holder.binding),
        )
        return self._options(dict(options.public_key), challenge)

    def options_to_use(self) -> Options:
        from fido2.webauthn import UserVerificationRequirement

        challenge = self.new_challenge()
        options, _ = self.server.authenticate_begin(
            user_verification=UserVerificationRequirement.REQUIRED,
            challenge=self._signed(challenge, _TO_USE),
        )
        return self._options(dict(options.public_key), challenge)

    def made(
        self, credential: Credential, holder: Holder, name: str | None
    ) -> tuple[Passkey, list[Put]]:
        """Verify a new passkey, and return it with its writes. Refuses as INVALID_REQUEST."""
        from fido2.webauthn import RegistrationResponse

        require_room(holder.held)
        with _refusing_as(Refusal.INVALID_REQUEST):
            answer = RegistrationResponse.from_dict(credential)
            challenge, state = self._answered(answer.response.client_data, holder.binding)
            data = self.server.register_complete(state, answer)
            made, flags = data.credential_data, _flags_of(data)
            if not (made and 0 < len(made.credential_id) <= _LONGEST_CREDENTIAL_ID):
                raise ValueError(f"A credential's id has 1 to {_LONGEST_CREDENTIAL_ID} bytes.")
        passkey = Passkey(
            id=self._id_of(made.credential_id),
            user_handle=base64url(holder.user_handle),
            credential_id=base64url(made.credential_id),
            credential_data=base64url(made),
            name=name,
            created_at=self.clock.now(),
            **holder.names,
            **flags,
        )
        key = passkey_key(passkey.id)
        is_spent, is_taken = self.table.get_all([challenge.key, key]).values()
        if is_spent or is_taken:
            why = "challenge_ended" if is_spent else "passkey_taken"
            raise PasskeyRefusedError(why, code=Refusal.INVALID_REQUEST)
        adding = Put(key, passkey.model_dump(exclude_none=True), when=[ABSENT])
        return passkey, [adding, challenge.spending(passkey.id, passkey.created_at)]

    def used(self, credential: Credential) -> Assertion:
        """Verify a passkey's answer, or refuse it as INVALID_CREDENTIALS."""
        server = self.server
        from fido2.utils import websafe_decode
        from fido2.webauthn import AttestedCredentialData, AuthenticationResponse

        with _refusing_as(Refusal.INVALID_CREDENTIALS):
            answer = AuthenticationResponse.from_dict(credential)
            challenge, state = self._answered(answer.response.client_data, _TO_USE)
            flags = _flags_of(answer.response.authenticator_data)
            handle = base64url(answer.response.user_handle or b"")
            key = passkey_key(self._id_of(answer.raw_id))
        stored = self.table.find(Passkey, key)
        known = [stored] if stored and stored.user_handle == handle else []
        with _refusing_as(Refusal.INVALID_CREDENTIALS):
            keys = [AttestedCredentialData(websafe_decode(p.credential_data)) for p in known]
            server.authenticate_complete(state, keys, answer)
        telemetry.bind(passkey=known[0].id)
        values = flags | {"last_used_at": self.clock.now()}
        setting = ", ".join(f"#{name} = :{name}" for name in values)
        recording = Update(key, f"SET {setting}", when=[PRESENT], values=values)
        return Assertion(known[0], challenge, recording)

    def spent_at(self, assertion: Assertion, spender: str) -> int | None:
        """Say when this spender used the challenge, if it has. Refuse if another has."""
        spent = self.table.get(assertion.challenge.key)
        if spent and spent["spender"] != spender:
            raise PasskeyRefusedError("challenge_ended")
        return spent.get("at")

    @cached_property
    def server(self) -> "Fido2Server":
        if not self.stack.passkey_domain:
            detail = "This stack has no passkeys. Deploy it with the parameter PasskeyDomain."
            raise RefusedError(Refusal.NOT_FOUND, detail, reason="feature_off")
        from fido2.server import Fido2Server, reject_cross_origin
        from fido2.webauthn import PublicKeyCredentialRpEntity

        return Fido2Server(
            PublicKeyCredentialRpEntity(id=self.stack.passkey_domain, name=self.stack.app_name),
            verify_origin=self._require_listed,
            verify_top_origin=reject_cross_origin,
            allowed_algorithms=_ALGORITHMS,
            timeout=CHALLENGE_LIFE * 1000 // 2,
        )

    def _require_listed(self, origin: str) -> bool:
        if origin not in self.stack.origins_of_passkeys:
            detail = f"The stack's PasskeyOrigins does not list the origin {origin[:100]!a}."
            raise PasskeyRefusedError("origin_not_listed", detail)
        return True

    def _signed(self, challenge: Challenge, binding: str) -> bytes:
        text = f"{challenge.nonce}.{challenge.until}"
        return f"{text}.{self.root.digest('passkey-challenge', text, binding)}".encode()

    def _answered(
        self, signed: "CollectedClientData", binding: str
    ) -> tuple[Challenge, dict[str, str]]:
        """Return the live challenge that was answered, and the state that fido2 checks against."""
        nonce, _, rest = signed.challenge.decode(errors="replace").partition(".")
        until = rest.partition(".")[0]
        challenge = Challenge(nonce, int(until) if until.isdecimal() else 0)
        is_ours = hmac.compare_digest(signed.challenge, self._signed(challenge, binding))
        if not is_ours or challenge.until <= self.clock.now():
            raise PasskeyRefusedError("challenge_ended")
        return challenge, {
            "challenge": base64url(signed.challenge),
            "user_verification": "required",
        }

    def _options(self, options: dict[str, Any], challenge: Challenge) -> Options:
        return Options(
            options=options,
            expires_in=max(0, challenge.until - self.clock.now()),
            user_handle_prefix=base64url(self._handle_prefix),
        )

    @property
    def _handle_prefix(self) -> bytes:
        """Lets a client tell this stack's passkeys from another system's on the same domain."""
        return self.root.mac("passkey-stack")[:6]

    def _id_of(self, credential_id: bytes) -> str:
        return self.root.digest("passkey", base64url(credential_id))


def require_room(held: Held) -> None:
    if len(held) >= MOST_PASSKEYS:
        raise PasskeyRefusedError("too_many_passkeys", code=Refusal.INVALID_REQUEST)


def warm_up_passkeys(party: RelyingParty) -> None:
    if party.stack.passkey_domain:
        party.options_to_use()


def _flags_of(data: "AuthenticatorData") -> dict[str, Any]:
    eligible, backed_up = data.is_backup_eligible(), data.is_backed_up()
    if backed_up and not eligible:
        raise ValueError("It is backed up, though it is not eligible for backup.")
    return {"counter": data.counter, "backup_eligible": eligible, "backed_up": backed_up}


@contextmanager
def _refusing_as(code: Refusal) -> Iterator[None]:
    """Turn any failure to read or verify an answer into a refusal that names the cause."""
    try:
        yield
    except PasskeyRefusedError as error:
        raise PasskeyRefusedError(error.reason, error.detail, code) from None
    except Exception as error:  # noqa: BLE001 - Bad bytes make the parsers raise all kinds.
        if str(error) in _DID_NOT_VERIFY:
            raise PasskeyRefusedError("passkey_unknown", code=code) from None
        cause = str(error)[:200] if type(error) is ValueError else "It is not in WebAuthn's JSON."
        detail = f"The authenticator's answer was refused. {cause}"
        raise PasskeyRefusedError("passkey_invalid", detail, code) from None

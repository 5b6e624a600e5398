"""Verifies what the stack has signed: proofs, sessions' tokens and webhooks."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NotRequired, TypedDict, cast

import jwt
from standardwebhooks import Webhook, WebhookVerificationError

from onetime_client.api import Proven
from onetime_client.calling import Caller
from onetime_client.errors import OnetimeError, RefusedError, UnavailableError, UnverifiedError
from onetime_client.steps import Operation, Steps

_KEYS_LAST = 300
_RENEW_KEYS_AFTER = 240  # Early, so that one call fetches them while the others go on.
# Neither forged tokens that name unknown keys, nor an outage, may cost a request each.
_LOOK_AGAIN_AFTER = 5
_PROOF, _SESSION = "onetime:proof", "onetime:session"


class SessionClaims(TypedDict):
    sub: str
    """The account's id."""
    sid: str
    exp: int
    amr: NotRequired[list[str]]
    auth_time: NotRequired[int]
    claims: NotRequired[dict[str, Any]]


class Event(TypedDict):
    type: str
    timestamp: str
    data: dict[str, Any]
    """An event can come twice, and has the same `id` here each time."""


def now() -> float:
    """The pytest fixture replaces this when it moves the stack's clock."""
    return time.time()


@dataclass(eq=False, kw_only=True)
class Verifier(Caller):
    webhook_secret: str | None = field(default=None, repr=False)
    """Default: ONETIME_WEBHOOK_SECRET."""
    issuer: str | None = None
    """The stack's `Url` output, if this backend reaches the stack by another `url`."""
    _keys: Mapping[str | None, jwt.PyJWK] = field(default_factory=dict, init=False, repr=False)
    _fetched_at: float = field(default=0, init=False, repr=False)
    _asked_at: float = field(default=0, init=False, repr=False)
    _trouble: dict[str, Any] | None = field(default=None, init=False, repr=False)
    """Why the keys could not be fetched, if the last try failed."""

    @Operation
    def verify_proof(
        self, proof: str, *, purpose: str, reference: str | None = None
    ) -> Steps[Proven]:
        """Say which address a proof is of. Use `consume_proof` if it must work only once.

        Raises:
            UnverifiedError: It is not genuine, or is for another purpose or action.
        """
        claims = yield from self._claims_of(proof, _PROOF)
        if claims["purpose"] != purpose:
            raise _unverified(f"The proof's purpose is not `{purpose}`.", _PROOF)
        if (claims.get("bound") or reference is not None) and claims["reference"] != reference:
            raise _unverified("The proof is for another `reference`.", _PROOF)
        named = {name: claims.get(name) for name in Proven.__annotations__}
        return cast(Proven, named | {"to": claims["sub"]})

    @Operation
    def verify_session(
        self, token: str | None, *, still_open: bool = False
    ) -> Steps[SessionClaims]:
        """Say who holds a session's token. It takes the whole `Authorization` header too.

        A token passes for up to an hour after a logout. With `still_open`, the stack is asked.

        Raises:
            UnverifiedError: The token is missing, is not a session's, or has expired or ended.
        """
        token = (token or "").strip().rpartition(" ")[2]
        claims = yield from self._claims_of(token, _SESSION)
        try:
            if still_open:
                yield from self._ask(
                    "GET", "/v1/me", "account_id", headers={"Authorization": f"Bearer {token}"}
                )
        except RefusedError as error:
            if error.code != "UNAUTHORIZED":
                raise
            raise _unverified("The session has ended.") from None
        return cast(SessionClaims, claims)

    def verify_webhook(self, body: bytes | str, headers: Any) -> Event:
        """Return the event, given the request's raw body and its headers. It needs no `await`.

        Raises:
            UnverifiedError: The stack did not sign this in the last five minutes.
        """
        webhook = Webhook(self._setting("webhook_secret"))
        try:
            return cast(Event, webhook.verify(body, dict(headers)))
        except (WebhookVerificationError, ValueError) as error:
            raise _unverified(f"The webhook is not Onetime's: {error}.") from None

    def _claims_of(self, token: str, audience: str) -> Steps[dict[str, Any]]:
        issuer = self.issuer or self._stack_url
        try:
            key = yield from self._key_named(jwt.get_unverified_header(token).get("kid"))
            # A signed token is never premature, whatever this machine's clock says.
            lenient: Any = {"verify_exp": False, "verify_iat": False}
            claims = jwt.decode(token, key, ["ES256"], lenient, audience=audience, issuer=issuer)
        except (jwt.InvalidTokenError, UnicodeError) as error:
            detail = f"This is no `{audience}` token from {issuer} ({type(error).__name__})."
            raise _unverified(detail, audience) from None
        if claims["exp"] <= now():
            raise _unverified("The token has expired.", audience)
        return claims

    def _key_named(self, key_id: str | None) -> Steps[jwt.PyJWK]:
        age = abs(now() - self._fetched_at)  # A clock can go back, too.
        key = self._keys.get(key_id) if age < _KEYS_LAST else None
        may_ask = abs(now() - self._asked_at) >= _LOOK_AGAIN_AFTER
        has_no_keys_yet = age >= _KEYS_LAST and not self._trouble
        if has_no_keys_yet or (may_ask and (not key or age >= _RENEW_KEYS_AFTER)):
            yield from self._fetch_keys()
            key = key if self._trouble else self._keys.get(key_id)
        if key:
            return key
        raise UnavailableError(self._trouble) if self._trouble else jwt.InvalidSignatureError

    def _fetch_keys(self) -> Steps[None]:
        self._asked_at, patience = now(), min(self.timeout, 5)
        try:
            found = yield from self._ask("GET", "/.well-known/jwks.json", "keys", timeout=patience)
        except OnetimeError as error:
            self._trouble = error.problem
        else:
            self._keys = {key.key_id: key for key in jwt.PyJWKSet.from_dict(found).keys}
            self._fetched_at, self._trouble = now(), None


def _unverified(detail: str, audience: str = "") -> UnverifiedError:
    code, status = ("PROOF_INVALID", 400) if audience == _PROOF else ("UNAUTHORIZED", 401)
    return UnverifiedError({"code": code, "status": status, "detail": detail})

"""Offers a new secret for an app to scan."""

import io
import secrets
from collections.abc import Sequence
from dataclasses import dataclass

import pyotp
from pydantic import Field

from onetime.authenticators.judge import secret_of
from onetime.authenticators.state import Authenticator, Offered
from onetime.core.clock import Clock
from onetime.core.keys import RootKey
from onetime.core.models import Model
from onetime.storage.replays import Idempotency
from onetime.wording.brands import Brands

_RELOADS_KEPT = 3  # Each secret that can confirm adds to a guesser's chance.


class Enrolment(Model):
    secret: str = Field(description="Base32, for typing into the app.")
    uri: str = Field(description="An `otpauth:` link, which opens the app on the same device.")
    qr_svg: str = Field(description="That link as a QR code.")


@dataclass(frozen=True)
class Enroller:
    brands: Brands
    root: RootKey
    clock: Clock

    def next_offer(
        self, kept: Authenticator, retry: Idempotency, session_id: str | None = None
    ) -> Offered:
        """Draw a new secret. After a reload, an earlier one still confirms but is not shown.

        Whoever began a set-up with a stolen password would otherwise share the owner's secret.
        """
        now = self.clock.now()
        offered, earlier = kept.on_offer(now), []
        if offered and offered.session_id == session_id:
            if retry.has_key(offered.key):
                return offered
            first, *later = offered.confirmable(now)
            earlier = [first, *later[-_RELOADS_KEPT:]]
        nonce = secrets.token_urlsafe(24)
        return Offered(nonce=nonce, at=now, earlier=earlier, key=retry.key, session_id=session_id)

    def enrolment(self, nonce: str, label: str, brand: str, locales: Sequence[str]) -> Enrolment:
        secret, app = secret_of(nonce, self.root), self.brands[brand].name(*locales)
        # In the link, a colon separates the issuer from the label.
        issuer, name = (text.replace(":", " ").strip() for text in (app, label))
        uri = pyotp.TOTP(secret).provisioning_uri(name=name or "-", issuer_name=issuer)
        return Enrolment(secret=secret, uri=uri, qr_svg=_qr_code(uri))


def _qr_code(uri: str) -> str:
    import segno  # Only enrolling needs it.

    svg = io.BytesIO()
    # With a white ground, so that it scans on a dark page too.
    segno.make_qr(uri).save(svg, kind="svg", scale=4, light="#fff", xmldecl=False, nl=False)
    return svg.getvalue().decode()

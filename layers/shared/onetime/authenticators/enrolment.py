"""Offers a new secret for an app to scan."""

import io
import secrets

import pyotp
from pydantic import Field

from onetime.authenticators.codes import secret_of
from onetime.authenticators.state import Authenticator, Offered
from onetime.core.caller import Caller
from onetime.core.clock import Clock
from onetime.core.components import component
from onetime.core.idempotency import Idempotency
from onetime.core.keys import RootKey
from onetime.core.models import Model


class Enrolment(Model):
    secret: str = Field(description="Base32, for typing into the app.")
    uri: str = Field(description="An `otpauth:` link, which opens the app on the same device.")
    qr_svg: str = Field(description="That link as a QR code.")


@component
class Enroller:
    app_name: str
    root: RootKey
    clock: Clock

    def offer(
        self, kept: Authenticator, label: str, caller: Caller, session_id: str | None = None
    ) -> tuple[Authenticator, Enrolment]:
        """An app that already counts goes on doing so until the new one is confirmed."""
        now, retry = self.clock.now(), Idempotency.of(caller, self.root)
        offered = kept.on_offer(now)
        if not (offered and retry.has_key(offered.key) and offered.session_id == session_id):
            nonce = secrets.token_urlsafe(24)
            offered = Offered(nonce=nonce, at=now, key=retry.key, session_id=session_id)
        secret = secret_of(offered.nonce, self.root)
        # In the link, a colon parts the issuer from the label.
        issuer, name = (text.replace(":", " ").strip() for text in (self.app_name, label))
        uri = pyotp.TOTP(secret).provisioning_uri(name=name or "-", issuer_name=issuer)
        return kept.but(offered=offered), Enrolment(secret=secret, uri=uri, qr_svg=_qr_code(uri))


def _qr_code(uri: str) -> str:
    import segno  # Only enrolling needs it.

    svg = io.BytesIO()
    # With a white ground, so that it scans on a dark page too.
    segno.make_qr(uri).save(svg, kind="svg", scale=4, light="#fff", xmldecl=False, nl=False)
    return svg.getvalue().decode()

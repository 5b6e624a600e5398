"""How the shop verifies people with Onetime."""

from collections.abc import Mapping
from typing import Any

import httpx
from standardwebhooks import Webhook


class Onetime:
    """A refusal raises `httpx.HTTPStatusError`, whose body has a `code` to switch on."""

    def __init__(self, url: str, key: str, webhook_secret: str) -> None:
        headers = {"Authorization": f"Bearer {key}"}
        self.http = httpx.Client(base_url=url, headers=headers, timeout=30)
        self.webhook = Webhook(webhook_secret)

    def _post(self, path: str, ip: str | None = None, **body: str) -> Any:
        headers = {"X-End-User-IP": ip} if ip else {}  # So that limits count for each visitor.
        return self.http.post(path, json=body, headers=headers).raise_for_status().json()

    def text_code(self, phone: str, ip: str | None) -> None:
        self._post("/v1/codes", ip, channel="sms", to=phone, purpose="sign_up")

    def proven_phone(self, phone: str, code: str) -> str:
        right = self._post("/v1/codes/check", channel="sms", to=phone, purpose="sign_up", code=code)
        return str(right["to"])

    def mail_link(self, email: str, user: str, return_url: str) -> tuple[str, str]:
        link = self._post("/v1/admin/links", to=email, subject=user, return_url=return_url)
        return link["link_id"], link["to"]

    def text_payment_code(self, phone: str, payment: str, about: str) -> str:
        bound = {"purpose": "payment", "reference": payment, "about": about}
        return str(
            self._post("/v1/codes", None, channel="sms", to=phone, **bound)["verification_id"]
        )

    def confirm_payment(self, verification_id: str, code: str, payment: str) -> None:
        proof = self._post("/v1/codes/check", verification_id=verification_id, code=code)["proof"]
        self._post("/v1/admin/proofs/consume", proof=proof, purpose="payment", reference=payment)

    def event_in(self, body: bytes, headers: Mapping[str, str]) -> Any:
        """Raises WebhookVerificationError unless Onetime signed it just now."""
        return self.webhook.verify(body, dict(headers))

"""How the shop's checkout uses Onetime's redeem codes."""

from typing import Any

import httpx

HOLD_SECONDS = 15 * 60  # A basket that is left for longer gives its coupon back by itself.


class Coupons:
    """A refusal raises `httpx.HTTPStatusError`, whose body has a `code` to switch on."""

    def __init__(self, http: httpx.Client) -> None:
        self.http = http

    def _post(self, path: str, key: str | None = None, **body: object) -> Any:
        headers = {"Idempotency-Key": key} if key else {}
        return self.http.post(path, json=body, headers=headers).raise_for_status().json()

    def preview(self, code: str, user: str) -> Any:
        return self._post("/v1/redemptions/preview", code=code, subject=user)["benefit"]

    def hold(self, code: str, user: str, order: str) -> tuple[str, Any]:
        held = self._post(
            "/v1/redemptions", order, code=code, subject=user, order_id=order, hold_for=HOLD_SECONDS
        )
        return held["redemption_id"], held["benefit"]

    def commit(self, redemption: str) -> None:
        self._post(f"/v1/admin/redemptions/{redemption}/commit")

    def cancel(self, redemption: str) -> None:
        """Give up a hold. If it has been committed meanwhile, this is refused."""
        self._post(f"/v1/admin/redemptions/{redemption}/cancel")

    def release(self, redemption: str) -> None:
        """Only for a refund: this frees the coupon even after it was paid with."""
        self._post(f"/v1/admin/redemptions/{redemption}/release")

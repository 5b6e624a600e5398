"""Which provider gets a resend. It is the next one, unless the number has opted out.

SNS accepts an SMS to such a number, and only reports that afterwards. So the report is noted, or a
resend would take the message round the opt-out.
"""

from typing import NamedTuple

from onetime.delivery.history import REMEMBERED
from onetime.delivery.routes import Route
from onetime.storage.items import Item
from onetime.storage.writes import Key, Put

OPT_OUT_SK = "opted-out"


def opt_out_key(recipient_id: str) -> Key:
    return Key(f"to#{recipient_id}", OPT_OUT_SK)


def noting_opt_out(recipient_id: str, provider: str, now: int) -> Put:
    return Put(opt_out_key(recipient_id), {"provider": provider, "ttl": now + REMEMBERED})


class Resend(NamedTuple):
    after: str | None
    """The provider whose message may not have arrived."""
    opt_out: Item
    """The recipient's note of an opt-out. Empty if there is none."""

    def order(self, routes: list[Route]) -> list[Route]:
        names = [route.name for route in routes]
        if self.after not in names:
            return routes
        last = names.index(self.after)
        if self.opt_out.get("provider") == self.after:
            return [routes[last]]  # It alone knows when the person has opted in again.
        return routes[last + 1 :] + routes[: last + 1]

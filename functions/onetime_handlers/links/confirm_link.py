"""Confirm a link, with a password if it sets one."""

from onetime import wiring
from onetime.accounts.confirm import Confirmation, ConfirmLink
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.web.endpoint import endpoint


@endpoint(
    ConfirmLink,
    refusals=[
        Refusal.LINK_INVALID,
        Refusal.PASSWORD_REQUIRED,
        Refusal.WEAK_PASSWORD,
        Refusal.IDEMPOTENCY_CONFLICT,
    ],
)
def handler(request: ConfirmLink, caller: Caller) -> Confirmation:
    return wiring.link_confirmer().confirm(request, caller)

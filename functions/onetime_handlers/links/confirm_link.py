"""Confirm a link, with a password if it sets one."""

from onetime import cold_start
from onetime.accounts.confirm import Confirmation, ConfirmLink
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.web.access import anyone_or_key
from onetime.web.endpoint import endpoint
from onetime.wiring.accounts import warm_up_password_rules
from onetime.wiring.confirming import link_confirmer


@cold_start.prepares(link_confirmer, warm_up_password_rules)
@endpoint(
    ConfirmLink,
    access=anyone_or_key(Scope.LINKS, Scope.ACCOUNTS),
    refusals=[
        Refusal.LINK_INVALID,
        Refusal.PASSWORD_REQUIRED,
        Refusal.WEAK_PASSWORD,
        Refusal.IDEMPOTENCY_CONFLICT,
    ],
)
def handler(request: ConfirmLink, caller: Caller) -> Confirmation:
    return link_confirmer().confirm(request, caller)

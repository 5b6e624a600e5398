"""Confirm a link, with a password if it sets one."""

from onetime.accounts.credentials.password_rules import warm_up_password_rules
from onetime.accounts.recovery.confirm import Confirmation, ConfirmLink, LinkConfirmer
from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.web.access import anyone_or_key
from onetime.web.endpoint import endpoint


@endpoint(
    access=anyone_or_key(Scope.LINKS, Scope.ACCOUNTS),
    refusals=[
        Refusal.LINK_INVALID,
        Refusal.PASSWORD_REQUIRED,
        Refusal.WEAK_PASSWORD,
        Refusal.IDEMPOTENCY_CONFLICT,
    ],
    warm_up=[warm_up_password_rules],
)
def handler(request: ConfirmLink, caller: Caller, *, confirmer: LinkConfirmer) -> Confirmation:
    return confirmer.confirm(request, caller)

"""Confirm a link, with a password if it sets one."""

from onetime import wiring
from onetime.accounts.confirm import Confirmation, ConfirmLink
from onetime.core.caller import Caller
from onetime.web.endpoint import endpoint


@endpoint(ConfirmLink)
def handler(request: ConfirmLink, caller: Caller) -> Confirmation:
    return wiring.link_confirmer().confirm(request, caller)

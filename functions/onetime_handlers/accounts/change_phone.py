"""Set the phone number that a proof names."""

from onetime import wiring
from onetime.accounts.account import AccountView
from onetime.accounts.self_service import ChangePhone
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.web.endpoint import endpoint


@endpoint(
    ChangePhone,
    refusals=[Refusal.INVALID_CREDENTIALS, Refusal.PROOF_INVALID, Refusal.CAPTCHA_REQUIRED],
)
def handler(request: ChangePhone, caller: Caller) -> AccountView:
    return wiring.self_service().change_phone(request, caller)

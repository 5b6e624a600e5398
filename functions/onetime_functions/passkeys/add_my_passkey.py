"""Add the passkey that was made from those options. The owner is told."""

from onetime.accounts.login.sessions import SESSION, SignedIn
from onetime.accounts.management.own_passkeys import AddMyPasskey, OwnPasskeys
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.passkeys.relying_party import warm_up_passkeys
from onetime.passkeys.state import PasskeyView
from onetime.web.endpoint import endpoint


@endpoint(
    access=SESSION, status=201, refusals=[Refusal.IDEMPOTENCY_CONFLICT], warm_up=[warm_up_passkeys]
)
def handler(request: AddMyPasskey, caller: Caller[SignedIn], *, own: OwnPasskeys) -> PasskeyView:
    return own.add(request, caller)

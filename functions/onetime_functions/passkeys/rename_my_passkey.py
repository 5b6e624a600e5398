"""Name one of the account's passkeys."""

from onetime.accounts.login.sessions import SESSION, SignedIn
from onetime.accounts.management.own_passkeys import OwnPasskeys, RenamePasskey
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.passkeys.state import PasskeyView
from onetime.web.endpoint import endpoint


@endpoint(access=SESSION, refusals=[Refusal.IDEMPOTENCY_CONFLICT])
def handler(
    request: RenamePasskey, caller: Caller[SignedIn], passkey_id: str, *, own: OwnPasskeys
) -> PasskeyView:
    return own.rename(passkey_id, request, caller)

"""Get the options for using a passkey. This names no account and stores nothing."""

from onetime.passkeys.relying_party import AskToUse, Options, RelyingParty, warm_up_passkeys
from onetime.web.access import ANYONE
from onetime.web.endpoint import endpoint


@endpoint(access=ANYONE, warm_up=[warm_up_passkeys])
def handler(request: AskToUse, *, party: RelyingParty) -> Options:
    return party.options_to_use()

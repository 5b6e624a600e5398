"""Check a passkey's answer, and learn its subject."""

from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.passkeys.relying_party import warm_up_passkeys
from onetime.passkeys.subjects import CheckPasskey, PasskeyAccepted, SubjectPasskeys
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(
    access=key_with(Scope.CODES), refusals=[Refusal.INVALID_CREDENTIALS], warm_up=[warm_up_passkeys]
)
def handler(request: CheckPasskey, caller: Caller, *, subjects: SubjectPasskeys) -> PasskeyAccepted:
    return subjects.check(request, caller)

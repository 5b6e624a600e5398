"""Add the passkey that was made for a subject."""

from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.core.errors import Refusal
from onetime.passkeys.relying_party import warm_up_passkeys
from onetime.passkeys.state import PasskeyView
from onetime.passkeys.subjects import AddPasskey, SubjectPasskeys
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(
    access=key_with(Scope.CODES),
    status=201,
    refusals=[Refusal.IDEMPOTENCY_CONFLICT],
    warm_up=[warm_up_passkeys],
)
def handler(request: AddPasskey, caller: Caller, *, subjects: SubjectPasskeys) -> PasskeyView:
    return subjects.add(request, caller)

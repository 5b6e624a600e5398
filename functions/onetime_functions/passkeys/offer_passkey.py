"""Get the options for making a subject's passkey."""

from onetime.core.api_keys import Scope
from onetime.passkeys.relying_party import Options, warm_up_passkeys
from onetime.passkeys.subjects import OfferPasskey, SubjectPasskeys
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(access=key_with(Scope.CODES), warm_up=[warm_up_passkeys])
def handler(request: OfferPasskey, *, subjects: SubjectPasskeys) -> Options:
    return subjects.offer(request)

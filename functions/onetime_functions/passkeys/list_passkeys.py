"""List a subject's passkeys, oldest first."""

from onetime.core.api_keys import Scope
from onetime.core.caller import Caller
from onetime.passkeys.state import PasskeyList
from onetime.passkeys.subjects import OfSubject, SubjectPasskeys
from onetime.web.access import key_with
from onetime.web.endpoint import endpoint


@endpoint(OfSubject, access=key_with(Scope.CODES, Scope.SUPPORT))
def handler(request: OfSubject, caller: Caller, *, subjects: SubjectPasskeys) -> PasskeyList:
    return subjects.listed(request.subject)
